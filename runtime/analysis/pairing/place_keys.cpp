#include "runtime/analysis/pairing/place_keys.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <tuple>

namespace datadump::analysis {
namespace {

using store::Place;
using store::Run;

std::string number_text(const std::optional<std::uint64_t>& number) { return number ? std::to_string(*number) : ""; }

// Ids are handed out as models are loaded, and differ from run to run. Their order among namesakes does not.
void rank_model_ids(const Run& run, std::map<const Place*, std::string>& ranks) {
  std::map<std::tuple<std::string, std::string, std::string>, std::map<std::optional<std::uint64_t>, std::size_t>> ids;
  const auto namesakes = [&](const Place& place) -> auto& {
    return ids[{place.prefix, number_text(place.device), place.model}];
  };
  for (const auto& place : run.places) namesakes(*place).try_emplace(place->model_id);
  for (auto& [model, all] : ids) {
    for (std::size_t next = 0; auto& [id, rank] : all) rank = next++;
  }
  for (const auto& place : run.places)
    ranks[place.get()] = place->model_id ? std::to_string(namesakes(*place)[place->model_id]) : "";
}

bool is_on_one_device(const Run& run) {
  return std::ranges::all_of(run.places, [&](const auto& place) {
    return place->prefix == run.places[0]->prefix && place->device == run.places[0]->device;
  });
}

bool is_one_directory(const Run& run) { return run.places.size() == 1 && run.places[0]->directory.empty(); }

}  // namespace

PlaceKeys::PlaceKeys(const Run& actual, const Run& golden) {
  std::map<const Place*, std::string> ranks;
  rank_model_ids(actual, ranks);
  rank_model_ids(golden, ranks);

  struct Part {
    std::string_view name;
    std::function<std::string(const Place&)> value;  // empty if the place has none
    bool may_differ;                                 // if each run has only one
    bool is_of_rank = false;
  };
  // Different steps have different data, so they pair only if the user named both directories.
  const bool steps_chosen = is_one_directory(actual) && is_one_directory(golden);
  const std::array<Part, 5> parts{{
      {"directory", [](const Place& place) { return place.prefix; }, true, true},
      {"device", [](const Place& place) { return number_text(place.device); }, true, true},
      {"model", [](const Place& place) { return place.model; }, true},
      {"load of the model", [&](const Place& place) { return ranks[&place]; }, true},
      {"step", [](const Place& place) { return number_text(place.step); }, steps_chosen},
  }};

  for (const Part& part : parts) {
    const auto values_in = [&](const Run& run) {
      std::set<std::string> values;
      for (const auto& place : run.places) values.insert(part.value(*place));
      return values;
    };
    const std::set<std::string> ours = values_in(actual);
    const std::set<std::string> theirs = values_in(golden);
    const std::set<std::string> none{""};
    const bool both_single = ours.size() == 1 && theirs.size() == 1;
    const bool serves_each_rank = part.is_of_rank && ours.size() > 1 && is_on_one_device(golden);
    const bool counts = ours != none && theirs != none && !(both_single && part.may_differ) && !serves_each_rank;
    if (theirs == none && ours.size() > 1) {
      notes_.push_back(fmt::format("the golden side has no {0}, so it serves for every {0}", part.name));
    } else if (serves_each_rank) {
      notes_.push_back(fmt::format("the golden side has one {0}, so it serves for every {0}", part.name));
    } else if (both_single && ours != theirs && ours != none && theirs != none && part.name != "directory") {
      notes_.push_back(fmt::format(counts ? fmt::runtime("the run has only {0} {1} and the golden side only {0} {2}; "
                                                         "to compare those, name their directories")
                                          : fmt::runtime("comparing {0} {1} with {0} {2}"),
                                   part.name, *ours.begin(), *theirs.begin()));
    }
    for (const Run* run : {&actual, &golden}) {
      for (const auto& place : run->places) keys_[place.get()].append(counts ? part.value(*place) : "").append(1, '\0');
      if (&actual == &golden) break;
    }
  }
}

}  // namespace datadump::analysis
