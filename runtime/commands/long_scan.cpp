#include "runtime/commands/long_scan.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <unordered_map>

#include "runtime/analysis/blame/scan_part.hpp"
#include "runtime/store/run_reader.hpp"
#include "runtime/support/refuse.hpp"
#include "runtime/support/text.hpp"

namespace datadump::analysis {
namespace {

using store::Dump;
using store::Place;
using store::Tensor;

constexpr std::size_t kTensorsAtOnce = 4096;  // small steps are read together, for speed
constexpr std::size_t kMostMagnitudes = 10000;

// The steps of one model on one device have the same.
std::string lane_of(const Place& place) {
  const std::string_view directory = place.directory;
  return fmt::format("{}//{}", place.prefix, place.step ? directory.substr(0, directory.rfind('/') + 1) : directory);
}

// Makes findings point at copies of their dumps, so that their part of the run can go.
class Keeper {
 public:
  void add_to(KeepAlive& keep_alive) const { keep_alive.push_back(copies_); }
  void forget_originals() { dumps_ = {}, places_ = {}; }

  void keep(Fault& fault) {
    const Dump* original = keep(fault.dump);
    for (FlaggedTensor& flagged : fault.tensors) move(flagged.tensor, *original, *fault.dump);
    move(fault.input, *original, *fault.dump);
    keep(fault.producer);
  }
  void keep(FirstFault& first) {
    keep(static_cast<Fault&>(first));
    for (auto* neighbours : {&first.sources, &first.readers, &first.between}) {
      for (const Dump*& dump : *neighbours) keep(dump);
    }
  }
  void keep(Saturation& saturation) {
    const Dump* original = keep(saturation.dump);
    move(saturation.tensor.tensor, *original, *saturation.dump);
  }
  void keep(RecordedOverflow& overflow) { keep(overflow.record), keep(overflow.culprit); }
  // It needs only the name, unless the operator has been kept for a finding.
  void keep(Magnitude& magnitude) {
    const auto known = dumps_.find(magnitude.dump);
    magnitude.dump =
        known != dumps_.end() ? known->second : &copies_->dumps.emplace_back(Dump{.op_name = magnitude.dump->op_name});
  }
  [[nodiscard]] bool has(const Dump* original) const { return dumps_.contains(original); }

 private:
  struct Copies {
    std::deque<Place> places;
    std::deque<Dump> dumps;
  };

  // Returns the original.
  const Dump* keep(const Dump*& dump) {
    if (dump == nullptr) return nullptr;
    const Dump*& copy = dumps_[dump];
    if (copy == nullptr) {
      const Place*& place = places_[dump->place];
      if (place == nullptr) place = &copies_->places.emplace_back(*dump->place);
      copies_->dumps.emplace_back(*dump).place = place;
      copy = &copies_->dumps.back();
    }
    return std::exchange(dump, copy);
  }
  static void move(const Tensor*& tensor, const Dump& original, const Dump& copy) {
    if (tensor != nullptr) tensor = &copy.tensors[tensor - original.tensors.data()];
  }

  std::shared_ptr<Copies> copies_ = std::make_shared<Copies>();
  std::unordered_map<const Dump*, const Dump*> dumps_;
  std::unordered_map<const Place*, const Place*> places_;
};

const Dump* dump_of(const Fault& fault) { return fault.dump; }
const Dump* dump_of(const Saturation& saturation) { return saturation.dump; }
const Dump* dump_of(const RecordedOverflow& overflow) { return overflow.record; }

// No kind may crowd out the first of another.
std::string_view kind_of(const Fault& fault) {
  const auto is_harmful_nan = [](const FlaggedTensor& each) { return each.has_nan() && !each.is_harmless; };
  if (!fault.has_non_finite()) return "overwritten";
  return fault.is_harmless ? "harmless" : std::ranges::any_of(fault.tensors, is_harmful_nan) ? "NaN" : "Inf";
}
std::string_view kind_of(const Saturation& saturation) { return saturation.tensor.is_harmless ? "mask" : "saturated"; }
std::string_view kind_of(const RecordedOverflow& /*overflow*/) { return "overflow"; }

// The parts come lane by lane.
template <class Finding>
void put_in_run_order(std::vector<Finding>& findings) {
  std::vector<const Dump*> dumps;
  std::unordered_map<const Dump*, std::size_t> ranks;
  std::map<std::string, std::vector<const Dump*>> lanes;
  for (const Finding& each : findings) {
    if (ranks.emplace(dump_of(each), 0).second) lanes[lane_of(*dump_of(each)->place)].push_back(dump_of(each));
  }
  for (const auto& [name, own] : lanes) dumps.insert(dumps.end(), own.begin(), own.end());
  for (std::size_t rank = 0; const Dump* dump : store::in_run_order(dumps)) ranks[dump] = rank++;
  std::ranges::stable_sort(findings, {}, [&](const Finding& each) { return ranks[dump_of(each)]; });
}

class Gatherer {
 public:
  Gatherer(std::size_t dumps, bool lists_all)
      : stretch_(dumps / kMostMagnitudes + 1), most_listed_(lists_all ? SIZE_MAX : kListedFindings) {}

