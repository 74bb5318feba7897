// The statistics of many tensors, on all cores.
#pragma once

#include <string>
#include <vector>

#include "runtime/store/run.hpp"
#include "runtime/support/json_writer.hpp"

namespace datadump::analysis {

struct TensorSummary {
  const store::Dump* dump;
  const store::Tensor* tensor;
  std::optional<Statistics> statistics = {};  // absent if it cannot be read, or its values are not established
};

struct Summaries {
  std::vector<const store::Dump*> dumps;
  std::vector<TensorSummary> tensors;  // dump by dump
  std::vector<std::string> notes;      // about tensors whose layout is in doubt
  std::vector<std::string> errors;
  KeepAlive keep_alive = {};
};

Result<Summaries> summarize(const store::Run& run, const store::Filter& filter = {},
                            const Progress& progress = nullptr);

// Its second half, for tensors that were chosen in another way.
void add_statistics(Summaries& all, const Progress& progress = nullptr);

void write_json_fields(JsonWriter& json, const TensorSummary& summary);

}  // namespace datadump::analysis
