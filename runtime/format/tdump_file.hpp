// PyPTO's .tdump files: one for each operand of a task, holding one view of a raw tensor.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/support/bytes.hpp"
#include "runtime/support/input_file.hpp"
#include "runtime/support/outcome.hpp"
#include "runtime/tensor/elements.hpp"
#include "schema/tdump.hpp"

namespace datadump::tdump {

inline constexpr std::string_view kSuffix = ".tdump";

// Written as <sequence>-<function>-<operation>.
struct TaskKey {
  std::uint64_t sequence = 0;
  std::uint32_t function = 0;
  std::uint32_t operation = 0;

  // Further parts are ignored.
  static Result<TaskKey> parse(std::string_view text);
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::uint64_t task_id(std::uint32_t op_bits = kOpBits) const;
  bool operator==(const TaskKey&) const = default;
};

// What only a file's name says.
struct Role {
  std::uint64_t sequence = 0;
  bool is_output = false;
  std::uint32_t index = 0;
};

// <task>_<sequence>_<call magic>_<root hash>_<function hash>_<raw magic>_<time>_<type>_<input|output><index>.tdump
struct FileName {
  std::uint64_t task_id = 0;
  std::uint32_t call_magic = 0;
  std::uint64_t time = 0;
  Role role;
  std::string type_label;

  static std::optional<FileName> parse(std::string_view name);
};

std::string file_name(const Head& head, const Role& role);

// A head of any layout, in the terms of the newest.
struct Description {
  char layout = 'D';
  std::size_t head_size = kSizeD;
  Head head;
  // Of what the extents count. PyPTO's writer gives 4-bit types a byte each, and then this is 8.
  unsigned bits = 0;
  std::uint64_t payload_size = 0;

  [[nodiscard]] DataType data_type() const { return describe(head.origin.type)->data_type; }
  // In elements: where the extents count pairs, the last is doubled.
  [[nodiscard]] Shape in_elements(Shape extents) const;
  // What a user should know about a file that is readable but odd.
  [[nodiscard]] std::optional<std::string> caveat() const;
};

// `front` is the start of the file, kSizeD bytes unless it is shorter. Fails unless the payload is just what the
// view needs. `type_label`, from the name, settles which 8-bit float an old file holds.
Result<Description> describe_file(Bytes front, std::uint64_t file_size, std::string_view type_label = {});

// These failures do not repeat the path. `name` is the file's, or a path that ends with it.
Result<Description> describe_file(const InputFile& file, const std::filesystem::path& name);

struct File {
  std::filesystem::path path;
  Description description;
  Buffer payload;
};

Result<File> read_file(const std::filesystem::path& path);

// The type whose extents count single elements of `type`.
std::optional<ElementType> element_type_of(DataType type);

}  // namespace datadump::tdump
