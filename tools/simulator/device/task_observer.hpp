#pragma once

#include <cstdint>

namespace datadump::softdev {

// Is told of each task by the thread of its stream. A task includes its dump, and finishes even if it fails.
class TaskObserver {
 public:
  virtual ~TaskObserver() = default;

  virtual void started(std::uint16_t stream_id, std::uint16_t task_id) = 0;
  virtual void finished(std::uint16_t stream_id, std::uint16_t task_id) = 0;
};

}  // namespace datadump::softdev
