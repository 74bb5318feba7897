#include "runtime/store/recordings.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "runtime/format/kernel_file_name.hpp"
#include "runtime/store/names.hpp"
#include "runtime/store/restarts.hpp"
#include "runtime/support/text.hpp"

namespace datadump::store {
namespace {

// What one process dumped of one model, from when dumping was switched on.
struct Recording {
  std::string start;    // orders the recordings of a lane; those with the same one are of one job
  std::string process;  // its directory or its pack, if it has one of its own
  std::string job;      // equal for the ranks and devices of one model
  std::vector<Directory*> directories = {};
  std::vector<const Remark*> remarks = {};
  std::uint64_t first_step = UINT64_MAX, last_step = 0;
  Period period = {};
  const Recording* replacement = nullptr;
  bool is_old = false;

  void add_step(std::uint64_t step) { first_step = std::min(first_step, step), last_step = std::max(last_step, step); }
  // As when dumping is switched off and on again.
  [[nodiscard]] bool goes_on_from(const Recording& earlier) const {
    return first_step <= last_step && earlier.first_step <= earlier.last_step && first_step > earlier.last_step;
  }
  // Dumps of the very same microsecond are copies.
  [[nodiscard]] bool ran_beside(const Recording& other) const {
    return period.first_us != other.period.first_us && period.first_us <= other.period.last_us &&
           other.period.first_us <= period.last_us;
  }
};

// The recordings of one model on one device under one prefix, by start and process.
using Lane = std::map<std::pair<std::string, std::string>, Recording>;

std::string_view parent_of(std::string_view directory) { return directory.substr(0, directory.rfind('/') + 1); }

bool is_numbered(std::string_view word, std::string_view stem) {
  return consume_prefix(word, stem) && !word.empty() && word[0] >= '0' && word[0] <= '9';
}

// A pack that had to start again has a fourth number in its name.
std::string writer_of(const FilePath& pack) {
  auto fields = split(std::string_view(*pack).substr(0, pack->rfind('.')).substr(pack->rfind('/') + 1), '-');
  fields.resize(std::min<std::size_t>(fields.size(), 3));
  return fmt::format("{}", fmt::join(fields, "-"));
}

class Chooser {
 public:
  Chooser(const std::filesystem::path& root, std::vector<Directory>& directories, std::vector<Remark>& remarks)
      : root_(root), directories_(directories), remarks_(remarks) {}

  std::vector<std::string> choose() {
    cut_nano_models();
    for (Directory& directory : directories_) add(directory);
    for (const Remark& remark : remarks_) add(remark);
    if (std::ranges::any_of(lanes_, [](const auto& lane) { return lane.second.size() > 1; })) {
      for (auto& [name, lane] : lanes_) find_replacements(lane);
      leave_out_old_jobs();
      for (auto& [name, lane] : lanes_) number_processes(lane);
    }
    erase_old();
    return sentences_;
  }

 private:
  [[nodiscard]] bool is_nano_step(std::string_view path) const {
    const Place place = parse_place(root_, path, /*may_be_nano=*/true);
    return place.step && !place.device && !parse_place(root_, path, /*may_be_nano=*/false).step;
  }

  // The remarks of a model lie in its directory, or in a step.
  static bool is_in_model(const Remark& remark, std::string_view model) {
    return remark.time_us != 0 &&
           (remark.directory.empty() ? model.empty() : (remark.directory + '/').starts_with(model));
  }

  void cut_nano_models() {
    std::map<std::string, std::vector<Directory*>> models;
    for (Directory& directory : directories_) {
      if (is_nano_step(directory.path)) models[std::string(parent_of(directory.path))].push_back(&directory);
    }
    for (const auto& [model, steps] : models) {
      const Restart restart = find_restart(steps);
      const std::string where = model.empty() ? "" : " in " + model;
      if (restart.kind == Restart::Kind::by_pack) packed_models_.insert(model);
      if (restart.kind == Restart::Kind::mixed)
        sentences_.push_back(
            fmt::format("holds more than one run{}, written at the same time; they are taken as one", where));
      if (restart.kind != Restart::Kind::by_time) continue;
      sentences_.push_back(fmt::format("holds more than one run{}; only the newest is read", where));
      cuts_[model] = restart.time_us;
    }
    if (!packed_models_.empty()) split_by_pack();
  }

