// A run as it is followed: its activations as sheets of lines, and which sheets each was computed from.
#pragma once

#include <map>

#include "runtime/analysis/dataflow/dataflow.hpp"
#include "runtime/analysis/pairing/lines.hpp"
#include "runtime/store/run.hpp"
#include "runtime/support/parallel.hpp"

namespace datadump::analysis::following {

using Id = LineIndex::Id;

// An output; an input that is not simply some output; or the sum of what all devices hand to a collective.
struct Sheet : LineIndex::Sheet {
  Operand operand;
  std::vector<Id> parents = {};
  Id name = 0;   // the same in each step and on each device
  Id group = 0;  // the sheets of one step and device with such lines; as a rule, a line is the same token in all
  Id device = 0;
  bool is_quantised = false;  // there are quantised values between it and its parents
  bool is_sum = false;
  bool is_view = false;  // of its parent

  [[nodiscard]] const store::Place* place() const { return operand.dump->place; }
  [[nodiscard]] bool is_move() const { return is_view || (has_copies && !has_news); }
  // The same for an operator in every layer.
  [[nodiscard]] std::string family() const;
  // As a norm's mean is. It may well have no partner.
  [[nodiscard]] bool is_short() const { return width < kWindow || operand.tensor->geometry.shape.back() == 1; }
};

struct Sheets {
  // An output of integers that stem from sheets.
  struct Indices {
    Operand operand;
    Id next_sheet;
  };

  LineIndex lines;
  std::vector<Sheet> all;                                    // in run order, by their numbers in `lines`
  std::map<std::pair<const store::Place*, Id>, Id> by_name;  // into `all`
  std::vector<Indices> indices;                              // in run order
  std::size_t groups = 0;
  std::unordered_map<const store::Dump*, std::vector<const store::Tensor*>> weights;  // of real numbers
  DataType coarsest = DataType::float32;                                              // that it computes in
  std::vector<std::string> errors;                                                    // what could not be read

  // It points into `run`.
  static Sheets of(const store::Run& run, const Progress& progress);

  const Sheet& operator[](Id number) const { return all[number]; }
  [[nodiscard]] const Sheet& of_line(Id line) const { return all[lines.line(line).sheet]; }
  // Null if that step and device has none of this name.
  [[nodiscard]] const Sheet* find(const store::Place* place, Id name) const {
    const auto found = by_name.find({place, name});
    return found != by_name.end() ? &all[found->second] : nullptr;
  }
};

}  // namespace datadump::analysis::following
