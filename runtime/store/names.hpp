// What the names of files and directories say.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "runtime/store/dump.hpp"

namespace datadump::store {

// For any of the patterns of a dump file's name, without a suffix: a Dump with what the name tells.
std::optional<Dump> parse_dump_name(std::string_view name);

// For the name of a file that holds one tensor, without its suffix: a Dump whose only Tensor has its slot. Any name
// will do; at worst it is the operator's, and the tensor is output 0.
Dump parse_tensor_name(std::string_view name);

// YYYYMMDDhhmmss
bool is_clock_time(std::string_view word);

inline constexpr std::string_view kMsprobeTensorDirectory = "dump_tensor_data";

// rank3, or proc1234 and pid1234 for a process without a rank.
bool is_msprobes_rank_directory(std::string_view name);
// Some versions give it a shorter name for an ACL graph.
bool is_msprobes_tensor_directory(std::string_view name);

// `root` is absolute, since a user may name a directory at any depth; `directory` is relative to it. Nano files go
// under <model id>/<model name>, and all others under <model name>/<model id>.
Place parse_place(const std::filesystem::path& root, std::string_view directory, bool may_be_nano);

}  // namespace datadump::store