  // Each writer gets its own copy of a step.
  void split_by_pack() {
    std::vector<Directory> all;
    for (auto next = directories_.begin(); next != directories_.end();) {
      const std::string model(parent_of(next->path));
      if (!packed_models_.contains(model) || !is_nano_step(next->path)) {
        all.push_back(std::move(*next++));
        continue;
      }
      std::map<std::string, std::vector<Directory>> writers;
      for (; next != directories_.end() && parent_of(next->path) == model && is_nano_step(next->path); ++next) {
        for (PackedRecords& records : next->packs) {
          std::vector<Directory>& steps = writers[writer_of(records.pack())];
          if (steps.empty() || steps.back().path != next->path) steps.push_back({next->path});
          steps.back().packs.push_back(std::move(records));
        }
      }
      for (auto& [writer, steps] : writers) std::ranges::move(steps, std::back_inserter(all));
    }
    directories_ = std::move(all);
  }

  Recording& recording_at(std::string_view path, const Place& place) {
    std::string start;
    std::string process;
    for (const std::string_view word : split(path, '/')) {
      if (is_clock_time(word)) start = word;
      if (is_numbered(word, "pid") || is_numbered(word, "proc") || is_numbered(word, "dump_tensor_")) process = word;
    }
    std::string job = place.prefix;
    std::erase_if(job, [](char each) { return each >= '0' && each <= '9'; });
    const std::string lane = fmt::format("{}//{}//{}", place.prefix, place.device.value_or(UINT64_MAX), place.model);
    return lanes_[lane]
        .try_emplace({start, process}, Recording{start, process, job + "//" + place.model})
        .first->second;
  }

  Recording& recording_of_pack(const std::string& model, const FilePath& pack) {
    const std::string writer = writer_of(pack);  // it begins with a time
    return lanes_[model].try_emplace({writer, writer}, Recording{writer, writer, model}).first->second;
  }

  void add(Directory& directory) {
    const auto is_kernels = [](const UnreadFile& file) { return is_kernel_file_name(file.name()); };
    if (directory.packs.empty() && std::ranges::all_of(directory.files, is_kernels)) return;
    const Place place = parse_place(root_, directory.path, /*may_be_nano=*/true);
    const std::string model(parent_of(directory.path));
    Recording& recording = packed_models_.contains(model) && !directory.packs.empty()
                               ? recording_of_pack(model, directory.packs[0].pack())
                               : recording_at(directory.path, place);
    recording.directories.push_back(&directory);
    if (place.step) recording.add_step(*place.step);
  }

  void add(const Remark& remark) {
    if (remark.time_us == 0) return;
    const auto model =
        std::ranges::find_if(packed_models_, [&](const auto& each) { return is_in_model(remark, each); });
    if (model != packed_models_.end() && !remark.pack) return;  // it goes by its time
    Recording& recording = model != packed_models_.end()
                               ? recording_of_pack(*model, remark.pack)
                               : recording_at(remark.directory, parse_place(root_, remark.directory, true));
    recording.remarks.push_back(&remark);
    recording.period.add(remark.time_us);
  }

  static void find_replacements(Lane& lane) {
    for (auto& [key, recording] : lane) {
      for (const Directory* directory : recording.directories) recording.period.add(directory->period());
    }
    // Only a later one that no other goes on from can replace, which keeps this linear if each step has its own time.
    std::vector<const Recording*> later;
    for (auto next = lane.rbegin(); next != lane.rend(); ++next) {  // NOLINT(modernize-loop-convert): clang 14
      Recording& recording = next->second;
      const auto replaces = [&](const Recording* newer) {
        return !recording.start.empty() && newer->start != recording.start && !newer->ran_beside(recording) &&
               !newer->goes_on_from(recording);
      };
      const auto found = std::ranges::find_if(later, replaces);
      recording.is_old = found != later.end();
      if (recording.is_old) {
        recording.replacement = *found;
        continue;
      }
      std::erase_if(later, [&](const Recording* newer) { return newer->goes_on_from(recording); });
      later.push_back(&recording);
    }
  }

