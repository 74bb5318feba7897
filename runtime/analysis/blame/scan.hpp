// Where did the first NaN appear?
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runtime/format/overflow_record.hpp"
#include "runtime/store/run.hpp"

namespace datadump::analysis {

// How an operator came to have NaN or Inf.
enum class Cause {
  made,         // its inputs are finite
  inherited,    // an input has them
  overwritten,  // an input has them, but was finite when its producer wrote it
  unknown,      // its inputs were not dumped
};

std::string_view name(Cause cause);

struct FlaggedTensor {
  const store::Tensor* tensor;
  Statistics statistics;
  std::vector<Shape> coordinates = {};  // of its first few NaNs and infinities, if they were looked for

  [[nodiscard]] bool has_nan() const;
};

struct Fault {
  const store::Dump* dump;
  std::vector<FlaggedTensor> tensors;
  Cause cause = Cause::unknown;
  // For the input that decides the cause: the last operator of its step that wrote to its address.
  const store::Tensor* input = nullptr;
  const store::Dump* producer = nullptr;
};

struct Saturation {
  const store::Dump* dump;
  FlaggedTensor tensor;
};

struct RecordedOverflow {
  const store::Dump* record;
  Overflow overflow;
  const store::Dump* culprit;  // null if it was not dumped
};

// It stays valid when the Run has gone. Each list is in run order.
struct ScanResult {
  std::size_t operators = 0;
  std::size_t tensors = 0;
  std::size_t unchecked_tensors = 0;  // of a type without established values, or whose statistics do not tell

  // Operators with NaN or Inf. The first has coordinates, and so has the first with NaN.
  std::vector<Fault> faults;
  // Finite float16 tensors that reach 65504, as those of chips that saturate instead of overflowing do.
  std::vector<Saturation> saturations;
  std::vector<RecordedOverflow> overflows;
  std::vector<std::string> errors;
  KeepAlive keep_alive = {};

  [[nodiscard]] bool has_findings() const { return !faults.empty() || !saturations.empty() || !overflows.empty(); }
  // Whether the command exits with status 0.
  [[nodiscard]] bool ok() const { return !has_findings() && errors.empty(); }
  // An infinite mask can come long before it. Null if there is none.
  [[nodiscard]] const Fault* first_with_nan() const;
};

// Whether scan() has nothing to say about such a tensor. A run that is to be scanned without a filter may be opened
// with this as OpenOptions::is_unremarkable.
bool is_unremarkable(DataType type, const Statistics& statistics);

// Fails if there is nothing that it can check.
Result<ScanResult> scan(const store::Run& run, const store::Filter& filter = {}, const Progress& progress = nullptr);

}  // namespace datadump::analysis
