// What a running AICPU kernel can ask about itself. The plugin exports it under the names that kernels use.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "schema/plugin_abi.hpp"

namespace datadump::worker {

using StringTable = std::map<std::string, std::string>;

struct ThreadContext {
  abi::AicpuContext device;
  std::uint64_t task_id = 0;
  std::uint32_t stream_id = 0;
  abi::BlockInfo block;
  std::optional<std::uint64_t> dfx_address;  // not used: ProcessContext has the one that kernels see
  StringTable strings;
  // Names this thread in the tables below. Threads are numbered as they first ask, unless they choose.
  std::uint32_t index = 0;
};

ThreadContext& this_thread_context();

// Values that other threads can look up by a thread's index. Safe to use from any thread.
void set_op_name(std::uint32_t thread_index, std::string name);
std::optional<std::string> op_name(std::uint32_t thread_index);

// The table lives as long as the process. Its users must not change it while another reads it.
StringTable& indexed_strings(abi::ContextType type, std::uint32_t thread_index);

}  // namespace datadump::worker
