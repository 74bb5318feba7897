#include "tools/soak/file_check.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <numeric>

#include "runtime/format/mapping_csv.hpp"
#include "runtime/store/run.hpp"
#include "runtime/store/tensor_reader.hpp"
#include "tools/soak/faults.hpp"
#include "tools/soak/finding.hpp"

namespace datadump::soak {
namespace {

// By path. Unlike the store's listing, this has temporary names too.
std::map<std::string, std::uint64_t> file_sizes_under(const std::filesystem::path& directory) {
  std::map<std::string, std::uint64_t> sizes;
  if (!exists(directory)) return sizes;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(directory)) {
    if (!entry.is_directory() && entry.path().filename() != kMappingFileName) sizes[entry.path()] = entry.file_size();
  }
  return sizes;
}

bool has_statistics_of(const store::Tensor& tensor, const Operand& operand) {
  const std::optional<Statistics>& found = tensor.statistics;
  if (!found || !found->min || !found->max || !found->mean) return false;
  const auto value = [](Number number) {
    return std::visit([](auto each) { return static_cast<double>(each); }, number);
  };
  const std::vector<std::int32_t> numbers = operand.numbers();
  const auto [min, max] = std::ranges::minmax(numbers);
  const double mean = std::accumulate(numbers.begin(), numbers.end(), 0.0) / static_cast<double>(numbers.size());
  return found->count == numbers.size() && value(*found->min) == min && value(*found->max) == max &&
         std::abs(*found->mean - mean) <= 1e-5 * std::abs(mean) &&  // the file has six digits
         tensor.counts_known && found->nans + found->negative_infinities + found->positive_infinities == 0;
}

bool has_bytes_of(const store::Tensor& tensor, const Operand& operand) {
  if (!tensor.storage.file) return false;
  const auto reader = store::TensorReader::open(tensor, store::stored_layout(tensor));
  Buffer found;
  return reader && reader->read(0, reader->layout().count(), found) && found == operand.bytes();
}

void check_dump(const store::Dump& dump, std::uint64_t file_size, const Model& model, const Operator& op) {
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
  const store::Tensor& last = dump.tensors.back();
  require(model.statistics || last.storage.offset + last.size == file_size, "it goes on after its last tensor");
}

}  // namespace

FilesChecked check_files(const Model& model, std::span<const Expected> expected) {
  const std::string directory = directory_of(model.stream);
  auto unexplained = file_sizes_under(directory);
  const auto run = store::open_run(directory, {.use_index = false});  // fails if there is no dump
  const auto dumps = run ? std::span(run->dumps) : std::span<const store::Dump>();
  for (const store::Dump& dump : dumps) {
    if (!dump.problem.empty()) throw Finding(Check::files, "{}", store::problem_text(dump));
  }

  FilesChecked checked;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const Operator& op = model.operators[i];
    const auto dump = std::ranges::find_if(
        dumps, [&](const store::Dump& each) { return each.task_id == op.task && each.stream_id == model.stream; });
    if (dump == dumps.end() && expected[i] == Expected::file) {
      throw Finding(Check::files, "{}: task {} was dumped, and has no file", directory, op.task);
    }
    if (dump == dumps.end() || expected[i] == Expected::no_file) continue;
    const std::uint64_t size = unexplained.at(*dump->file);
    check_dump(*dump, size, model, op);
    unexplained.erase(*dump->file);
    checked = {checked.files + 1, checked.bytes + size};
  }
  if (!unexplained.empty())
    throw Finding(Check::files, "{}: no successful dump explains it", unexplained.begin()->first);
  return checked;
}

}  // namespace datadump::soak
