#include "runtime/analysis/report/discretion.hpp"

#include <algorithm>
#include <vector>

#include <fmt/ranges.h>

#include "runtime/support/json_writer.hpp"
#include "runtime/support/text.hpp"

namespace datadump::analysis {
namespace {

namespace fs = std::filesystem;

std::string_view without_last_slashes(const fs::path& path) {
  return std::string_view(path.native()).substr(0, path.native().find_last_not_of('/') + 1);
}

std::string in_json(std::string_view text) {
  JsonWriter json;
  const std::string quoted = json.value(text).take();
  return quoted.substr(1, quoted.size() - 2);
}

// Its last name; or its last two, if another root ends alike.
std::string short_name(const fs::path& root, std::span<const fs::path> roots) {
  const fs::path own(without_last_slashes(root));
  const bool has_namesake = std::ranges::any_of(roots, [&](const fs::path& each) {
    const fs::path other(without_last_slashes(each));
    return other != own && other.filename() == own.filename();
  });
  return has_namesake ? own.parent_path().filename() / own.filename() : own.filename();
}

}  // namespace

std::string with_short_roots(std::string json, std::span<const fs::path> roots) {
  std::vector<fs::path> longest_first(roots.begin(), roots.end());
  std::ranges::sort(longest_first, std::greater(), [](const fs::path& root) { return root.native().size(); });
  for (const fs::path& root : longest_first) {
    const std::string whole = in_json(without_last_slashes(root));
    if (!whole.starts_with('/')) continue;
    const std::string name = in_json(short_name(root, roots));
    std::string cut;
    std::size_t done = 0;
    for (std::size_t at = json.find(whole); at != std::string::npos; at = json.find(whole, at + whole.size())) {
      if (json[at - 1] != '"' && json[at - 1] != ' ') continue;
      cut.append(json, done, at - done).append(name);
      done = at + whole.size();
    }
    json = std::move(cut.append(json, done));
  }
  return json;
}

// An operator may be called /layer/MatMul, so only the file system can tell.
std::string without_other_paths(std::string_view message, std::span<const fs::path> roots) {
  std::vector<std::string_view> words = split(message, ' ');
  for (std::string_view& word : words) {
    const std::string_view rest = message.substr(word.data() - message.data());
    const auto begins_here = [&](const fs::path& root) { return rest.starts_with(without_last_slashes(root)); };
    if (!word.starts_with('/') || std::ranges::any_of(roots, begins_here)) continue;
    const std::size_t name = word.rfind('/');
    if (std::error_code absent; name > 0 && fs::is_directory(word.substr(0, word.find('/', 1)), absent))
      word.remove_prefix(name + 1);
  }
  return fmt::format("{}", fmt::join(words, " "));
}

// A '#' in a string ends the line too: one line cannot tell whether it began inside a string.
std::string shareable_source(std::string_view source) {
  std::size_t end = source.find(':');  // of the file
  const auto has_line_number = [&] {
    return end + 1 < source.size() && source[end + 1] >= '0' && source[end + 1] <= '9';
  };
  while (end != std::string_view::npos && !has_line_number()) end = source.find(':', end + 1);
  const std::string_view file = source.substr(0, end);
  std::string_view code = source.substr(file.size());
  code = code.substr(0, code.find('#'));
  if (!file.ends_with(".py")) code = code.substr(0, std::min(code.find("//"), code.find("/*")));
  return fmt::format("{}{}", file.substr(file.rfind('/') + 1), trimmed(code));
}

}  // namespace datadump::analysis
