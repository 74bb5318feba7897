#include "runtime/store/unfinished.hpp"

#include <tuple>

#include "runtime/format/mark.hpp"
#include "runtime/support/hash.hpp"
#include "runtime/support/output_file.hpp"

namespace datadump::store {

Result<Unfinished> Unfinished::begin(const std::set<std::filesystem::path>& directories, std::string_view command,
                                     std::string_view identity) {
  const std::string name = MarkName{0, fmt::format("{}-{:x}", command, hash_128(bytes_of(identity)).low)}.text();
  const std::string text = fmt::format("`datadump {}` stopped halfway, or could not copy all of its source\n", command);
  Unfinished unfinished;
  for (const std::filesystem::path& directory : directories) {
    const std::filesystem::path& path = unfinished.marks_.emplace_back(directory / name);
    if (std::error_code absent; std::filesystem::exists(path, absent)) continue;
    const Outcome made = make_directories(directory);
    auto mark = made ? OutputFile::create_in_place(path) : made;
    if (!mark) {
      unfinished.withdraw();
      return made ? mark.error().in("cannot write into " + directory.native()) : made;
    }
    unfinished.new_marks_.push_back(path);
    std::ignore = mark->write(text);  // it serves without
  }
  return unfinished;
}

void Unfinished::remove(const std::vector<std::filesystem::path>& marks) {
  std::error_code ignored;
  for (const std::filesystem::path& mark : marks) std::filesystem::remove(mark, ignored);
}

}  // namespace datadump::store
