// msprobe's dump.json, with the tensor files and the stack.json beside it. Each entry is a dump.
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <unordered_map>
#include <unordered_set>

#include "runtime/store/call_key.hpp"
#include "runtime/store/import/msprobe_json.hpp"
#include "runtime/store/import/torch_file.hpp"
#include "runtime/store/listing.hpp"
#include "runtime/support/parallel.hpp"
#include "runtime/support/refuse.hpp"
#include "runtime/support/text.hpp"
#include "schema/containers.hpp"

namespace datadump::store {
namespace {

constexpr std::string_view kCallsName = "dump.json";
constexpr std::string_view kStacksName = "stack.json";
constexpr std::string_view kModulesName = "construct.json";
constexpr std::string_view kTensorDirectory = "dump_tensor_data";

// torch.bfloat16, or BFloat16 as MindSpore spells it.
DataType type_of_dtype(std::string_view dtype) {
  const std::string label = ascii_lowercase(dtype.substr(dtype.rfind('.') + 1));
  const auto* row = std::ranges::find(kTorchTypeRows, label, &TorchTypeRow::label);
  return row != kTorchTypeRows.end() ? row->data_type : DataType::undefined;
}

// Memory that nothing has written yet holds anything.
bool is_uninitialised(std::string_view type, std::string_view path) {
  if (type.starts_with("empty") || type == "new_empty") return path.starts_with("output");
  const bool fills = type == "fill_" || type == "zero_" || type == "copy_" || type == "__setitem__";
  return (fills && path == "input_args.0") || path == "input_kwargs.out" || path.starts_with("input_kwargs.out.");
}

// Only the extremes show NaN and Inf: the mean and the norm are rounded to the tensor's type, and may overflow.
void set_statistics(const MsprobeTensor& described, Tensor& tensor) {
  const std::uint64_t count = element_count(tensor.geometry.shape).value_or(0);
  const auto is_finite = [](const std::optional<Number>& number) {
    return !std::holds_alternative<double>(*number) || std::isfinite(std::get<double>(*number));
  };
  if (count == 0) tensor.statistics.emplace();
  if (count == 0 || !described.min || !described.max) return;
  tensor.statistics = {.count = count, .min = described.min, .max = described.max, .mean = std::nullopt};
  tensor.counts_known = is_finite(described.min) && is_finite(described.max);
  if (described.mean && std::isfinite(*described.mean)) tensor.statistics->mean = described.mean;
  if (described.norm && std::isfinite(*described.norm)) tensor.l2_norm = std::abs(*described.norm);
}

// A tensor that is an argument or a result by itself has that position as its index. The others follow.
void number_tensors(std::vector<Tensor>& tensors) {
  const auto position_of = [](const Tensor& tensor) {
    std::string_view path = tensor.path;
    const bool is_in_list =
        consume_prefix(path, "input_args.") || consume_prefix(path, "input.") || consume_prefix(path, "output.");
    return is_in_list && tensor.is_operand() ? parse_number<std::uint16_t>(path) : std::nullopt;
  };
  std::array<std::uint32_t, kRoleRows.size()> next{};
  for (const Tensor& tensor : tensors) {
    std::uint32_t& free = next[static_cast<std::size_t>(tensor.role)];
    if (const auto position = position_of(tensor)) free = std::max<std::uint32_t>(free, *position + 1);
  }
  for (Tensor& tensor : tensors) {
    const auto position = position_of(tensor);
    tensor.index = position ? *position : next[static_cast<std::size_t>(tensor.role)]++;
  }
  std::ranges::stable_sort(tensors, {}, [](const Tensor& tensor) { return std::pair(tensor.role, tensor.index); });
}

Result<Tensor> read_tensor_file(const FilePath& path) {
  if (path->ends_with(".npy")) {
    auto file = InputFile::open(path->c_str());
    const auto header = file ? read_npy_header(*file) : file.error();
    if (!header) return header.error();
    return tensor_of_npy(*header, file->size() - file->remaining());
  }
  auto arrays = read_torch_file(path);
  if (!arrays) return arrays.error();
  if (arrays->size() != 1) return refuse(ProblemKind::damaged, "it holds {} tensors instead of one", arrays->size());
  return std::move(arrays->front().tensor);
}

// msprobe names a file that it does not write for some layouts, so one that is missing leaves the statistics.
void read_elements(Tensor& tensor) {
  if (!tensor.storage.file || !tensor.problem.empty()) return;
  const FilePath path = std::exchange(tensor.storage.file, nullptr);
  auto read = read_tensor_file(path);
  if (!read && (read.error().kind() == ProblemKind::missing || tensor.data_type == DataType::undefined)) return;
  tensor.storage.file = path;
  if (!read) return tensor.set_problem(read.error().of_file(*path));
  tensor.data_type = read->data_type;
  tensor.geometry = std::move(read->geometry);
  tensor.size = read->size;
  tensor.storage = std::move(read->storage);
  tensor.storage.file = path;
  tensor.problem = std::move(read->problem);
  tensor.problem_kind = read->problem_kind;
  tensor.statistics.reset();
  tensor.counts_known = true;
}

// "File P, line N, in F, \n code" of the innermost frame outside the installed packages, as "P:N: code".
std::string users_line(const std::vector<std::string>& frames) {
  const auto is_users = [](const std::string& frame) { return frame.find("-packages/") == std::string::npos; };
  const auto is_outside_framework = [](const std::string& frame) {
    return std::ranges::none_of(std::array{"/torch/", "/torch_npu/", "/mindspore/", "/msprobe/"},
                                [&](const char* part) { return frame.find(part) != std::string::npos; });
  };
  // A model from a library, such as transformers, is the user's too.
  auto frame = std::ranges::find_if(frames, is_outside_framework);
  if (frame == frames.end()) frame = std::ranges::find_if(frames, is_users);
  if (frame == frames.end()) return {};
  std::string_view text = *frame;
  const std::size_t line = text.find(", line ");
  const std::size_t code = text.find('\n');
  if (!consume_prefix(text, "File ") || line == std::string::npos || code == std::string::npos || code < line)
    return *frame;
  const std::string_view number = std::string_view(*frame).substr(line + std::string_view(", line ").size());
  return fmt::format("{}:{}: {}", text.substr(0, text.find(", line ")), number.substr(0, number.find(',')),
                     trimmed(std::string_view(*frame).substr(code + 1)));
}

class CallsReader {
 public:
  explicit CallsReader(const Candidate& file)
      : file_(file), directory_(file.path->substr(0, file.path->rfind('/') + 1)) {}

