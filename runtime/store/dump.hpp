// What every kind of dump file is read into.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/format/call.hpp"
#include "runtime/format/file_name.hpp"
#include "runtime/store/checksum.hpp"
#include "runtime/support/outcome.hpp"
#include "runtime/tensor/formats.hpp"
#include "runtime/tensor/statistics.hpp"
#include "schema/run_index.hpp"

namespace datadump::store {

// Shared by a dump and its tensors.
using FilePath = std::shared_ptr<const std::string>;

// Where a tensor's bytes are.
struct Storage {
  // One of the files that a tensor is spread over. They take turns, each giving `run` elements.
  struct Slice {
    FilePath file;
    std::uint64_t offset = 0;
    std::uint64_t run = 0;
  };

  FilePath file = {};  // null if there are only statistics
  std::uint64_t offset = 0;
  bool big_endian = false;
  bool column_major = false;
  std::vector<Slice> slices = {};             // if there are any, these hold the bytes
  std::shared_ptr<const Buffer> memory = {};  // if there is one, it holds the bytes and `file` only names their source
  std::vector<std::shared_ptr<const Checksum>> checksums = {};  // of a pack, or of a zip member
  Shape strides = {};                                           // in elements, for a view that is not row-major
  // For a compressed member, or elements that must be recoded: gives the bytes, in place of `memory`.
  using Inflate = std::function<Result<Buffer>()>;
  std::shared_ptr<const Inflate> inflate = {};

  // Whether the elements are in `file` from `offset` on, row-major and without gaps.
  [[nodiscard]] bool is_in_a_row() const {
    return file && slices.empty() && !memory && !inflate && !column_major && strides.empty();
  }
  // Null unless `file` holds other tensors too.
  [[nodiscard]] const SharedFile* shared_file() const {
    const bool is_shared = slices.empty() && !checksums.empty() && file && checksums[0]->file().path() == *file;
    return is_shared ? &checksums[0]->file() : nullptr;
  }
  // Whoever reads the bytes calls this first. A failure names the file.
  Outcome verify() const;
};

struct Tensor {
  Role role = Role::output;
  std::uint32_t index = 0;
  DataType data_type = DataType::undefined;
  Geometry geometry = {};
  bool has_shape = true;  // else the shape is [count], for want of a better one
  std::uint64_t address = 0;
  std::uint64_t size = 0;  // in the file, which may be more than the shape needs

  // The output of the graph before fusion that this one stands for, if the name is not empty.
  std::string original_name = {};
  std::uint32_t original_index = 0;

  Storage storage = {};
  // From a statistics file or the index. A statistics file may lack the counts of NaN and Inf.
  std::optional<Statistics> statistics = {};
  bool counts_known = true;

  std::string problem = {};  // why it cannot be read
  ProblemKind problem_kind = ProblemKind::none;

  std::optional<Hash> hash = {};       // of its `size` bytes; only a pack has it
  bool has_csv_statistics = false;     // it has bytes, and yet `statistics` are those of a statistics file
  bool has_only_flag = false;          // `statistics` tell only whether it has NaN or Inf
  bool is_untyped = false;             // its file does not say what it holds; see untyped.hpp
  std::optional<double> l2_norm = {};  // if a statistics file or msprobe recorded it
  std::string path = {};               // where it is in msprobe's entry, such as "input_kwargs.weight"

  // Takes the reason and the kind of `outcome`. A success leaves no problem.
  void set_problem(const Outcome& outcome) {
    problem = outcome.reason();
    problem_kind = outcome.kind();
  }
  [[nodiscard]] bool is_operand() const { return role == Role::input || role == Role::output; }
  // "output.0"
  [[nodiscard]] std::string slot() const { return std::string(name(role)) + '.' + std::to_string(index); }
};

// Which part of a job a directory belongs to, as far as its path tells.
struct Place {
  std::string directory = {};  // relative to the run's root
  std::string prefix = {};     // the parts of `directory` that are none of the below, such as "rank3"
  std::optional<std::uint64_t> device = {};
  std::string model = {};
  std::optional<std::uint64_t> model_id = {};
  std::optional<std::uint64_t> step = {};
};

// One run of one operator.
struct Dump {
  FileKind kind = FileKind::classic;
  FilePath file = {};            // the first, if it has several
  std::string name = {};         // <type>.<name>.<task>.<stream>.<time>, whatever the file is really called
  const Place* place = nullptr;  // owned by the Run

  std::string op_type = {};
  std::string op_name = {};  // from the head if that has one; else as the file's name spells it
  std::optional<std::uint32_t> task_id = {};
  std::optional<std::uint32_t> stream_id = {};
  std::uint64_t time_us = 0;
  std::uint32_t position = 0;  // among the dumps of its directory; unlike times, this compares across machines
  // Only for a slice of an FFTS+ task.
  std::optional<std::uint32_t> context_id = {};
  std::optional<std::uint32_t> thread_id = {};

