// The strings of the thread context, between code that was built with different ABIs of std::string. Nothing here
// depends on that ABI. Each call returns whether it succeeded.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#pragma GCC visibility push(default)
namespace aicpu {
enum CtxType : std::int32_t {};  // its name is part of the symbols
}
#pragma GCC visibility pop

namespace datadump::plugin {

// These may throw.
using TakeText = std::function<void(std::string_view)>;
using TakeEntry = std::function<void(std::string_view key, std::string_view value)>;

std::uint32_t this_thread_index();
bool set_op_name(std::string_view name) noexcept;
bool get_op_name(std::uint32_t thread_index, const TakeText& take) noexcept;

// With a type, of the calling thread's table of that type. Without one, of its private table.
using TableType = std::optional<aicpu::CtxType>;
bool set_string(TableType type, std::string_view key, std::string_view value) noexcept;
bool get_string(TableType type, std::string_view key, const TakeText& take) noexcept;
bool remove_string(TableType type, std::string_view key) noexcept;

// A std::map of strings of the library's own ABI, which lives as long as the process. Null if memory ran out.
const void* native_table(aicpu::CtxType type, std::uint32_t thread_index) noexcept;
void visit_table(const void* table, const TakeEntry& take);

}  // namespace datadump::plugin
