#pragma once

#include <memory>
#include <mutex>
#include <set>

#include "runtime/capture/file_system.hpp"
#include "runtime/capture/settings.hpp"
#include "runtime/capture/sink.hpp"
#include "runtime/support/log.hpp"

namespace datadump::capture {

// Passes records on until one might break `max_size` or `min_free`. It then stops for good and logs that once. Each
// model that it refuses a record of gets a note, from which readers know that the run is cut short.
class BudgetSink final : public Sink {
 public:
  BudgetSink(std::unique_ptr<Sink> inner, const Settings& settings, FileSystem& files, Log log)
      : inner_(std::move(inner)), settings_(settings), files_(files), log_(std::move(log)) {}

  bool wants(const Record& record) override;
  void give_up(const Record& record, const Outcome& why) override { inner_->give_up(record, why); }
  Result<std::optional<std::string>> store(Record record) override;
  Outcome flush() override { return inner_->flush(); }
  [[nodiscard]] Usage usage() const override;

 private:
  // What the disk said when it was last asked.
  struct Look {
    std::string directory;
    std::uint64_t time_us = 0;
    std::uint64_t used = 0;  // by this sink, at that time
    std::uint64_t free = 0;
  };

  // All of these expect `mutex_` to be held.
  Result<std::string> limit_broken_by(const Record& record);
  Result<std::uint64_t> free_space(const Record& record, std::uint64_t used, std::uint64_t needed);
  void leave_note(const Record& refused);

  const std::unique_ptr<Sink> inner_;
  const Settings settings_;
  FileSystem& files_;
  const Log log_;

  mutable std::mutex mutex_;
  std::optional<Look> look_;
  std::string why_stopped_;  // empty until then
  std::set<std::string> noted_directories_;
  std::uint64_t notes_ = 0;
};

}  // namespace datadump::capture
