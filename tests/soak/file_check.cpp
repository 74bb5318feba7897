#include "tests/soak/file_check.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <numeric>

#include "runtime/format/mapping_csv.hpp"
#include "runtime/format/mark.hpp"
#include "runtime/store/run.hpp"
#include "runtime/store/tensor_reader.hpp"
#include "tests/soak/faults.hpp"
#include "tests/soak/finding.hpp"

namespace datadump::soak {
namespace {

// By path. Unlike the store's listing, this has temporary names too.
std::map<std::string, std::uint64_t> file_sizes_under(const std::filesystem::path& directory) {
  std::map<std::string, std::uint64_t> sizes;
  if (!exists(directory)) return sizes;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(directory)) {
    const std::string name = entry.path().filename();
    if (!entry.is_directory() && name != kMappingFileName && !is_mark(name)) sizes[entry.path()] = entry.file_size();
  }
  return sizes;
}

bool has_statistics_of(const store::Tensor& tensor, const Operand& operand) {
  const std::optional<Statistics>& found = tensor.statistics;
  if (!found || !found->min || !found->max || !found->mean) return false;
  const std::vector<std::int32_t> numbers = operand.numbers();
  const auto [min, max] = std::ranges::minmax(numbers);
  const double mean = std::accumulate(numbers.begin(), numbers.end(), 0.0) / static_cast<double>(numbers.size());
  return found->count == numbers.size() && real_of(found->min) == min && real_of(found->max) == max &&
         std::abs(*found->mean - mean) <= 1e-5 * std::abs(mean) &&  // the file has six digits
         tensor.counts_known && found->nans + found->negative_infinities + found->positive_infinities == 0;
}

bool has_bytes_of(const store::Tensor& tensor, const Operand& operand) {
  if (!tensor.storage.file) return false;
  const auto reader = store::TensorReader::open(tensor, store::stored_layout(tensor));
  Buffer found;
  return reader && reader->read(0, reader->layout().count(), found) && found == operand.bytes();
}

void check_dump(const store::Dump& dump, const Model& model, const Operator& op) {
  const auto require = [&](bool holds, std::string_view problem) {
    if (!holds) throw Finding(Check::files, "{}: {}", *dump.file, problem);
  };
  require(!dump.op_name.empty() && op.name.starts_with(dump.op_name), "it has another operator's name");
  require(dump.place->directory.ends_with(fmt::format("/{}", model.step)), "it is in another step's directory");
  require(dump.tensors.size() == 2, "it does not have two tensors");
  for (const auto& [role, operand] :
       {std::pair(store::Role::input, &op.input), std::pair(store::Role::output, &op.output)}) {
    const store::Tensor* tensor = dump.find(role, 0);
    require(tensor != nullptr, "a tensor is missing");
    require(tensor->problem.empty(), tensor->problem);
    require(tensor->data_type == operand->type() && tensor->geometry.shape == operand->shape(),
            "a tensor has another type or shape");
    require(model.statistics ? has_statistics_of(*tensor, *operand) : has_bytes_of(*tensor, *operand),
            fmt::format("{} is not what the kernel wrote", tensor->slot()));
  }
}

// Checks the dump of each operator that should have one, and returns those.
std::vector<const store::Dump*> check_dumps(std::span<const store::Dump> dumps, const Model& model,
                                            std::span<const Expected> expected) {
  for (const store::Dump& dump : dumps) {
    if (!dump.problem.empty()) throw Finding(Check::files, "{}", store::problem_text(dump));
  }
  std::vector<const store::Dump*> checked;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const Operator& op = model.operators[i];
    const auto dump = std::ranges::find_if(
        dumps, [&](const store::Dump& each) { return each.task_id == op.task && each.stream_id == model.stream; });
    if (dump == dumps.end() && expected[i] == Expected::file) {
      throw Finding(Check::files, "{}: task {} was dumped, and has no file", directory_of(model.stream), op.task);
    }
    if (dump == dumps.end() || expected[i] == Expected::no_file || expected[i] == Expected::mark) continue;
    check_dump(*dump, model, op);
    checked.push_back(&*dump);
  }
  return checked;
}

// A failed dump must show to whoever reads the others.
void check_loss_shows(const Result<store::Run>& run, const Model& model, std::span<const Expected> expected) {
  if (run && std::ranges::count(expected, Expected::mark) > 0 && run->errors.empty())
    throw Finding(Check::files, "{}: a dump failed, and the run reads as whole", directory_of(model.stream));
}

}  // namespace

FilesChecked check_files(const Model& model, std::span<const Expected> expected) {
  const std::string directory = directory_of(model.stream);
  auto unexplained = file_sizes_under(directory);
  const auto run = store::open_run(directory, {.use_index = false});  // fails if there is no dump
  check_loss_shows(run, model, expected);
  FilesChecked checked;
  for (const store::Dump* dump :
       check_dumps(run ? std::span(run->dumps) : std::span<const store::Dump>(), model, expected)) {
    const std::uint64_t size = unexplained.extract(*dump->file).mapped();
    const store::Tensor& last = dump->tensors.back();
    if (!model.statistics && last.storage.offset + last.size != size)
      throw Finding(Check::files, "{}: it goes on after its last tensor", *dump->file);
    checked = {checked.files + 1, checked.bytes + size};
  }
  if (!unexplained.empty())
    throw Finding(Check::files, "{}: no successful dump explains it", unexplained.begin()->first);
  return checked;
}

FilesChecked check_pack(const Model& model, std::span<const Expected> expected) {
  const std::string directory = directory_of(model.stream);
  const std::size_t files = file_sizes_under(directory).size();
  if (files > 1) throw Finding(Check::files, "{}: it has {} files instead of one pack", directory, files);
  const auto run = store::open_run(directory, {.use_index = false});  // fails if there is no dump
  check_loss_shows(run, model, expected);
  // After a loss there are two: the mark's, and that the pack has no end.
  if (run && run->errors.size() > (run->has_holes ? 2 : 0)) throw Finding(Check::files, "{}", run->errors.back());
  const auto all = run ? std::span(run->dumps) : std::span<const store::Dump>();
  const auto is_of_step = [&](const store::Dump& dump) {
    return dump.place->directory.ends_with(fmt::format("/{}", model.step));
  };
  const std::span dumps(std::ranges::find_if(all, is_of_step), all.end());
  FilesChecked checked;
  for (const store::Dump* dump : check_dumps(dumps, model, expected))
    checked = {checked.files + 1,
               checked.bytes + (model.statistics ? 0 : dump->tensors[0].size + dump->tensors[1].size)};
  if (checked.files != dumps.size()) throw Finding(Check::files, "{}: no successful dump explains a record", directory);
  return checked;
}

}  // namespace datadump::soak
