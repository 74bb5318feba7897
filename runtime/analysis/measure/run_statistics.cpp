#include "runtime/analysis/measure/run_statistics.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/analysis/measure/facts.hpp"
#include "runtime/analysis/measure/masks.hpp"
#include "runtime/store/tensor_reader.hpp"

namespace datadump::analysis {

RunStatistics::RunStatistics(const store::Run& run, std::span<const store::Dump* const> dumps, const Progress& progress)
    : first_dump_(run.dumps.data()) {
  std::size_t count = 0;
  first_tensors_.reserve(run.dumps.size());
  for (const store::Dump& dump : run.dumps) first_tensors_.push_back(std::exchange(count, count + dump.tensors.size()));
  statistics_.resize(count);
  approaches_limit_.resize(count);

  std::vector<std::vector<ReadError>> errors(dumps.size());
  const auto read_dump = [&](std::size_t i) {
    for (const store::Tensor& tensor : dumps[i]->tensors) {
      if (dumps[i]->is_overflow_record() || !tensor.is_operand() || !tensor.problem.empty()) continue;
      const Operand operand{dumps[i], &tensor};
      const auto read = store::statistics_of(tensor);
      if (!read) errors[i].push_back({operand, read.error().reason()});
      if (!read || !*read || !(tensor.counts_known || has_non_finite(**read))) continue;
      statistics_[number_of(operand)] = *read;
      approaches_limit_[number_of(operand)] = static_cast<char>(approaches_float16_limit(tensor, **read));
    }
  };
  parallel_for(dumps.size(), read_dump, {progress, "scanning"});
  for (auto& each : errors) std::ranges::move(each, std::back_inserter(errors_));
}

const Statistics* RunStatistics::of(const Operand& operand) const {
  const std::optional<Statistics>& found = statistics_[number_of(operand)];
  return found ? &*found : nullptr;
}

std::size_t RunStatistics::number_of(const Operand& operand) const {
  return first_tensors_[operand.dump - first_dump_] + (operand.tensor - operand.dump->tensors.data());
}

}  // namespace datadump::analysis
