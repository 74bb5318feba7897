#include "runtime/analysis/pairing/split_runs.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "runtime/analysis/pairing/copies.hpp"
#include "runtime/store/tensor_reader.hpp"
#include "runtime/support/text.hpp"
#include "runtime/tensor/codes.hpp"

namespace datadump::analysis {
namespace {

using store::Dump;
using store::Place;
using store::Run;
using store::Tensor;

using Parts = std::vector<const Dump*>;  // of one operator, by device and then by time
using OperatorInStep = std::pair<std::optional<std::uint64_t>, std::string>;

auto device_of(const Place& place) { return std::tie(place.prefix, place.device); }

std::size_t count_devices(const Run& run) {
  std::set<std::pair<std::string, std::optional<std::uint64_t>>> devices;
  for (const auto& place : run.places) devices.emplace(place->prefix, place->device);
  return devices.size();
}

bool has_one_model(const Run& run) {
  return std::ranges::all_of(run.places, [&](const auto& place) { return place->model == run.places[0]->model; });
}

std::map<OperatorInStep, Parts> group_operators(const Run& run, bool by_step) {
  std::map<OperatorInStep, Parts> groups;
  for (const Dump& dump : run.dumps)
    groups[{by_step ? dump.place->step : std::nullopt, flat_name(dump.op_name)}].push_back(&dump);
  return groups;
}

// The tensors in the slot of `like`, if each part has one whose bytes lie in a row.
std::vector<const Tensor*> pieces_of(const Parts& parts, const Tensor& like) {
  std::vector<const Tensor*> pieces;
  for (const Dump* part : parts) {
    const Tensor* piece = part->find(like.role, like.index);
    if (piece == nullptr || !piece->problem.empty() || !piece->storage.is_in_a_row() || !store::has_values(*piece) ||
        describe(piece->data_type)->bits < 8 || is_tiled(piece->geometry.format) || piece->storage.big_endian ||
        (!pieces.empty() && piece->data_type != pieces[0]->data_type)) {
      return {};
    }
    pieces.push_back(piece);
  }
  return pieces;
}

// The one axis on which the pieces, end to end, have this shape.
std::optional<std::size_t> axis_of_split(const std::vector<const Tensor*>& pieces, const Shape& whole) {
  if (pieces.size() < 2 || pieces[0]->geometry.shape.size() != whole.size()) return std::nullopt;
  const auto axis =
      static_cast<std::size_t>(std::ranges::mismatch(whole, pieces[0]->geometry.shape).in1 - whole.begin());
  std::uint64_t extent = 0;
  for (const Tensor* piece : pieces) {
    Shape grown = piece->geometry.shape;
    if (axis >= grown.size()) return std::nullopt;
    extent += std::exchange(grown[axis], whole[std::min(axis, whole.size() - 1)]);
    if (grown != whole) return std::nullopt;
  }
  return extent == static_cast<std::uint64_t>(whole[axis]) ? std::optional(axis) : std::nullopt;
}

std::optional<Hash> hash_of_elements(const Tensor& tensor) {
  const auto reader = store::TensorReader::open(tensor, store::stored_layout(tensor));
  if (!reader) return std::nullopt;
  Hasher hasher;
  Buffer codes;
  for (std::uint64_t first = 0, total = reader->layout().count(); first < total; first += reader->chunk_size()) {
    if (!reader->read(first, std::min(reader->chunk_size(), total - first), codes)) return std::nullopt;
    hasher.add(codes);
  }
  return hasher.result();
}

class RunJoiner {
 public:
  RunJoiner(const Run& split, const Run& whole)
      : split_(split),
        has_steps_(std::ranges::all_of(whole.places, [](const auto& place) { return place->step.has_value(); })),
        wholes_(group_operators(whole, has_steps_)),
        groups_(group_operators(split, /*by_step=*/true)) {}

  // Whether some operator's outputs make up the other side's.
  [[nodiscard]] bool has_split_operators() const {
    return std::ranges::any_of(groups_, [&](const auto& group) {
      const Dump* whole = group.second.size() > 1 ? whole_of(group.first) : nullptr;
      return whole != nullptr && std::ranges::any_of(whole->tensors, [&](const Tensor& tensor) {
               return tensor.role == store::Role::output &&
                      axis_of_split(pieces_of(group.second, tensor), store::logical_shape(tensor));
             });
    });
  }

  // Whether each operator ran on only one of the devices.
  [[nodiscard]] bool has_spread_layers() const {
    return std::ranges::all_of(groups_, [](const auto& group) {
      return std::ranges::all_of(group.second, [&](const Dump* dump) {
        return device_of(*dump->place) == device_of(*group.second[0]->place);
      });
    });
  }

