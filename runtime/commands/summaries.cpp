#include "runtime/commands/summaries.hpp"

#include "runtime/store/dump_json.hpp"
#include "runtime/store/tensor_reader.hpp"

namespace datadump::analysis {

void add_statistics(Summaries& all, const Progress& progress) {
  std::vector<Outcome> outcomes(all.tensors.size());
  std::vector<std::string> doubts(all.tensors.size());
  const auto summarize_one = [&](std::size_t i) {
    const store::Tensor& tensor = *all.tensors[i].tensor;
    if (!tensor.problem.empty()) return;
    const auto statistics = store::statistics_of(tensor);
    if (statistics) all.tensors[i].statistics = *statistics;
    if (!statistics) outcomes[i] = statistics.error();
    if (tensor.storage.file) doubts[i] = store::logical_layout(tensor).doubt;
  };
  parallel_for(all.tensors.size(), summarize_one, {progress, "reading tensors"});

  for (std::size_t i = 0; i < all.tensors.size(); ++i) {
    const store::Tensor& tensor = *all.tensors[i].tensor;
    if (!outcomes[i]) all.errors.push_back(outcomes[i].reason());
    if (!doubts[i].empty())
      all.notes.push_back(fmt::format("{}: {}: {}", *tensor.storage.file, tensor.slot(), doubts[i]));
  }
}

Result<Summaries> summarize(const store::Run& run, const store::Filter& filter, const Progress& progress) {
  const auto dumps = store::select(run, filter);
  if (!dumps) return dumps.error();
  Summaries all{*dumps, {}, {}, store::problems_of(run, *dumps, filter)};
  run.add_to(all.keep_alive);
  for (const store::Dump* dump : *dumps) {
    for (const store::Tensor& tensor : dump->tensors) {
      if (filter.keeps(tensor)) all.tensors.push_back({dump, &tensor});
    }
  }
  add_statistics(all, progress);
  return all;
}

void write_json_fields(JsonWriter& json, const TensorSummary& summary) {
  store::write_json_fields(json, *summary.dump);
  store::write_json_fields(json, *summary.tensor);
  if (summary.statistics) store::write_json_fields(json, *summary.statistics, *summary.tensor);
}

}  // namespace datadump::analysis
