#include "runtime/kernel/ring/export.hpp"

#include <iterator>
#include <map>

#include <fmt/ranges.h>

#include "runtime/support/output_file.hpp"
#include "runtime/support/parallel.hpp"
#include "runtime/support/sources.hpp"
#include "runtime/tensor/codes.hpp"
#include "runtime/tensor/npy.hpp"

namespace datadump::ring {
namespace {

// Tensors are written in batches of this many bytes or files, on all cores.
constexpr std::size_t kBatchBytes = 2 << 20;
constexpr std::size_t kBatchFiles = 1024;
constexpr const char* kTimestampHeader = "name,cycle,gap,pc,block\n";

// The fast way, since kernels dump thousands of small tensors. Says whether it wrote the file.
bool write_new_npy(const std::string& path, const Array& array) {
  if (describe(array.data_type)->bits < 8) return false;
  Buffer widened;
  const Bytes data = as_numpy_type(array.data_type, array.data, widened);
  const std::string head = npy_header(numpy_type(array.data_type).value_or(array.data_type), array.shape);
  return static_cast<bool>(write_new_file(path, bytes_of(head), data));
}

class Exporter {
 public:
  Exporter(std::filesystem::path root, std::filesystem::path output, const Log& log)
      : root_(std::move(root)), output_(std::move(output)), log_(log) {}

  void take(const KernelFile& file, const Source& source, const Record& record) {
    if (file.path.native() != file_) start(file.path);
    if (!outcome_) return;
    if (const auto* tensor = std::get_if<Tensor>(&record.body)) add(core_of(file, source), *tensor);
    if (const auto* stamp = std::get_if<TimestampInfo>(&record.body)) add(core_of(file, source), *stamp);
  }

  Result<Exported> finish(const Tally& tally) {
    write_batch();
    write_tables();
    if (!outcome_) return outcome_;
    exported_.tally = tally;
    return std::move(exported_);
  }

 private:
  struct Core {
    std::string stem;
    std::map<std::uint32_t, std::uint64_t> loops;  // by desc
    std::string rows;
    std::uint64_t last_cycle = 0;
  };

  void start(const std::filesystem::path& path) {
    write_tables();
    file_ = path;
    stem_ = output_ / (path == root_ ? path.filename() : path.lexically_relative(root_)).replace_extension();
  }

  Core& core_of(const KernelFile& file, const Source& source) {
    Core& core = cores_[source.core];
    if (core.stem.empty())
      core.stem = file.form == FileForm::ring ? stem_ : fmt::format("{}_core_{}", stem_, source.core);
    return core;
  }

  void add(Core& core, const Tensor& tensor) {
    std::string path = fmt::format("{}_index_{}_loop_{}.npy", core.stem, tensor.tag, core.loops[tensor.tag]++);
    const auto warn = [&](const std::string& why) { log_(Severity::warning, fmt::format("{}: {}", path, why)); };
    DataType type = tensor.data_type;
    Shape shape{static_cast<std::int64_t>(tensor.count().value_or(0))};
    if (!numpy_type(type) || byte_size(type, shape) != tensor.data.size()) {
      warn(fmt::format("written as bytes, because they cannot be read as elements of the type {}", type_label(type)));
      type = DataType::uint8;
      shape = {static_cast<std::int64_t>(tensor.data.size())};
    } else if (!tensor.shape.empty() && byte_size(type, tensor.shape) == tensor.data.size()) {
      shape = tensor.shape;
    } else if (!tensor.shape.empty()) {
      warn(fmt::format("written flat, because the shape [{}] does not match its {} values",
                       fmt::join(tensor.shape, ", "), shape[0]));
    }
    exported_.tensors.push_back(std::move(path));
    batch_.push_back({type, std::move(shape), {tensor.data.begin(), tensor.data.end()}});
    batch_bytes_ += tensor.data.size();
    if (batch_bytes_ >= kBatchBytes || batch_.size() >= kBatchFiles) write_batch();
  }

  void write_batch() {
    const auto paths = std::span(exported_.tensors).last(batch_.size());
    std::vector<Outcome> outcomes(batch_.size());
    parallel_for(batch_.size(), [&](std::size_t i) {
      const Array& array = batch_[i];
      // The general way makes directories, replaces an older file safely, and explains a failure.
      if (!write_new_npy(paths[i], array)) outcomes[i] = write_npy(paths[i], array.data_type, array.shape, array.data);
    });
    for (const Outcome& outcome : outcomes) {
      if (outcome_) outcome_ = outcome;
    }
    batch_.clear();
    batch_bytes_ = 0;
  }

  static void add(Core& core, const TimestampInfo& stamp) {
    const auto gap = static_cast<std::int64_t>(stamp.cycle - std::exchange(core.last_cycle, stamp.cycle));
    fmt::format_to(std::back_inserter(core.rows), "{},{},{},{},{}\n", timestamp_label(stamp.id), stamp.cycle, gap,
                   stamp.pc, stamp.block);
  }

  void write_tables() {
    for (const auto& [id, core] : std::exchange(cores_, {})) {
      if (core.rows.empty() || !outcome_) continue;
      const std::string& path = exported_.tables.emplace_back(core.stem + "_timestamps.csv");
      outcome_ = write_whole_file(path, bytes_of(kTimestampHeader + core.rows), kTimestampHeader);
    }
  }

  std::filesystem::path root_;
  std::filesystem::path output_;
  const Log& log_;
  std::string file_;
  std::string stem_;
  std::map<std::uint32_t, Core> cores_;  // of this file
  std::vector<Array> batch_;             // for the last paths of exported_
  std::size_t batch_bytes_ = 0;
  Exported exported_;
  Outcome outcome_;
};

}  // namespace

Result<Exported> export_kernel_files(const std::filesystem::path& path, const std::filesystem::path& output,
                                     const Log& log) {
  if (output.empty()) return Outcome(Status::invalid_param, "the output directory has no name");
  const SourceScope sources;
  Exporter exporter(path, output, log);
  const auto tally = visit_kernel_files(path, std::bind_front(&Exporter::take, &exporter), log);
  if (!tally) return tally.error();
  return exporter.finish(*tally);
}

}  // namespace datadump::ring
