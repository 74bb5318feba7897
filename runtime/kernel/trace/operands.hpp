// How a scheduler finds the operands of a task, from the tables of its operation and of its root instance.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "runtime/kernel/trace/task.hpp"
#include "runtime/support/outcome.hpp"

namespace datadump::trace {

// A number, or the index of one in the root instance's expression table.
struct Attribute {
  std::int64_t value = 0;
  bool is_expression = false;
};

struct RawTensor {
  Location location = Location::local;
  std::uint64_t offset_or_index = 0;
  std::uint64_t size = 0;  // in bytes
};

// One use of a root function within a device task.
struct RootInstance {
  std::uint32_t device_task = 0;
  std::uint32_t dup = 0;
  std::uint32_t root = 0;
  std::string name{};
  std::vector<std::int64_t> expressions{};
  Range workspace{};
  std::vector<RawTensor> raw_tensors{};
  std::vector<std::uint64_t> addresses{};  // each an AddressEntry
};

struct Operation {
  std::uint32_t index = 0;
  // The leaf. Then, for each input and each output, its raw tensor and four runs as long as its rank:
  // offset, shape, raw shape, valid shape.
  std::vector<Attribute> attributes{};
  std::vector<std::size_t> input_ranks{};
  std::vector<std::size_t> output_ranks{};
};

// Reads an attribute list from the front.
class AttributeReader {
 public:
  struct View {
    std::int64_t raw_tensor = 0;
    Extents offset;
    Extents raw_shape;
    Extents valid_shape;
  };

  AttributeReader(std::span<const Attribute> attributes, std::span<const std::int64_t> expressions)
      : rest_(attributes), expressions_(expressions) {}

  Result<std::int64_t> number();
  Result<View> view(std::size_t rank);
  [[nodiscard]] std::size_t remaining() const { return rest_.size(); }

 private:
  Outcome run(std::size_t rank, Extents& into);

  std::span<const Attribute> rest_;
  std::span<const std::int64_t> expressions_;
};

// The task that an operation is in this instance. Fails if an index or a length does not fit its table.
Result<Task> resolve(const RootInstance& instance, const Operation& operation);

}  // namespace datadump::trace
