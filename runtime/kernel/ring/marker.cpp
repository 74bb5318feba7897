#include "runtime/kernel/ring/marker.hpp"

#include <elf.h>

#include <cstring>
#include <optional>

#include "runtime/kernel/ring/records.hpp"
#include "runtime/support/mapped_file.hpp"

namespace datadump::ring {
namespace {

// Empty unless it lies within the file.
Bytes elf_range(Bytes elf, std::uint64_t offset, std::uint64_t size) {
  return offset <= elf.size() && size <= elf.size() - offset ? elf.subspan(offset, size) : Bytes();
}

// All zeros unless it lies within `table`.
template <class Entry>
Entry elf_entry(Bytes table, std::uint64_t index) {
  Entry entry{};
  const Bytes bytes = elf_range(table, index * sizeof(Entry), sizeof(Entry));
  if (!bytes.empty()) std::memcpy(&entry, bytes.data(), sizeof(Entry));
  return entry;
}

// The section has a marker from each source file that made one, among other entries.
bool holds_marker(Bytes section) {
  for (std::size_t at = 0; at < section.size(); at += sizeof(std::uint32_t)) {
    if (read_front<Marker>(section.subspan(at))) return true;
  }
  return false;
}

}  // namespace

bool is_marked(Bytes elf) {
  const auto file = elf_entry<Elf64_Ehdr>(elf, 0);
  if (std::memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 || file.e_ident[EI_CLASS] != ELFCLASS64) return false;
  const Bytes table = elf_range(elf, file.e_shoff, file.e_shnum * sizeof(Elf64_Shdr));
  const auto contents = [&](const Elf64_Shdr& section) { return elf_range(elf, section.sh_offset, section.sh_size); };
  const Bytes names = contents(elf_entry<Elf64_Shdr>(table, file.e_shstrndx));
  const std::string_view wanted(kMetaSection, std::strlen(kMetaSection) + 1);
  for (std::size_t index = 0; index < file.e_shnum; ++index) {
    const auto section = elf_entry<Elf64_Shdr>(table, index);
    if (text_of(elf_range(names, section.sh_name, wanted.size())) == wanted) return holds_marker(contents(section));
  }
  return false;
}

bool is_marked(const std::filesystem::path& library) {
  const auto file = MappedFile::open(library);
  return file && is_marked(file->bytes());
}

}  // namespace datadump::ring
