// A page is passed around, so it says less about its author's machine and code than the terminal does.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace datadump::analysis {

// Cuts each of `roots` that is absolute, wherever it begins a path in the JSON, to what tells it from the others.
std::string with_short_roots(std::string json, std::span<const std::filesystem::path> roots);

// Cuts each word that is an absolute path on this machine to its last name. It leaves what begins with one of `roots`.
std::string without_other_paths(std::string_view message, std::span<const std::filesystem::path> roots);

// A Dump's "file:line: code", without the file's directories and the comment.
std::string shareable_source(std::string_view source);

}  // namespace datadump::analysis
