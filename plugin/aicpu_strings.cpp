// The functions of the thread context that take a std::string. This file is compiled once for each ABI of that class,
// which gives the C++ functions two sets of symbols. The C functions can have only one: DATADUMP_ABI_OF_C_NAMES.
#include <map>
#include <mutex>
#include <new>
#include <string>

#include "plugin/attempt.hpp"
#include "plugin/context_strings.hpp"
#include "schema/plugin_abi.h"

namespace {

namespace plugin = datadump::plugin;
using Status = RuntimeThreadAicpuContextStatus;
using Table = std::map<std::string, std::string>;

constexpr bool kIsOldAbi = _GLIBCXX_USE_CXX11_ABI == 0;
constexpr bool kIsNativeAbi = _GLIBCXX_USE_CXX11_ABI == DATADUMP_NATIVE_ABI;

Status status_of(bool succeeded) {
  return succeeded ? RUNTIME_THREAD_AICPU_CONTEXT_STATUS_OK : RUNTIME_THREAD_AICPU_CONTEXT_STATUS_FAILED;
}

// In the old ABI every empty string points at one static object, which is known by its address and never freed. The
// portable plugin has a libstdc++ of its own, with a second such object, and each side would free the other's. So the
// caller never gets ours, and we never let go of the caller's.
void assign(std::string& target, std::string_view text) {
  if (!kIsOldAbi) {
    target = text;
    return;
  }
  std::string fresh;
  fresh.reserve(text.size() + 1);
  fresh.append(text);
  target.swap(fresh);
  if (fresh.capacity() == 0) new (&fresh) std::string;
}

plugin::TakeText into(std::string& target) {
  return [&target](std::string_view text) { assign(target, text); };
}

// A caller of the other ABI cannot read the library's tables. It gets a copy, whose address stays the same.
class Copies {
 public:
  // Brings it up to date. Entries that have not changed stay untouched, since another thread may be reading them.
  const Table& of(const void* native) {
    Table current;
    plugin::visit_table(
        native, [&](std::string_view key, std::string_view value) { assign(current[std::string(key)], value); });
    const std::lock_guard lock(mutex_);
    Table& copy = copies_[native];
    std::erase_if(copy, [&](const auto& entry) { return !current.contains(entry.first); });
    for (auto& [key, value] : current) {
      const auto [entry, is_new] = copy.try_emplace(key);
      if (is_new || entry->second != value) entry->second.swap(value);
    }
    return copy;
  }

  [[nodiscard]] bool has(const void* native) {
    const std::lock_guard lock(mutex_);
    return copies_.contains(native);
  }

 private:
  std::mutex mutex_;
  std::map<const void*, Table> copies_;
};

// Never destroyed: a kernel may still be running while the process exits.
Copies& copies() {
  static auto* const all = new Copies;
  return *all;
}

// Keeps a reference that the caller already has true.
[[maybe_unused]] bool publish(aicpu::CtxType type) {
  return kIsNativeAbi || plugin::attempt([&] {
           const void* native = plugin::native_table(type, plugin::this_thread_index());
           if (copies().has(native)) copies().of(native);
           return true;
         });
}

}  // namespace

#pragma GCC visibility push(default)

namespace aicpu {

Status SetOpname(const std::string& name) { return status_of(plugin::set_op_name(name)); }
Status GetOpname(std::uint32_t thread_index, std::string& name) {
  return status_of(plugin::get_op_name(thread_index, into(name)));
}

Status SetThreadLocalCtx(const std::string& key, const std::string& value) {
  return status_of(plugin::set_string({}, key, value));
}
Status GetThreadLocalCtx(const std::string& key, std::string& value) {
  return status_of(plugin::get_string({}, key, into(value)));
}
Status RemoveThreadLocalCtx(const std::string& key) { return status_of(plugin::remove_string({}, key)); }

const Table& GetAllThreadCtxInfo(CtxType type, std::uint32_t thread_index) {
  static const Table kNone;
  const Table* table = &kNone;
  if (const void* native = plugin::native_table(type, thread_index)) {
    plugin::attempt(
        [&] { return (table = kIsNativeAbi ? static_cast<const Table*>(native) : &copies().of(native)) != nullptr; });
  }
  return *table;
}

#if _GLIBCXX_USE_CXX11_ABI == DATADUMP_ABI_OF_C_NAMES
extern "C" {

Status SetThreadCtxInfo(CtxType type, const std::string& key, const std::string& value) {
  return status_of(plugin::set_string(type, key, value) && publish(type));
}
Status GetThreadCtxInfo(CtxType type, const std::string& key, std::string& value) {
  return status_of(plugin::get_string(type, key, into(value)));
}
Status RemoveThreadCtxInfo(CtxType type, const std::string& key) {
  return status_of(plugin::remove_string(type, key) && publish(type));
}

}  // extern "C"
#endif

}  // namespace aicpu

#pragma GCC visibility pop
