#include "plugin/context_strings.hpp"

#include "plugin/attempt.hpp"
#include "runtime/worker/thread_context.hpp"

namespace datadump::plugin {
namespace {

using worker::StringTable;

StringTable& table_of(TableType type, std::uint32_t thread_index = this_thread_index()) {
  if (!type) return worker::this_thread_context().strings;
  const auto wanted = static_cast<abi::ContextType>(*type);
  return worker::indexed_strings(is_known(wanted) ? wanted : abi::ContextType::standard, thread_index);
}

}  // namespace

std::uint32_t this_thread_index() { return worker::this_thread_context().index; }

bool set_op_name(std::string_view name) noexcept {
  return attempt([&] {
    worker::set_op_name(this_thread_index(), std::string(name));
    return true;
  });
}

bool get_op_name(std::uint32_t thread_index, const TakeText& take) noexcept {
  return attempt([&] {
    take(worker::op_name(thread_index).value_or("null"));
    return true;
  });
}

bool set_string(TableType type, std::string_view key, std::string_view value) noexcept {
  return attempt([&] {
    if (!key.empty()) table_of(type)[std::string(key)] = value;
    return !key.empty();
  });
}

bool get_string(TableType type, std::string_view key, const TakeText& take) noexcept {
  return attempt([&] {
    const StringTable& table = table_of(type);
    const auto found = table.find(std::string(key));
    if (found != table.end()) take(found->second);
    return found != table.end();
  });
}

bool remove_string(TableType type, std::string_view key) noexcept {
  return attempt([&] { return table_of(type).erase(std::string(key)) > 0; });
}

const void* native_table(aicpu::CtxType type, std::uint32_t thread_index) noexcept {
  const StringTable* table = nullptr;
  attempt([&] { return (table = &table_of(type, thread_index)) != nullptr; });
  return table;
}

void visit_table(const void* table, const TakeEntry& take) {
  for (const auto& [key, value] : *static_cast<const StringTable*>(table)) take(key, value);
}

}  // namespace datadump::plugin
