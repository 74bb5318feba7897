// pair_by_rows, which pairs.hpp declares. Each tensor of the run gets a golden one that is put together for it, when it
// is read: from the golden rows where it has partners, and from its own elsewhere.

#include <fmt/format.h>

#include "runtime/analysis/measure/types.hpp"
#include "runtime/analysis/pairing/landmarks.hpp"
#include "runtime/analysis/pairing/lines.hpp"
#include "runtime/analysis/pairing/pairs.hpp"
#include "runtime/analysis/pairing/row_map.hpp"
#include "runtime/store/tensor_reader.hpp"
#include "runtime/support/text.hpp"

namespace datadump::analysis {
namespace {

using store::Dump;
using store::Tensor;

// A tensor of one step, with the rows of ours that are in it: where they are there, and where here.
struct Donor {
  const Tensor* tensor;
  std::uint64_t rows;
  std::vector<std::pair<std::size_t, std::size_t>> moves;
};

// How many elements each row has in one piece, if some axes count the rows. The last such are taken, since heads come
// first.
std::optional<std::uint64_t> piece_of_row(const Shape& shape, std::uint64_t rows) {
  std::uint64_t inner = 1;
  for (std::size_t end = shape.size(); end > 0; inner *= shape[--end]) {
    if (end == shape.size() && end > 1 && shape.back() > 1) continue;
    std::uint64_t product = 1;
    for (std::size_t axis = end; axis-- > 0 && product < rows;) product *= shape[axis];
    if (product == rows) return inner;
  }
  return std::nullopt;
}

// As they are stored, or else as float32.
Result<Buffer> codes_of(const Tensor& tensor, DataType type) {
  if (tensor.data_type != type) {
    const auto values = read_floats(tensor);
    if (!values) return values.error();
    const Bytes bytes = std::as_bytes(std::span(*values));
    return Buffer(bytes.begin(), bytes.end());
  }
  const auto reader = store::TensorReader::open(tensor, store::stored_layout(tensor));
  Buffer codes;
  if (Outcome read = reader ? reader->read(0, reader->layout().count(), codes) : reader.error(); !read) return read;
  return codes;
}

Result<Buffer> put_together(const Tensor& ours, std::uint64_t rows, std::uint64_t piece,
                            const std::vector<Donor>& donors, DataType type) {
  auto whole = codes_of(ours, type);
  const std::size_t size = piece * code_width(type);
  for (const Donor& donor : whole ? std::span(donors) : std::span<const Donor>()) {
    const auto theirs = codes_of(*donor.tensor, type);
    if (!theirs) return theirs.error();
    for (std::size_t outer = 0; outer < whole->size() / size / rows; ++outer) {
      for (const auto& [from, to] : donor.moves)
        std::copy_n(&(*theirs)[(outer * donor.rows + from) * size], size, &(*whole)[(outer * rows + to) * size]);
    }
  }
  return whole;
}

// Of the golden gradients of one parameter, what the run's earlier steps leave for its last.
Result<Buffer> rest_of_gradient(const std::vector<const Tensor*>& golden, const std::vector<const Tensor*>& earlier) {
  std::vector<float> rest(*element_count(golden[0]->geometry.shape));
  for (const auto* terms : {&golden, &earlier}) {
    for (const Tensor* each : *terms) {
      const auto values = read_floats(*each);
      if (!values) return values.error();
      for (std::size_t i = 0; i < rest.size(); ++i) rest[i] += terms == &golden ? (*values)[i] : -(*values)[i];
    }
  }
  const Bytes bytes = std::as_bytes(std::span(rest));
  return Buffer(bytes.begin(), bytes.end());
}

bool has_elements(const Tensor* tensor) {
  return tensor != nullptr && tensor->storage.file && tensor->problem.empty() && tensor->size > 0 &&
         store::has_values(*tensor) && describe(tensor->data_type)->bits >= 8 &&
         parts_of(tensor->data_type)->count == 1;
}

class Regrouper {
 public:
  Regrouper(Pairs& pairs, std::vector<CallsOfStep> ours, std::vector<CallsOfStep> theirs,
            const std::map<RowOfStep, RowOfStep>& rows)
      : pairs_(pairs), ours_(std::move(ours)), theirs_(std::move(theirs)), moves_(ours_.size()) {
    for (const auto& [own, other] : rows) moves_[own.step][other.step].emplace_back(other.row, own.row);
    for (std::size_t step = 0; step < theirs_.size(); ++step) {
      for (const Dump* dump : theirs_[step].calls)
        namesakes_[{step, pairs.namesakes.wrappers().bare(kGolden, dump->op_name)}] = dump;
    }
  }

