#include "runtime/worker/thread_context.hpp"

#include <atomic>
#include <mutex>
#include <utility>

namespace datadump::worker {
namespace {

struct Indexed {
  std::mutex mutex;
  std::map<std::uint32_t, std::string> op_names;
  std::map<std::pair<abi::ContextType, std::uint32_t>, StringTable> strings;
};

// Never destroyed: a kernel may still be running while the process exits.
Indexed& indexed() {
  static auto* const tables = new Indexed;
  return *tables;
}

ThreadContext new_context() {
  static std::atomic<std::uint32_t> next_index = 0;
  ThreadContext context;
  context.index = next_index++;
  return context;
}

}  // namespace

ThreadContext& this_thread_context() {
  thread_local ThreadContext context = new_context();
  return context;
}

void set_op_name(std::uint32_t thread_index, std::string name) {
  const std::lock_guard lock(indexed().mutex);
  indexed().op_names[thread_index] = std::move(name);
}

std::optional<std::string> op_name(std::uint32_t thread_index) {
  const std::lock_guard lock(indexed().mutex);
  const auto found = indexed().op_names.find(thread_index);
  return found == indexed().op_names.end() ? std::nullopt : std::optional(found->second);
}

StringTable& indexed_strings(abi::ContextType type, std::uint32_t thread_index) {
  const std::lock_guard lock(indexed().mutex);
  return indexed().strings[{type, thread_index}];
}

}  // namespace datadump::worker