  // The older job may have had more ranks. Those are known by having run beside one that is replaced.
  void leave_out_old_jobs() {
    std::map<std::string_view, std::vector<const Recording*>> replaced;  // by job
    for_each_recording([&](const Recording& each) {
      if (each.is_old) replaced[each.job].push_back(&each);
    });
    for_each_recording([&](Recording& each) {
      const auto is_of_its_job = [&](const Recording* old) {
        return each.ran_beside(*old) && each.period.last_us < old->replacement->period.first_us;
      };
      each.is_old = each.is_old || (!each.start.empty() && std::ranges::any_of(replaced[each.job], is_of_its_job));
    });
  }

  void number_processes(Lane& lane) {
    std::vector<Recording*> kept;
    bool has_clash = false;
    for (auto& [key, recording] : lane) {
      if (recording.is_old || recording.directories.empty()) continue;
      has_clash = has_clash || (!kept.empty() && !recording.goes_on_from(*kept.back()));
      kept.push_back(&recording);
    }
    if (!has_clash) return;
    for (std::uint32_t i = 0; i < kept.size(); ++i) {
      for (Directory* directory : kept[i]->directories) directory->process = i + 1;
    }
    if (std::exchange(has_processes_, true)) return;
    sentences_.push_back(fmt::format("holds the same steps from {} processes, which are kept apart: process 1 is {}",
                                     kept.size(), name_of(*kept[0])));
  }

  [[nodiscard]] static std::string name_of(const Recording& recording) {
    return recording.process.empty() ? recording.start : recording.process;
  }

  template <class Visit>
  void for_each_recording(Visit visit) {
    for (auto& [name, lane] : lanes_) {
      for (auto& [key, recording] : lane) visit(recording);
    }
  }

  void erase_old() {
    std::set<const void*> old;
    std::set<std::string> names;
    for_each_recording([&](const Recording& each) {
      if (!each.is_old) return;
      old.insert(each.directories.begin(), each.directories.end());
      old.insert(each.remarks.begin(), each.remarks.end());
      names.insert(name_of(each));
      if (packed_models_.contains(each.job)) cuts_[each.job] = std::max(cuts_[each.job], each.period.last_us + 1);
    });
    if (!names.empty()) {
      sentences_.push_back(fmt::format("holds more than one run; only the newest is read, not {}{}", *names.rbegin(),
                                       names.size() > 1 ? fmt::format(" or {} before it", names.size() - 1) : ""));
    }
    std::erase_if(remarks_, [&](const Remark& remark) {
      const auto is_before = [&](const auto& cut) {
        const bool goes_by_pack = remark.pack && packed_models_.contains(cut.first);
        return !goes_by_pack && is_in_model(remark, cut.first) && remark.time_us < cut.second;
      };
      return old.contains(&remark) || std::ranges::any_of(cuts_, is_before);
    });
    std::erase_if(directories_, [&](const Directory& directory) { return old.contains(&directory); });
  }

  const std::filesystem::path& root_;
  std::vector<Directory>& directories_;
  std::vector<Remark>& remarks_;

  std::map<std::string, Lane> lanes_;
  std::set<std::string> packed_models_;        // the directories of nano models whose recordings are their packs
  std::map<std::string, std::uint64_t> cuts_;  // by nano model: earlier remarks are of older recordings
  std::vector<std::string> sentences_;
  bool has_processes_ = false;
};

}  // namespace

std::vector<std::string> keep_newest_recording(const std::filesystem::path& root, std::vector<Directory>& directories,
                                               std::vector<Remark>& remarks) {
  return Chooser(root, directories, remarks).choose();
}

}  // namespace datadump::store