  void pair_all() {
    const auto gradients = gradients_to_compare();
    const auto results = results_of({&pairs_.dataflow, pairs_.dataflow.order()});
    std::unordered_set<std::string_view> names;
    for (std::size_t number = 0, step = 0; number < pairs_.operators.size(); ++number) {
      Namesake& match = pairs_.matches[number];
      step += match.dump->place != ours_[step].calls[0]->place;
      names.insert(pairs_.namesakes.wrappers().bare(kActual, match.dump->op_name));
      match.golden = moves_[step].empty() ? nullptr : namesake_of(*match.dump, moves_[step].begin()->first);
      match.is_same = false;
      match.is_aligned = true;
      for (Pair& pair : pairs_.operators[number].pairs) {
        const Tensor* tensor = pair.actual.tensor;
        if (!has_elements(tensor) && (tensor == nullptr || !tensor->problem.empty())) continue;
        if (const auto gradient = gradients.find(tensor); gradient != gradients.end()) {
          pair.golden = gradient->second;
        } else if (match.golden != nullptr) {
          pair.golden = partner_of(pair.actual, step, *match.golden);
        }
        // What is made from it has a partner, but for a result.
        const bool is_wanted = results.contains(tensor) && element_count(tensor->geometry.shape) >= kWindow &&
                               !moves_[step].empty() && !match.dump->gradient_scope();
        pair.is_inside_stretch = pair.golden.dump == nullptr && !is_wanted &&
                                 (match.golden != nullptr || moves_[step].empty() || match.dump->gradient_scope());
      }
    }
    for (const auto& [key, dump] : namesakes_) {
      for (const Tensor& tensor : dump->tensors) {
        if (names.contains(key.second) && tensor.problem.empty()) pairs_.golden_inside_stretches.insert(&tensor);
      }
    }
  }

 private:
  [[nodiscard]] const Dump* namesake_of(const Dump& dump, std::size_t step) const {
    const auto found = namesakes_.find({step, pairs_.namesakes.wrappers().bare(kActual, dump.op_name)});
    return found != namesakes_.end() ? found->second : nullptr;
  }

  const Tensor* made(const Tensor& ours, const Tensor& theirs, DataType type, store::Storage::Inflate bytes) {
    const auto tensor = std::make_shared<const Tensor>(
        Tensor{.role = theirs.role,
               .index = theirs.index,
               .data_type = type,
               .geometry = ours.geometry,
               .size = *byte_size(type, ours.geometry.shape),
               .storage = {.file = theirs.storage.file,
                           .inflate = std::make_shared<const store::Storage::Inflate>(std::move(bytes))}});
    pairs_.keep_alive.push_back(tensor);
    return tensor.get();
  }

  Operand partner_of(const Operand& own, std::size_t step, const Dump& golden) {
    const Tensor& ours = *own.tensor;
    const Tensor* first = golden.find(ours.role, ours.index);
    if (!has_elements(&ours) || !has_elements(first)) return {};
    if (!own.dump->name_of(ours).empty()) {  // a weight, unless an operator writes it
      const bool is_given = ours.role == store::Role::input && own.dump->call->producer_of(ours.index) == nullptr;
      return is_given && first->geometry.shape == ours.geometry.shape ? Operand{&golden, first} : Operand();
    }
    const std::uint64_t rows = ours_[step].rows;
    auto piece = piece_of_row(ours.geometry.shape, rows);
    std::vector<Donor> donors;
    for (const auto& [other, moves] : moves_[step]) {
      const Dump* dump = namesake_of(*own.dump, other);
      const Tensor* theirs = dump != nullptr ? dump->find(ours.role, ours.index) : nullptr;
      const std::uint64_t their_rows = theirs_[other].rows;
      if (!has_elements(theirs) ||
          *element_count(theirs->geometry.shape) * rows != *element_count(ours.geometry.shape) * their_rows)
        return {};
      const auto their_piece = their_rows > 1 ? piece_of_row(theirs->geometry.shape, their_rows) : piece;
      if (rows == 1) piece = their_piece;
      if (!piece || piece != their_piece) return {};
      donors.push_back({theirs, their_rows, moves});
    }
    const DataType type = first->data_type == ours.data_type ? ours.data_type : DataType::float32;
    return {&golden, made(ours, *first, type, [&ours, rows, piece, donors, type] {
              return put_together(ours, rows, *piece, donors, type);
            })};
  }