  std::vector<Dump> read() {
    Outcome outcome = read_msprobe_dump(*file_.path, [&](const std::string& key, auto& tensors) { add(key, tensors); });
    if (outcome && calls_ == 0)
      outcome = refuse(ProblemKind::damaged, "it has no calls, as after a crash or with the task structure");
    if (dumps_.empty() && last_skipped_) keep_last_skipped();
    parallel_for(dumps_.size(), [&](std::size_t i) { std::ranges::for_each(dumps_[i].tensors, read_elements); });
    add_sources();
    if (!outcome) {
      Dump& damage = dumps_.emplace_back(Dump{.kind = FileKind::msprobe,
                                              .file = file_.path,
                                              .name = std::string(kCallsName),
                                              .op_name = std::string(kCallsName),
                                              .position = calls_});
      damage.set_problem(outcome.of_file(*file_.path));
    }
    return std::move(dumps_);
  }

 private:
  [[nodiscard]] Tensor tensor_of(const CallKey& call, MsprobeTensor& described) const {
    const bool is_output = call.pass == CallKey::Pass::parameters_grad || described.path.starts_with("output");
    Tensor tensor{.role = is_uninitialised(call.type(), described.path) ? Role::buffer
                          : is_output                                   ? Role::output
                                                                        : Role::input,
                  .data_type = type_of_dtype(described.dtype)};
    tensor.geometry.shape = std::move(*described.shape);
    tensor.size = byte_size(tensor.data_type, tensor.geometry.shape).value_or(0);
    set_statistics(described, tensor);
    tensor.path = std::move(described.path);
    if (described.data_name.find('/') != std::string::npos) {
      tensor.storage.file = file_.path;
      tensor.set_problem(
          refuse(ProblemKind::damaged, "its data_name, {}, leads out of {}", described.data_name, kTensorDirectory));
    } else if (!described.data_name.empty()) {
      tensor.storage.file = std::make_shared<const std::string>(
          fmt::format("{}{}/{}", directory_, kTensorDirectory, described.data_name));
    }
    return tensor;
  }

