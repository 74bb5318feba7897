#pragma once

#include <list>
#include <mutex>
#include <set>

#include "runtime/capture/pack_file.hpp"
#include "runtime/capture/placer.hpp"
#include "runtime/capture/sink.hpp"

namespace datadump::capture {

// Appends each record to a pack in its model's directory. No other sink writes to the same pack, so any number of
// processes may share a directory. A record is in the kernel's hands when store() returns.
class PackSink final : public Sink {
 public:
  // `time_us` is for the names of its packs.
  PackSink(FileSystem& files, std::uint64_t time_us);

  void give_up(const Record& record, const Outcome& why) override;
  Result<std::optional<std::string>> store(Record record) override;
  Outcome flush() override;
  [[nodiscard]] Usage usage() const override;

 private:
  // All of these expect `mutex_` to be held.
  Result<std::optional<std::string>> store_in_pack(Record& record);
  Outcome close(PackFile& file);
  Result<PackFile*> pack_for(const Record& record);
  Outcome append(Record& record, const std::vector<bool>& is_weight, PackFile& file, bool& has_changed);

  FileSystem& files_;
  const std::string stem_;

  mutable std::mutex mutex_;
  std::list<PackFile> packs_;  // most recently used first
  std::set<std::string> directories_with_loss_;
  std::optional<std::uint64_t> last_step_;
  Placer placer_;
  Buffer staging_;
  Usage usage_;  // without what `packs_` have written
};

}  // namespace datadump::capture
