// The host's consumer: it gives kernels their rings, and drains them while the kernels run.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

#include "runtime/kernel/kernel_library.hpp"
#include "runtime/kernel/ring/ring_reader.hpp"
#include "runtime/kernel/ring/saver.hpp"
#include "runtime/support/log.hpp"

namespace datadump::ring {

class Host final : public kernel::Cores, private Sink {
 public:
  struct Options {
    std::function<void(std::string_view text)> print;  // called by one thread at a time
    Log log = log_to_stderr;
    std::filesystem::path dump_path = {};
    Kinds save = {};                               // printing is not filtered
    std::uint32_t block_size = kDefaultBlockSize;  // of each core; clamped to the limits, and rounded up to 8
  };

  explicit Host(Options options);
  ~Host() override;  // no call may be running

  // Waits for the block's core, which runs one block at a time. When it returns, all is printed and saved.
  // Safe to call from any thread.
  std::uint32_t call(kernel::Function& function, kernel::Launch launch) override;

  // Warns of dropped records. Fails if a ring was damaged or a file could not be written. No call may be running.
  Outcome finish();

  // Empty while nothing is saved.
  [[nodiscard]] const std::filesystem::path& directory() const { return saver_.directory(); }

 private:
  struct Ring {
    Ring(std::uint32_t size, CoreKind kind, std::uint32_t core);

    Buffer block;
    RingReader reader;
    bool busy = false;
    std::uint64_t dropped = 0;
  };

  Ring& occupy(std::uint32_t core);
  void vacate(Ring& ring);
  void poll();
  // These expect the lock to be held.
  bool drain(Ring& ring);
  void take(const Source& source, const Record& record) override;
  void damaged(const Source& source, std::uint64_t offset, std::string_view reason) override;

  const Options options_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::uint32_t, Ring> cores_;  // each is made when it first runs a block
  Ring threads_;
  Ring* draining_ = nullptr;
  int running_ = 0;
  bool stopping_ = false;
  std::string text_;
  Saver saver_;
  Outcome damage_;
  std::thread poller_;  // last, so that it starts when the rest is ready
};

}  // namespace datadump::ring
