// Where did the first NaN or Inf that matters appear?
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/analysis/rules/cause.hpp"
#include "runtime/format/overflow_record.hpp"
#include "runtime/store/run.hpp"

namespace datadump::analysis {

struct FlaggedTensor {
  const store::Tensor* tensor;
  Statistics statistics;
  std::vector<Shape> coordinates = {};  // of its first few NaNs and infinities, if they were looked for
  bool is_harmless = false;             // they are a mask, or nothing downstream is hurt
  Trace trace = {};

  [[nodiscard]] bool has_nan() const;
};

struct Fault {
  const store::Dump* dump;
  std::vector<FlaggedTensor> tensors;
  Cause cause = Cause::unknown;
  // For the input that decides the cause: the last operator of its step that wrote to its address.
  const store::Tensor* input = nullptr;
  const store::Dump* producer = nullptr;
  bool is_harmless = false;  // all of its tensors are

  // If not, it read memory that was overwritten with finite values.
  [[nodiscard]] bool has_non_finite() const;
};

// The finding that matters, with its neighbours in the graph.
struct FirstFault : Fault {
  std::vector<const store::Dump*> sources = {}, readers = {};  // a few of each
  // For `overwritten`: what the producer wrote, and the operators that ran after it.
  std::optional<Statistics> written = {};
  std::vector<const store::Dump*> between = {};
};

// The largest magnitude among the outputs of an operator, or its inputs if only those were dumped.
struct Magnitude {
  const store::Dump* dump;
  double value;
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

  // Operators with NaN or Inf, harmless ones too. The first that matters has coordinates, and so has the first with
  // NaN.
  std::vector<Fault> faults;
  // Finite float16 tensors that reach 65504, as those of chips that saturate instead of overflowing do.
  std::vector<Saturation> saturations;
  std::vector<RecordedOverflow> overflows;
  std::vector<std::string> errors;
  KeepAlive keep_alive = {};

  // Operators that read memory which was overwritten with finite values.
  std::vector<Fault> overwrites = {};
  std::optional<FirstFault> first = {};    // of `faults` and `overwrites`
  std::vector<Magnitude> magnitudes = {};  // if they were asked for
  std::vector<std::string> notes = {};
  bool is_cut_short = false;  // the run is
  bool has_holes = false;     // dumps are lost or damaged, not only at its end
  std::size_t unlisted = 0;   // findings that the lists leave out; see scan_path()

  [[nodiscard]] bool has_findings() const;
  // Whether the command exits with status 0.
  [[nodiscard]] bool ok() const { return !has_findings() && errors.empty(); }
  // The first with a NaN that matters. An Inf can come long before it. Null if there is none.
  [[nodiscard]] const Fault* first_with_nan() const;
};

// Whether scan() has nothing to say about such a tensor. A run that is to be scanned without a filter may be opened
// with this as OpenOptions::can_skip.
bool can_skip(DataType type, const Statistics& statistics);

struct ScanOptions {
  bool strict = false;  // nothing is harmless
  bool with_magnitudes = false;
};

// `filter` chooses what is shown, and changes no cause. Fails if it shows nothing that can be checked.
Result<ScanResult> scan(const store::Run& run, const store::Filter& filter = {}, const Progress& progress = nullptr,
                        const ScanOptions& options = {});

}  // namespace datadump::analysis