  std::vector<std::pair<std::string, std::string>> attributes = {};
  std::vector<Tensor> tensors = {};  // by role, then by index
  std::string problem = {};          // why the file cannot be read; it then has no tensors
  ProblemKind problem_kind = ProblemKind::none;

  std::shared_ptr<const std::string> source = {};  // the user's line that made the call, as "file:line: code"
  bool is_member = false;                          // it is one of the named arrays of a file
  // It computes from more than its dumped inputs, or in many steps: a module, or a call of the backward pass.
  bool has_hidden_inputs = false;
  bool is_passthrough_module = false;     // it is a module that only returns what a call inside it made
  std::shared_ptr<const Call> call = {};  // if there is one, it declares every producer

  [[nodiscard]] bool is_call_of(CallKind wanted) const { return call && call->kind == wanted; }
  // Whether two sound runs need not both have it: a cast, a copy, or a partial sum of gradients.
  [[nodiscard]] bool is_incidental() const {
    return is_call_of(CallKind::conversion) || is_call_of(CallKind::accumulation);
  }
  // Sets `source` too.
  void set_call(Call declared);

  // Known to be so: a damaged file does not tell.
  [[nodiscard]] bool is_classic() const {
    return problem.empty() && (kind == FileKind::classic || kind == FileKind::legacy);
  }
  // Whether it is a tensor that someone saved, and not what a tool recorded of an operator.
  [[nodiscard]] bool is_array() const {
    return kind == FileKind::npy || (kind >= FileKind::npz && kind <= FileKind::raw);
  }
  // Whether it may have been made from a dump that lies beside it.
  [[nodiscard]] bool may_be_derived() const { return is_statistics_file() || kind == FileKind::npy; }
  [[nodiscard]] bool is_statistics_file() const { return kind == FileKind::statistics; }
  // Whether its name counts the calls of a function in the whole step, so that one extra call renames all later ones.
  [[nodiscard]] bool has_counted_name() const { return kind == FileKind::msprobe; }
  // Whether its tensors are windows into larger ones.
  [[nodiscard]] bool holds_views() const { return kind == FileKind::tdump; }
  // What its user must set, to get elements in place of statistics.
  [[nodiscard]] std::string_view setting_for_elements() const {
    return kind == FileKind::msprobe ? "the task tensor" : "dump_mode all";
  }
  // Of a call: its name without the operator and the count, such as "h.0.mlp" or "h.0.mlp.backward".
  [[nodiscard]] std::string_view scope() const;
  // What the model or an optimiser calls one of its tensors. Empty if that is not known.
  [[nodiscard]] std::string_view name_of(const Tensor& tensor) const;
  // The module whose parameters' gradients it holds or helps to compute, if there is one.
  [[nodiscard]] std::optional<std::string_view> gradient_scope() const;
  // Whether it is an array in a file of its own, whose name has neither a time nor a side.
  [[nodiscard]] bool has_plain_name() const;
  // Takes the reason and the kind of `outcome`. A success leaves no problem.
  void set_problem(const Outcome& outcome) {
    problem = outcome.reason();
    problem_kind = outcome.kind();
  }
  // Keeps `tensors` in order.
  void insert(Tensor tensor);
  [[nodiscard]] const Tensor* find(Role role, std::uint32_t index) const;
  [[nodiscard]] bool is_overflow_record() const;
  // The second field of `name` if that is `op_name` without its scope; else `op_name`.
  [[nodiscard]] std::string_view op_name_in_file() const;
};

// An output that has no file. `label` names it in messages.
Tensor tensor_in_memory(FilePath label, DataType type, Shape shape, Buffer bytes);

// Says of a tensor's statistics that a caller has no use for the tensor.
using CanSkip = bool (*)(DataType, const Statistics&);

// Whether it only keeps the place of an operand that was absent, or of a type that no dump can hold.
inline bool is_placeholder(const Tensor& tensor) {
  return tensor.data_type == DataType::float32 && tensor.geometry.shape == Shape{0};
}

// "float16", or the number of a type that has no name.
std::string type_label(DataType type);

// "device 0, model resnet, step 2", with the parts that it has.
std::string place_text(const Place& place);

// "conv1 (Conv2D; device 0, step 2)"
std::string operator_text(std::string_view op_name, std::string_view op_type, const Place& place);
inline std::string operator_text(const Dump& dump) { return operator_text(dump.op_name, dump.op_type, *dump.place); }

// A problem, with the file that has it.
std::string problem_text(const Dump& dump);
std::string problem_text(const Dump& dump, const Tensor& tensor);

// Makes shape and size agree, as a head need not: it may have no shape, an unknown dimension, or too few bytes.
// In the last case, and for a rank above kMaxRank, the tensor gets a problem.
void settle_shape(Tensor& tensor);

}  // namespace datadump::store
