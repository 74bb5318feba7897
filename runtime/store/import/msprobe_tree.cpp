// msprobe's dump.json or debug.json, with the tensor files and the stack.json beside it. Each entry is a dump.
#include <algorithm>
#include <climits>
#include <filesystem>
#include <unordered_map>
#include <unordered_set>

#include "runtime/store/call_key.hpp"
#include "runtime/store/import/msprobe_tensors.hpp"
#include "runtime/store/listing.hpp"
#include "runtime/store/names.hpp"
#include "runtime/support/parallel.hpp"
#include "runtime/support/refuse.hpp"
#include "runtime/support/text.hpp"

namespace datadump::store {
namespace {

constexpr std::string_view kCallsName = "dump.json";
constexpr std::string_view kValuesName = "debug.json";
constexpr std::string_view kStacksName = "stack.json";
constexpr std::string_view kModulesName = "construct.json";

// msprobe names some files that it does not write: that of a tensor in FRACTAL_NZ, which has no statistics either, and
// one whose name is too long. Floats of a byte or less never have statistics, so for them that is no sign.
bool may_lack_file(const MsprobeTensor& described) {
  const bool is_narrow =
      described.dtype.find("float8") != std::string::npos || described.dtype.find("float4") != std::string::npos;
  return (described.has_null_max && !is_narrow) || described.data_name.size() > NAME_MAX;
}

void read_elements(Tensor& tensor) {
  if (!tensor.storage.file || !tensor.problem.empty()) return;
  const FilePath path = std::exchange(tensor.storage.file, nullptr);
  auto read = read_tensor_file(path);
  if (!read && read.error().kind() == ProblemKind::unsupported && tensor.data_type == DataType::undefined)
    return;  // such as an array of strings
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
      : file_(file),
        kind_(file.name == kCallsName ? MsprobeFile::calls : MsprobeFile::values),
        directory_(file.path->substr(0, file.path->rfind('/') + 1)),
        tensor_directory_(fmt::format("{}{}/", directory_, kMsprobeTensorDirectory)),
        has_tensor_directory_(is_there(tensor_directory_)) {}

  Claim read() {
    MsprobeVisitor visitor{[&](MsprobeEntry& entry) { kind_ == MsprobeFile::calls ? add(entry) : add_value(entry); }};
    Outcome outcome = read_msprobe_entries(*file_.path, kind_, visitor);
    if (kind_ == MsprobeFile::values && !visitor.has_task && !is_in_rank_directory())
      return std::nullopt;  // a common name
    for (; !gradients_.empty(); gradients_.pop_back()) add(gradients_.back());
    if (outcome && calls_ == 0)
      outcome = refuse(ProblemKind::damaged, "it has no calls, as after a crash or with the task structure");
    if (dumps_.empty() && last_skipped_) keep_last_skipped();
    parallel_for(dumps_.size(), [&](std::size_t i) { std::ranges::for_each(dumps_[i].tensors, read_elements); });
    add_sources();
    add_damage(outcome);
    if (lost_files_ > 0) {
      add_damage(refuse(ProblemKind::missing, "it names {}, such as {}, but there is no {} beside it",
                        counted(lost_files_, "tensor file"), first_lost_file_, kMsprobeTensorDirectory));
    }
    return std::move(dumps_);
  }

 private:
  static bool is_there(const std::string& path) {
    std::error_code error;
    return std::filesystem::exists(path, error) ||
           (error && error != std::errc::filename_too_long);  // reading says why
  }

  [[nodiscard]] bool is_in_rank_directory() const {
    return is_msprobes_rank_directory(std::filesystem::path(*file_.path).parent_path().filename().native());
  }

  void add_damage(const Outcome& outcome) {
    if (outcome) return;
    const std::string name(file_.name);
    dumps_
        .emplace_back(
            Dump{.kind = FileKind::msprobe, .file = file_.path, .name = name, .op_name = name, .position = calls_++})
        .set_problem(outcome.of_file(*file_.path));
  }

  // A file that is gone is a problem of its tensor. If all are, as when only the JSON was copied, that is one problem,
  // and the statistics still serve.
  void locate_elements(const MsprobeTensor& described, Tensor& tensor) {
    const std::string& name = described.data_name;
    if (!element_count(tensor.geometry.shape)) {
      tensor.storage.file = file_.path;
      tensor.statistics.reset();
      return tensor.set_problem(refuse(ProblemKind::damaged, "its shape is not a list of sizes"));
    }
    if (name.empty()) return;
    if (name.find('/') != std::string::npos) {
      tensor.storage.file = file_.path;
      return tensor.set_problem(
          refuse(ProblemKind::damaged, "its data_name, {}, leads out of {}", name, kMsprobeTensorDirectory));
    }
    const auto path = std::make_shared<const std::string>(tensor_directory_ + name);
    const bool is_gone = !has_tensor_directory_ || !is_there(*path);
    if (is_gone && may_lack_file(described)) return;
    if (!has_tensor_directory_) {
      if (lost_files_++ == 0) first_lost_file_ = name;
      return;
    }
    tensor.storage.file = path;
    if (is_gone) tensor.set_problem(refuse(ProblemKind::missing, "{} names this file, but it is missing", file_.name));
  }

  // A saved value is the output of something unknown. The entry of its gradient follows it at once, but is computed
  // after all values, and in the opposite order.
  void add_value(MsprobeEntry& entry) {
    if (entry.tensors.empty()) return;
    for (MsprobeTensor& tensor : entry.tensors) tensor.path = "output." + (tensor.path.empty() ? "0" : tensor.path);
    const CallKey key = CallKey::parse(entry.key);
    if (entry.key == next_gradient_) return gradients_.push_back(entry);
    next_gradient_ = fmt::format("{}_grad.{}.debug", key.callee, key.count);
    add(entry);
  }

  void add(MsprobeEntry& entry) {
    const bool is_value = kind_ == MsprobeFile::values;
    const CallKey call = CallKey::parse(is_value ? std::string_view() : entry.key);
    Dump dump = dump_of_call(file_.path, entry.key);
    dump.position = calls_++;
    dump.has_hidden_inputs = dump.has_hidden_inputs || is_value;
    dump.tensors.reserve(entry.tensors.size());
    for (MsprobeTensor& described : entry.tensors)
      locate_elements(described, dump.tensors.emplace_back(tensor_of_description(call, described)));
    number_tensors(dump.tensors);
    if (entry.is_nan) apply_nan_flag(*entry.is_nan, dump);
    dump.is_passthrough_module = note_outputs(dump) && call.is_module();

    // There are no addresses, so a call without special values can tell a scan nothing.
    const auto can_skip = [&](const Tensor& tensor) {
      return tensor.problem.empty() && (!tensor.is_operand() || (tensor.statistics && tensor.counts_known &&
                                                                 file_.can_skip(tensor.data_type, *tensor.statistics)));
    };
    if (file_.can_skip == nullptr || !std::ranges::all_of(dump.tensors, can_skip))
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
  const MsprobeFile kind_;
  const std::string directory_;
  const std::string tensor_directory_;
  const bool has_tensor_directory_;
  std::size_t lost_files_ = 0;
  std::string first_lost_file_;
  std::string next_gradient_;  // the key that the gradient of the last saved value would have
  std::vector<MsprobeEntry> gradients_;
  std::vector<Dump> dumps_;
  std::optional<Dump> last_skipped_;
  std::uint32_t calls_ = 0;
  // The last call that had each, by a hash of its statistics.
  std::unordered_map<std::uint64_t, std::uint32_t> outputs_;
};

bool lists_msprobe_entries(std::string_view name) { return name == kCallsName || name == kValuesName; }

Claim read_msprobe_calls(const Candidate& file) {
  return lists_msprobe_entries(file.name) ? CallsReader(file).read() : std::nullopt;
}

void hide_msprobe_parts(Listing& listing) {
  std::unordered_set<std::string> directories;
  for (const ListedFile& file : listing.files) {
    if (lists_msprobe_entries(file.name())) directories.insert(file.path->substr(0, file.path->rfind('/') + 1));
  }
  if (directories.empty()) return;
  std::erase_if(listing.files, [&](const ListedFile& file) {
    std::string_view directory = std::string_view(*file.path).substr(0, file.path->rfind('/') + 1);
    const bool is_part = file.name() == kStacksName || file.name() == kModulesName ||
                         consume_suffix(directory, fmt::format("{}/", kMsprobeTensorDirectory));
    return is_part && directories.contains(std::string(directory));
  });
}

}  // namespace

const Importer kMsprobeImporter{read_msprobe_calls, nullptr, hide_msprobe_parts};

}  // namespace datadump::store
