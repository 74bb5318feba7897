// The files that hold all tensors of one run of an operator: nano, classic and version 1.
#include <algorithm>

#include "runtime/store/import/heads.hpp"
#include "runtime/store/import/importer.hpp"
#include "runtime/store/import/joining.hpp"
#include "runtime/store/names.hpp"
#include "runtime/support/refuse.hpp"

namespace datadump::store {
namespace {

Dump dump_named_after(const Candidate& file) {
  return {.name = std::string(file.name), .op_name = std::string(file.name)};
}

Claim read_cann_file(const Candidate& file) {
  auto dump = parse_dump_name(file.name);
  const bool named_like_one = dump.has_value();
  if (!dump) dump = dump_named_after(file);
  dump->set_problem(open_and_read_head(file.path, *dump));
  // A file that has lost its name is known by its head. Version 1 has too little of one to go by.
  const bool has_head = dump->kind == FileKind::nano || (dump->kind == FileKind::classic && !dump->tensors.empty());
  return named_like_one || has_head ? claim_one(std::move(*dump)) : std::nullopt;
}

// Such as "a zip archive"; empty for any other file.
std::string_view kind_of_archive(const std::string& path) {
  using namespace std::string_view_literals;
  constexpr std::size_t kTarMagicAt = 257;
  constexpr std::pair<std::string_view, std::string_view> kStarts[] = {{"PK\3\4", "a zip archive"},
                                                                       {"\x1F\x8B", "compressed with gzip"},
                                                                       {"BZh", "compressed with bzip2"},
                                                                       {"\xFD"
                                                                        "7zXZ",
                                                                        "compressed with xz"},
                                                                       {"\x28\xB5\x2F\xFD", "compressed with zstd"},
                                                                       {"7z\xBC\xAF", "a 7z archive"},
                                                                       {"Rar!", "a RAR archive"}};
  auto file = InputFile::open(path.c_str());
  const std::string start =
      file ? file->read_text(std::min<std::uint64_t>(file->size(), 2 * kTarMagicAt)).value_or("") : "";
  const auto* known = std::ranges::find_if(kStarts, [&](const auto& each) { return start.starts_with(each.first); });
  if (known != std::end(kStarts)) return known->second;
  return start.find("ustar", kTarMagicAt) == kTarMagicAt ? "a tar archive"sv : ""sv;
}

// A file that the user named and no importer knows may be of version 1. If not, the user is told why.
Claim read_unknown_file(const Candidate& file) {
  if (!file.must_be_dump) return std::nullopt;
  Dump dump = dump_named_after(file);
  if (const Outcome read = open_and_read_head(file.path, dump); !read) {
    if (const std::string_view archive = kind_of_archive(*file.path); !archive.empty()) {
      dump.set_problem(refuse(ProblemKind::unsupported, "it is {}; unpack it, and name the directory", archive));
      return claim_one(std::move(dump));
    }
    dump.set_problem(read.in("it is not named like a dump, and cannot be read as one"));
    // Nothing says that it ever was a dump.
    if (read.kind() == ProblemKind::damaged) dump.problem_kind = ProblemKind::unsupported;
  }
  return claim_one(std::move(dump));
}

// This serves their statistics files too, which are split in the same way.
void merge_cann_parts(std::vector<Dump>& dumps, std::vector<std::string>& notes) {
  join_statistics_and_tensors(dumps);
  join_sides(dumps);
  join_slices(dumps, notes);
  for (Dump& dump : dumps) {
    if (auto call = Call::from(dump.attributes)) dump.set_call(std::move(*call));
  }
}

}  // namespace

const Importer kCannImporter{read_cann_file, merge_cann_parts};
const Importer kLastResortImporter{read_unknown_file};

}  // namespace datadump::store