  void add(ScanPart part) {
    ScanResult& all = whole_.result;
    ScanResult& own = part.result;
    whole_.dumps += part.dumps;
    whole_.shown_dumps += part.shown_dumps;
    whole_.harmless_faults += part.harmless_faults;
    whole_.harmless_saturations += part.harmless_saturations;
    if (whole_.blank_statistics.empty()) whole_.blank_statistics = std::move(part.blank_statistics);
    all.operators += own.operators;
    all.tensors += own.tensors;
    all.unchecked_tensors += own.unchecked_tensors;
    all.is_cut_short = all.is_cut_short || own.is_cut_short;
    all.has_holes = all.has_holes || own.has_holes;
    std::ranges::move(own.errors, std::back_inserter(all.errors));

    const Dump* first = own.first ? own.first->dump : nullptr;
    keeper_.forget_originals();
    take(own.faults, all.faults);
    take(own.overwrites, all.overwrites);
    take(own.saturations, all.saturations);
    take(own.overflows, all.overflows);
    if (own.first && lanes_with_first_.insert(lane_of(*own.first->dump->place)).second) {
      keeper_.keep(*own.first);
      firsts_.push_back(std::move(*own.first));
    }
    take_magnitudes(own.magnitudes, first);
  }

  ScanPart finish() {
    ScanResult& all = whole_.result;
    keeper_.add_to(all.keep_alive);
    put_in_run_order(all.faults);
    put_in_run_order(all.overwrites);
    put_in_run_order(all.saturations);
    put_in_run_order(all.overflows);
    put_in_run_order(firsts_);
    if (FirstFault* first = earliest(firsts_, [](const Fault&) { return true; })) all.first = std::move(*first);
    return std::move(whole_);
  }

 private:
  struct Listed {
    std::size_t count = 0;
    std::string last_step;  // which is listed whole
  };

  template <class Finding>
  void take(std::vector<Finding>& findings, std::vector<Finding>& into) {
    for (Finding& each : findings) {
      const Place& place = *dump_of(each)->place;
      Listed& listed = listed_[{lane_of(place), kind_of(each)}];
      if (listed.count >= most_listed_ && listed.last_step != place.directory) {
        ++whole_.result.unlisted;
        continue;
      }
      listed = {listed.count + 1, place.directory};
      keeper_.keep(each);
      into.push_back(std::move(each));
    }
  }

  // The highest of each stretch; but an operator of the answer comes first.
  void take_magnitudes(std::span<Magnitude> magnitudes, const Dump* first_fault) {
    const auto weight = [&](const Magnitude& each) {
      return std::tuple(each.dump == first_fault, keeper_.has(each.dump), each.value);
    };
    for (std::size_t first = 0; first < magnitudes.size(); first += stretch_) {
      Magnitude best =
          std::ranges::max(magnitudes.subspan(first, std::min(stretch_, magnitudes.size() - first)), {}, weight);
      keeper_.keep(best);
      whole_.result.magnitudes.push_back(best);
    }
  }

  const std::size_t stretch_;
  const std::size_t most_listed_;
  ScanPart whole_;
  Keeper keeper_;
  std::map<std::pair<std::string, std::string_view>, Listed> listed_;  // by lane and kind
  std::vector<FirstFault> firsts_;
  std::set<std::string> lanes_with_first_;
};

Result<ScanResult> scan_once(const std::filesystem::path& path, store::OpenOptions opening, const store::Filter& filter,
                             const ScanOptions& options, bool lists_all, MaskSignatures& masks) {
  // A run in several parts shows the progress of the whole.
  std::size_t done = 0;
  std::optional<std::size_t> total;
  const Progress progress = std::exchange(opening.progress, nullptr);
  if (progress) {
    opening.progress = [&](std::string_view stage, std::uint64_t own_done, std::uint64_t own_total) {
      total ? progress("scanning", done, *total) : progress(stage, own_done, own_total);
    };
  }
  auto reader = store::RunReader::open(path, opening);
  if (!reader) return reader.error();
  const std::size_t dumps = reader->counts().dumps;

  Gatherer gatherer(dumps, lists_all);
  std::optional<ScanPart> only_part;
  store::Run outline{.path = path};
  std::vector<std::string> notes;
  for (bool is_first = true; !reader->is_done(); is_first = false) {
    const auto run = reader->read(kTensorsAtOnce);
    if (!run) return run.error();
    if (is_first && !reader->is_done()) total = dumps + 1;
    if (is_first) outline.dumps_of_other_steps = run->dumps_of_other_steps, outline.is_file = run->is_file;
    if (outline.errors.empty()) outline.errors = run->errors;
    if (outline.skipped_files.empty()) outline.skipped_files = run->skipped_files;
    if (!run->order_note.empty()) outline.order_note = run->order_note;
    std::ranges::move(store::notes_of(*run), std::back_inserter(notes));
    ScanPart part = scan_part(*run, filter, opening.progress, options, masks);
    done = std::min(done + part.dumps, dumps);
    total ? gatherer.add(std::move(part)) : static_cast<void>(only_part = std::move(part));
  }
  if (total && progress) progress("scanning", *total, *total);

  ScanPart whole = only_part ? std::move(*only_part) : gatherer.finish();
  if (whole.dumps == outline.dumps_of_other_steps) return store::nothing_found(outline);
  whole.result.notes = std::move(notes);
  return conclude(std::move(whole), outline);
}

}  // namespace

Result<ScanResult> scan_path(const std::filesystem::path& path, store::OpenOptions opening, const store::Filter& filter,
                             const ScanOptions& options, bool lists_all) {
  opening.steps = filter.steps;
  opening.can_skip = filter.keeps_all() && !options.with_magnitudes ? can_skip : nullptr;
  try {
    MaskSignatures masks;
    auto result = scan_once(path, opening, filter, options, lists_all, masks);
    // A later step may give away a mask that was not taken for one.
    const auto is_known = [&](const MaskSignature& each) { return masks.known.contains(each); };
    if (!result || std::ranges::none_of(masks.doubted, is_known)) return result;
    return scan_once(path, opening, filter, options, lists_all, masks);
  } catch (const std::bad_alloc&) {
    return refuse(ProblemKind::too_large, "{}: out of memory", path.native()).of_file(path.native());
  }
}

}  // namespace datadump::analysis
