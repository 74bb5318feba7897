#include "runtime/store/import/zip_archive.hpp"

#include <minizip/unzip.h>

#include <algorithm>
#include <memory>

#include "runtime/store/import/importer.hpp"
#include "runtime/support/input_file.hpp"
#include "runtime/support/refuse.hpp"

namespace datadump::store {
namespace {

constexpr std::uint64_t kBestDeflateRatio = 1032;
constexpr std::uint64_t kInflatedAtOnce = std::uint64_t{1} << 30;

struct CloseZip {
  void operator()(void* archive) const { ::unzClose(archive); }
};
using OpenZip = std::unique_ptr<void, CloseZip>;

Outcome damaged_zip() { return refuse(ProblemKind::damaged, "the zip archive is damaged or cut short"); }

Result<ZipMember> current_member(void* archive, std::uint64_t file_size) {
  unz_file_info64 info{};
  unz64_file_pos position{};
  if (::unzGetCurrentFileInfo64(archive, &info, nullptr, 0, nullptr, 0, nullptr, 0) != UNZ_OK) return damaged_zip();
  std::string name(info.size_filename, '\0');
  ::unzGetCurrentFileInfo64(archive, nullptr, name.data(), name.size(), nullptr, 0, nullptr, 0);
  if ((info.flag & 1) != 0 || (info.compression_method != 0 && info.compression_method != Z_DEFLATED))
    return refuse(ProblemKind::unsupported, "{} is encrypted, or compressed with other than deflate", name);
  if (::unzGetFilePos64(archive, &position) != UNZ_OK || ::unzOpenCurrentFile2(archive, nullptr, nullptr, 1) != UNZ_OK)
    return damaged_zip();
  const ZipMember member{std::move(name),
                         info.uncompressed_size,
                         info.compression_method == 0,
                         ::unzGetCurrentFileZStreamPos64(archive),
                         position.pos_in_zip_directory,
                         position.num_of_file,
                         static_cast<std::uint32_t>(info.crc)};
  ::unzCloseCurrentFile(archive);
  const std::uint64_t least_size = member.is_stored ? member.size : member.size / kBestDeflateRatio;
  if (member.offset > file_size || least_size > file_size - member.offset) return damaged_zip();
  return member;
}

}  // namespace

bool starts_like_zip(Bytes start) {
  return text_of(start).starts_with("PK\3\4") || text_of(start).starts_with("PK\5\6");
}

Result<std::vector<ZipMember>> list_zip(const std::string& path) {
  const auto file = InputFile::open(path.c_str());
  if (!file) return file.error();
  const OpenZip archive(::unzOpen64(path.c_str()));
  unz_global_info64 all{};
  if (!archive || ::unzGetGlobalInfo64(archive.get(), &all) != UNZ_OK) return damaged_zip();
  if (all.number_entry > kMaxZipMembers)
    return refuse(ProblemKind::too_large, "it has {} members; the limit is {}", all.number_entry, kMaxZipMembers);

  std::vector<ZipMember> members;
  while (members.size() < all.number_entry) {
    if (!members.empty() && ::unzGoToNextFile(archive.get()) != UNZ_OK) return damaged_zip();
    auto member = current_member(archive.get(), file->size());
    if (!member) return member.error();
    members.push_back(std::move(*member));
  }
  return members;
}

Result<Buffer> read_zip_member(const std::string& path, const ZipMember& member, std::uint64_t most) {
  const std::uint64_t size = std::min(member.size, most);
  if (size > kMaxInflatedSize)
    return refuse(ProblemKind::too_large, "{} inflates to {} bytes; the limit is {}", member.name, size,
                  kMaxInflatedSize);
  const OpenZip archive(::unzOpen64(path.c_str()));
  const unz64_file_pos position{member.entry_offset, member.number};
  if (!archive || ::unzGoToFilePos64(archive.get(), &position) != UNZ_OK ||
      ::unzOpenCurrentFile(archive.get()) != UNZ_OK)
    return damaged_zip();
  auto bytes = unless_out_of_memory([&]() -> Result<Buffer> { return Buffer(size); });
  if (!bytes) return bytes.error().in(fmt::format("{} inflates to {} bytes", member.name, size));
  for (std::uint64_t done = 0; done < size;) {
    const int got = ::unzReadCurrentFile(archive.get(), &(*bytes)[done],
                                         static_cast<unsigned>(std::min(size - done, kInflatedAtOnce)));
    if (got <= 0) return (got == Z_MEM_ERROR ? out_of_memory() : damaged_zip()).in(member.name);
    done += got;
  }
  const int closed = ::unzCloseCurrentFile(archive.get());
  if (closed != UNZ_OK) return closed == UNZ_CRCERROR ? wrong_crc(member.name) : damaged_zip().in(member.name);
  return bytes;
}

Storage storage_of_member(const FilePath& path, const ZipMember& member) {
  Storage storage{.offset = member.is_stored ? member.offset : 0};
  if (!member.is_stored) {
    storage.inflate = std::make_shared<const Storage::Inflate>([=] { return read_zip_member(*path, member); });
  } else if (member.crc) {
    storage.checksums = {std::make_shared<const Checksum>(std::make_shared<const SharedFile>(path), member.offset,
                                                          member.size, MemberCrc{*member.crc, member.name})};
  }
  return storage;
}

}  // namespace datadump::store