  Run join(bool joins_operators) {
    std::map<std::optional<std::uint64_t>, std::vector<Dump>> steps;
    for (const Dump& dump : split_.dumps) {
      const OperatorInStep key{dump.place->step, flat_name(dump.op_name)};
      const Parts& parts = groups_.at(key);
      const Dump* whole = joins_operators && parts.size() > 1 ? whole_of(key) : nullptr;
      if (whole != nullptr && parts[0] != &dump) continue;
      Dump& joined = steps[dump.place->step].emplace_back(dump);
      for (Tensor& tensor : joined.tensors) {
        tensor.address = 0;  // each device has its own, so edges must go by content
        if (const Tensor* like = whole != nullptr ? whole->find(tensor.role, tensor.index) : nullptr)
          join_tensor(parts, *like, tensor);
      }
    }

    KeptVector<Dump> dumps;
    KeptVector<std::unique_ptr<Place>> places;
    const bool merges_devices = count_devices(split_) > 1;
    for (auto& [step, own] : steps) {
      Place& place = *places.emplace_back(std::make_unique<Place>(*own[0].place));
      if (merges_devices) place.prefix.clear(), place.device.reset();
      std::ranges::stable_sort(own, {}, &Dump::time_us);
      for (std::uint32_t position = 0; Dump & dump : own) {
        dump.place = &place;
        dump.position = position++;
        dumps.push_back(std::move(dump));
      }
    }
    return {.path = split_.path, .is_file = split_.is_file, .places = std::move(places), .dumps = std::move(dumps)};
  }

  std::size_t joined_tensors = 0;
  std::size_t ambiguous_tensors = 0;
  std::string first_joined;
  std::string first_ambiguous;

 private:
  // Null unless it ran exactly once there.
  [[nodiscard]] const Dump* whole_of(const OperatorInStep& key) const {
    const auto found = wholes_.find({has_steps_ ? key.first : std::nullopt, key.second});
    return found != wholes_.end() && found->second.size() == 1 ? found->second[0] : nullptr;
  }

  void join_tensor(const Parts& parts, const Tensor& like, Tensor& tensor) {
    const std::vector<const Tensor*> pieces = pieces_of(parts, like);
    const Shape shape = store::logical_shape(like);
    const std::string name = fmt::format("{} of {}", tensor.slot(), parts[0]->op_name);
    if (const auto axis = axis_of_split(pieces, shape)) {
      tensor.storage = {tensor.storage.file};
      tensor.geometry = {.shape = shape};
      tensor.size = *byte_size(tensor.data_type, shape);
      tensor.statistics.reset();
      tensor.hash.reset();
      tensor.l2_norm.reset();
      for (const Tensor* piece : pieces) {
        tensor.storage.slices.push_back({piece->storage.file, piece->storage.offset,
                                         *element_count(std::span(piece->geometry.shape).subspan(*axis))});
        std::ranges::copy(piece->storage.checksums, std::back_inserter(tensor.storage.checksums));
      }
      if (joined_tensors++ == 0)
        first_joined = fmt::format("{} from {} on axis {}", name, counted(parts.size(), "part"), *axis);
      return;
    }
    const auto first = pieces.empty() ? std::nullopt : hash_of_elements(*pieces[0]);
    if (first && std::all_of(pieces.begin() + 1, pieces.end(),
                             [&](const Tensor* piece) { return hash_of_elements(*piece) == first; }))
      return;
    if (!tensor.problem.empty()) return;
    if (const Tensor* worst = worst_copy(pieces, like)) {
      tensor = *worst;
      tensor.address = 0;
      return;
    }
    tensor.storage = {};  // which leaves it unpaired
    tensor.statistics.reset();
    if (ambiguous_tensors++ == 0) first_ambiguous = name;
  }

  const Run& split_;
  const bool has_steps_;
  const std::map<OperatorInStep, Parts> wholes_;
  const std::map<OperatorInStep, Parts> groups_;
};

}  // namespace

std::optional<Run> join_split_run(const Run& split, const Run& whole, std::vector<std::string>& notes) {
  const std::size_t devices = count_devices(split);
  const bool may_be_split = devices > 1 || split.dumps.size() > whole.dumps.size();
  if (!may_be_split || count_devices(whole) != 1 || !has_one_model(split) || !has_one_model(whole)) return {};
  RunJoiner joiner(split, whole);
  const bool joins_operators = joiner.has_split_operators();
  const bool has_other_device = whole.places[0]->device || !whole.places[0]->prefix.empty();  // else it serves for each
  if (!joins_operators && !(devices > 1 && has_other_device && joiner.has_spread_layers())) return {};
  Run joined = joiner.join(joins_operators);

  if (devices > 1)
    notes.push_back(fmt::format("the {} devices of {} are joined into one", devices, split.path.native()));
  if (joiner.joined_tensors > 0) {
    notes.push_back(fmt::format(
        "in {}, {} joined end to end from their parts, such as {}", split.path.native(),
        counted(joiner.joined_tensors, "tensor") + (joiner.joined_tensors == 1 ? " is" : " are"), joiner.first_joined));
  }
  if (joiner.ambiguous_tensors > 0) {
    notes.push_back(fmt::format(
        "the parts of {}, such as {}, are neither pieces of the whole nor copies of it. They may be partial sums, "
        "so they are not compared; to compare one device, name its directory",
        counted(joiner.ambiguous_tensors, "tensor"), joiner.first_ambiguous));
  }
  return joined;
}

}  // namespace datadump::analysis