  void add(const std::string& key, std::vector<MsprobeTensor>& tensors) {
    const CallKey call = CallKey::parse(key);
    Dump dump{.kind = FileKind::msprobe,
              .file = file_.path,
              .name = safe_file_name(key),
              .op_type = std::string(call.type()),
              .op_name = key,
              .position = calls_++};
    dump.has_hidden_inputs = call.is_module() || call.pass != CallKey::Pass::forward;
    dump.tensors.reserve(tensors.size());
    for (MsprobeTensor& described : tensors) dump.tensors.push_back(tensor_of(call, described));
    number_tensors(dump.tensors);
    dump.is_echo = note_outputs(dump) && call.is_module();

    // There are no addresses, so a call without special values can tell a scan nothing.
    const auto can_skip = [&](const Tensor& tensor) {
      return !tensor.is_operand() || (tensor.problem.empty() && tensor.statistics && tensor.counts_known &&
                                      file_.is_unremarkable(tensor.data_type, *tensor.statistics));
    };
    if (file_.is_unremarkable == nullptr || !std::ranges::all_of(dump.tensors, can_skip))
      return dumps_.push_back(std::move(dump));
    if (const auto operands = std::ranges::count_if(dump.tensors, &Tensor::is_operand); operands > 0) {
      ++file_.skipped->dumps;
      file_.skipped->tensors += operands;
    }
    last_skipped_ = std::move(dump);
  }

  // It keeps the directory's place in the run.
  void keep_last_skipped() {
    const auto operands = std::ranges::count_if(last_skipped_->tensors, &Tensor::is_operand);
    file_.skipped->dumps -= operands > 0 ? 1 : 0;
    file_.skipped->tensors -= operands;
    dumps_.push_back(std::move(*last_skipped_));
  }

  // Whether it has outputs, and each looks like an output of an earlier call.
  bool note_outputs(const Dump& dump) {
    std::size_t outputs = 0;
    std::size_t repeated = 0;
    for (const Tensor& tensor : dump.tensors) {
      if (tensor.role != Role::output) continue;
      ++outputs;
      if (!tensor.statistics) continue;
      const Statistics& own = *tensor.statistics;
      const std::array values{static_cast<double>(tensor.size), real_of(own.min), real_of(own.max),
                              own.mean.value_or(0), tensor.l2_norm.value_or(0)};
      // All tensors with a NaN have the same statistics, so those count only for the call just before.
      const auto [seen, is_new] = outputs_.try_emplace(hash_128(std::as_bytes(std::span(values))).low, dump.position);
      repeated += !is_new && (tensor.counts_known || seen->second + 1 == dump.position) ? 1 : 0;
      seen->second = dump.position;
    }
    return outputs > 0 && repeated == outputs;
  }

  // A call in the backward pass has the line of its forward one. The lines are a help, so no failure counts.
  void add_sources() {
    std::unordered_multimap<std::string, Dump*> by_forward_key;
    const std::string path = directory_ + std::string(kStacksName);
    if (std::error_code absent; !std::filesystem::exists(path, absent)) return;
    for (Dump& dump : dumps_) by_forward_key.emplace(CallKey::parse(dump.op_name).in(CallKey::Pass::forward), &dump);
    std::ignore = read_msprobe_stacks(path, [&](const auto& keys, const auto& frames) {
      const std::string line = users_line(frames);
      const auto source = line.empty() ? nullptr : std::make_shared<const std::string>(line);
      for (const std::string& key : keys) {
        for (auto [each, end] = by_forward_key.equal_range(key); each != end; ++each) each->second->source = source;
      }
    });
  }

  const Candidate& file_;
  const std::string directory_;
  std::vector<Dump> dumps_;
  std::optional<Dump> last_skipped_;
  std::uint32_t calls_ = 0;
  // The last call that had each, by a hash of its statistics.
  std::unordered_map<std::uint64_t, std::uint32_t> outputs_;
};

Claim read_msprobe_calls(const Candidate& file) {
  return file.name == kCallsName ? Claim(CallsReader(file).read()) : std::nullopt;
}

void hide_msprobe_parts(Listing& listing) {
  std::unordered_set<std::string> directories;
  for (const ListedFile& file : listing.files) {
    if (file.name() == kCallsName) directories.insert(file.path->substr(0, file.path->rfind('/') + 1));
  }
  if (directories.empty()) return;
  std::erase_if(listing.files, [&](const ListedFile& file) {
    std::string_view directory = std::string_view(*file.path).substr(0, file.path->rfind('/') + 1);
    const bool is_part = file.name() == kStacksName || file.name() == kModulesName ||
                         consume_suffix(directory, fmt::format("{}/", kTensorDirectory));
    return is_part && directories.contains(std::string(directory));
  });
}

}  // namespace

const Importer kMsprobeImporter{read_msprobe_calls, nullptr, hide_msprobe_parts};

}  // namespace datadump::store