  // By the run's last gradient of each parameter, and by its sum of them. They add up to the same only if both runs
  // have all the rows.
  std::unordered_map<const Tensor*, Operand> gradients_to_compare() {
    std::map<std::string_view, BySide<std::vector<Operand>>> terms;
    for (const Side side : {kActual, kGolden}) {
      for (const Return& each : (side == kActual ? pairs_.dataflow : pairs_.golden_dataflow).returns()) {
        if (each.declared->module.ends_with(".grad") && has_elements(each.source.tensor))
          terms[pairs_.namesakes.wrappers().bare(side, each.declared->module)][side].push_back(each.source);
      }
    }
    std::map<std::string_view, const Tensor*> sums;
    for (const Dump* dump : pairs_.dataflow.order()) {
      if (dump->op_type == "add_" && dump->scope().ends_with(".grad") && has_elements(&dump->tensors.back()))
        sums[pairs_.namesakes.wrappers().bare(kActual, dump->scope())] = &dump->tensors.back();
    }
    std::unordered_map<const Tensor*, Operand> partners;
    for (const auto& [parameter, both] : terms) {
      if (both[kActual].empty() || both[kGolden].empty() || rows_of(ours_) != rows_of(theirs_)) continue;
      const Tensor& last = *both[kActual].back().tensor;
      BySide<std::vector<const Tensor*>> tensors;
      bool are_alike = true;
      for (const Side side : {kActual, kGolden}) {
        for (const Operand& each : both[side]) {
          are_alike &= each.tensor->geometry.shape == last.geometry.shape;
          if (each.tensor != &last) tensors[side].push_back(each.tensor);
        }
      }
      const Operand& golden = both[kGolden].back();
      if (!are_alike) continue;
      const auto rest_for = [&](const Tensor& ours, const std::vector<const Tensor*>& earlier) {
        const auto bytes = [all = tensors[kGolden], earlier] { return rest_of_gradient(all, earlier); };
        partners[&ours] = {golden.dump, made(ours, *golden.tensor, DataType::float32, bytes)};
      };
      rest_for(last, tensors[kActual]);
      if (const auto sum = sums.find(parameter);
          sum != sums.end() && sum->second->geometry.shape == last.geometry.shape)
        rest_for(*sum->second, {});
    }
    return partners;
  }

  Pairs& pairs_;
  const std::vector<CallsOfStep> ours_, theirs_;
  std::vector<std::map<std::size_t, std::vector<std::pair<std::size_t, std::size_t>>>>
      moves_;                                                                  // by our step, and theirs
  std::map<std::pair<std::size_t, std::string_view>, const Dump*> namesakes_;  // by their step and name
};

}  // namespace

void pair_by_rows(Pairs& pairs) {
  auto ours = CallsOfStep::of(pairs.dataflow.order());
  auto theirs = CallsOfStep::of(pairs.golden_dataflow.order());
  const auto is_cut_alike = [](const CallsOfStep& a, const CallsOfStep& b) {
    return a.rows == b.rows || a.rows * b.rows == 0 || a.calls[0]->place->step != b.calls[0]->place->step;
  };
  const auto [our_end, their_end] = std::ranges::mismatch(ours, theirs, is_cut_alike);
  if (our_end == ours.end() || their_end == theirs.end()) return;
  const auto rows = map_rows(ours, theirs);
  if (rows.empty()) return;
  pairs.notes.push_back(
      fmt::format("the runs cut the work into other calls, so rows are paired by their values: {} of the run's {} and "
                  "the golden run's {}. "
                  "A tensor that has no row for each, such as a cache, is judged by what is made from it",
                  rows.size(), rows_of(ours), rows_of(theirs)));
  Regrouper(pairs, std::move(ours), std::move(theirs), rows).pair_all();
  pairs.golden_dataflow = {};
}

}  // namespace datadump::analysis
