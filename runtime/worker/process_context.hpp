// What AICPU kernels share across the process. The plugin exports it under the names that kernels use.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "schema/plugin_abi.hpp"

namespace datadump::worker {

// Functions that wait for an event and a sub-event.
class EventCallbacks {
 public:
  using Key = std::pair<std::uint32_t, std::uint32_t>;

  // False if the key is taken. With `once`, the first call removes it.
  bool add(Key key, std::function<void(void*)> function, bool once);
  // False if there is none. The function runs without a lock, so it may add and remove.
  bool call(Key key, void* parameter);
  void remove(Key key);

 private:
  struct Callback {
    std::function<void(void*)> function;
    bool once;
  };
  std::mutex mutex_;
  std::map<Key, std::shared_ptr<const Callback>> callbacks_;
};

// The image-processing channel that a stream has of each type, with its buffer.
class DvppChannels {
 public:
  using Key = std::pair<std::uint32_t, abi::DvppChannelType>;
  struct Channel {
    std::int32_t id;
    std::uint8_t* buffer = nullptr;
    std::uint64_t size = 0;
  };

  // Each returns the channel that the key has, or had. The first one stays, and an unknown type has none.
  std::optional<Channel> add(Key key, std::int32_t id);
  std::optional<Channel> find(Key key);
  std::optional<Channel> remove(Key key);
  // Does nothing if the key has no channel.
  void set_buffer(Key key, std::uint8_t* buffer, std::uint64_t size);

 private:
  std::mutex mutex_;
  std::map<Key, Channel> channels_;
};

// Safe to use from any thread.
class ProcessContext {
 public:
  std::atomic<abi::RunMode> run_mode = abi::RunMode::thread;
  std::atomic<std::uint32_t> unique_vf_id = 0;
  std::atomic<bool> is_custom_scheduler = false;
  EventCallbacks callbacks;
  DvppChannels dvpp_channels;

  void set_dfx_address(std::uint64_t address);
  std::optional<std::uint64_t> dfx_address();

  // The first of `count` new ids, and the one after the last. They start again where they would wrap.
  std::pair<std::uint32_t, std::uint32_t> take_sqe_ids(std::uint32_t count);

 private:
  std::mutex mutex_;
  std::optional<std::uint64_t> dfx_address_;
  std::uint32_t next_sqe_id_ = abi::kFirstSqeId;
};

// Never destroyed: a kernel may still be running while the process exits.
ProcessContext& process_context();

}  // namespace datadump::worker
