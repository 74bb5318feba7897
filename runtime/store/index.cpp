#include "runtime/store/index.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "runtime/format/pack.hpp"
#include "runtime/store/import/importers.hpp"
#include "runtime/store/index_entries.hpp"
#include "runtime/store/remark.hpp"
#include "runtime/store/tensor_reader.hpp"
#include "runtime/support/input_file.hpp"
#include "runtime/support/output_file.hpp"
#include "runtime/support/refuse.hpp"
#include "runtime/support/sources.hpp"

namespace datadump::store {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kIndexName = ".datadump-index";
constexpr std::uint64_t kMaxIndexSize = std::uint64_t{1900} << 20;  // FlatBuffers ends at 2 GiB
constexpr std::int64_t kSecond = 1'000'000'000;

std::uint64_t hash_of(Bytes bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

// In the tree; or, for a tree that cannot be written, in the user's cache under a hash of its path.
std::vector<fs::path> index_paths(const fs::path& root) {
  std::vector<fs::path> paths{root / kIndexName};
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  const fs::path caches = cache != nullptr && *cache == '/' ? fs::path(cache)
                          : home != nullptr                 ? fs::path(home) / ".cache"
                                                            : "";
  std::error_code error;
  const std::string absolute = fs::canonical(root, error);
  if (!caches.empty() && !error)
    paths.push_back(caches / "datadump" / fmt::format("{:016x}.index", hash_of(bytes_of(absolute))));
  return paths;
}

// The time of the last change cannot be set by a program, so it also gives away a file whose other times were put back.
std::optional<fb::Stamp> stamp_of(int directory, const char* path) {
  struct stat status {};
  if (::fstatat(directory, path, &status, 0) != 0) return std::nullopt;
  const auto nanoseconds = [](const timespec& time) {
    return static_cast<std::int64_t>(ddgen::exact(time.tv_sec) * kSecond + time.tv_nsec);
  };
  return fb::Stamp(status.st_size, status.st_ino, nanoseconds(status.st_mtim), nanoseconds(status.st_ctim));
}

// This is most of the time that an indexed scan takes, so each file is looked up from its own directory.
std::vector<std::optional<fb::Stamp>> stamps_of(const Listing& listing) {
  constexpr std::size_t kBatch = 256;
  std::vector<std::optional<fb::Stamp>> stamps(listing.files.size());
  parallel_for((stamps.size() + kBatch - 1) / kBatch, [&](std::size_t batch) {
    Descriptor directory;
    for (std::size_t i = batch * kBatch; i < std::min((batch + 1) * kBatch, stamps.size()); ++i) {
      const std::string& path = *listing.files[i].path;
      const std::size_t name = path.rfind('/') + 1;
      if (!directory || listing.files[i].directory != listing.files[i - 1].directory) {
        directory = Descriptor(::open((path.substr(0, name) + '.').c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
      }
      stamps[i] = stamp_of(directory.get(), &path[name]);
    }
  });
  return stamps;
}

// A file system's clock ticks, and a second write within one tick would leave a stamp as it is. So files are
// read only when the tick of the newest stamp is over.
void wait_for_next_tick(const std::vector<std::optional<fb::Stamp>>& stamps) {
  std::int64_t newest = 0;
  for (const auto& stamp : stamps) newest = std::max(newest, stamp ? stamp->changed_ns() : 0);
  const std::chrono::nanoseconds tick(newest % kSecond == 0 ? 2 * kSecond : kSecond / 50);
  const auto age = std::chrono::system_clock::now().time_since_epoch() - std::chrono::nanoseconds(newest);
  if (age < tick) std::this_thread::sleep_for(std::min<std::chrono::nanoseconds>(tick - age, tick));
}

// Leaves a problem on a tensor that cannot be read.
void add_statistics(std::vector<Dump>& dumps) {
  for (Dump& dump : dumps) {
    for (Tensor& tensor : dump.tensors) {
      if (!tensor.problem.empty()) continue;
      auto statistics = statistics_of(tensor);
      if (statistics) tensor.statistics = *statistics;
      if (!statistics) tensor.problem = statistics.error().reason();
    }
  }
}

// With the file that has it.
std::string first_problem(const std::vector<Dump>& dumps) {
  for (const Dump& dump : dumps) {
    if (!dump.problem.empty()) return problem_text(dump);
    for (const Tensor& tensor : dump.tensors) {
      if (!tensor.problem.empty()) return fmt::format("{}: {}", *tensor.storage.file, tensor.problem);
    }
  }
  return {};
}

Outcome save_index(const fs::path& path, Bytes index) {
  const std::uint64_t hash = hash_of(index);
  auto file = OutputFile::create(path, /*signature=*/"");  // the name is ours
  if (!file) return file.error();
  if (Outcome written = file->write(index); !written) return written;
  if (Outcome written = file->write(std::as_bytes(std::span(&hash, 1))); !written) return written;
  return file->commit();
}

}  // namespace

struct Index::Content {
  std::unique_ptr<std::byte[]> bytes;
  const flatbuffers::Vector<flatbuffers::Offset<fb::File>>* files = nullptr;
  std::once_flag mapped;
  std::unordered_map<std::string_view, std::uint32_t> positions;

  // Files are stored in the order in which they were listed, so in a tree that has not changed `guess` is right.
  std::optional<std::uint32_t> find(std::string_view path, std::size_t guess) {
    const auto path_at = [&](std::uint32_t position) { return text_in(files->Get(position)->path()); };
    if (guess < files->size() && path_at(static_cast<std::uint32_t>(guess)) == path) return guess;
    std::call_once(mapped, [&] {
      positions.reserve(files->size());
      for (std::uint32_t position = 0; position < files->size(); ++position)
        positions.emplace(path_at(position), position);
    });
    const auto found = positions.find(path);
    return found != positions.end() ? std::optional(found->second) : std::nullopt;
  }

  Outcome load(const fs::path& path) {
    const auto file = InputFile::open(path);
    if (!file) return file.error();
    std::uint64_t hash = 0;
    if (file->size() < 2 * sizeof(hash) || file->size() > kMaxIndexSize) return refuse("the index is damaged");
    bytes = std::make_unique_for_overwrite<std::byte[]>(file->size());
    if (Outcome read = file->read_at(0, {bytes.get(), file->size()}); !read) return read;

    const Bytes index(bytes.get(), file->size() - sizeof(hash));
    std::memcpy(&hash, index.data() + index.size(), sizeof(hash));
    constexpr flatbuffers::uoffset_t kMaxDepth = 8;
    flatbuffers::Verifier verifier(reinterpret_cast<const std::uint8_t*>(index.data()), index.size(), kMaxDepth,
                                   /*max_tables=*/static_cast<flatbuffers::uoffset_t>(index.size()));
    if (hash != hash_of(index) || !fb::VerifyRunIndexBuffer(verifier)) return refuse("the index is damaged");
    const fb::RunIndex& run = *fb::GetRunIndex(index.data());
    if (run.version() != kIndexVersion) {
      return refuse("the index has version {}, and this program reads {}", run.version(), kIndexVersion);
    }
    files = run.files();
    return {};
  }
};

Result<std::optional<Index>> Index::open(const fs::path& root) {
  auto content = std::make_shared<Content>();
  std::optional<fs::path> newest;
  std::int64_t newest_time = 0;
  for (const fs::path& path : index_paths(root)) {
    const auto stamp = stamp_of(AT_FDCWD, path.c_str());
    if (!stamp || (newest && stamp->changed_ns() <= newest_time)) continue;
    newest = path;
    newest_time = stamp->changed_ns();
  }
  if (!newest) return std::optional<Index>();
  if (const Outcome loaded = content->load(*newest); !loaded) return loaded.in(newest->native());
  Index index;
  index.content_ = std::move(content);
  return std::optional(std::move(index));
}

std::vector<IndexEntry> Index::current_entries(const Listing& listing) const {
  const std::vector<std::optional<fb::Stamp>> stamps = stamps_of(listing);
  std::vector<IndexEntry> entries(stamps.size());
  std::size_t next = 0;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const auto position = content_->find(listing.relative_path(listing.files[i]), next);
    if (!position) continue;
    next = *position + 1;
    const fb::File* entry = content_->files->Get(*position);
    const bool unchanged = stamps[i] && std::memcmp(&*stamps[i], entry->stamp(), sizeof(fb::Stamp)) == 0;
    if (unchanged && text_in(entry->intended_name()) == listing.files[i].mapped_name) entries[i] = IndexEntry(entry);
  }
  return entries;
}

std::vector<Dump> IndexEntry::dumps(const ListedFile& file) const {
  if (table_->dumps()->size() > 0 && is_unchecked(*table_->dumps()->Get(0)))
    return read_dumps(file, /*must_be_dump=*/false);
  std::vector<Dump> dumps;
  dumps.reserve(table_->dumps()->size());
  for (const fb::Dump* dump : *table_->dumps()) dumps.push_back(from_entry(*dump, file.path, file.name()));
  return dumps;
}

std::optional<IndexEntry::Glance> IndexEntry::glance(CanSkip can_skip) const {
  if (table_->dumps()->size() != 1) return std::nullopt;
  const fb::Dump& dump = *table_->dumps()->Get(0);
  const bool is_part =
      dump.kind() == fb::FileKind::npy || dump.kind() == fb::FileKind::tdump || dump.thread_id().has_value();
  if (is_part || is_unchecked(dump) || text_in(dump.op_type()) == kOverflowOpType) return std::nullopt;
  if (dump.attributes() != nullptr) return std::nullopt;  // it may declare producers, and an input be overwritten
  Glance seen{dump.time_us(), 0, 0};
  for (const fb::Tensor* tensor : *dump.tensors()) {
    if (tensor->role() != fb::Role::input && tensor->role() != fb::Role::output) continue;
    const fb::Statistics* statistics = tensor->statistics();
    if (statistics == nullptr || !statistics->counts_known()) return std::nullopt;
    if (tensor->role() == fb::Role::input && tensor->address() != 0) return std::nullopt;  // it may be overwritten
    if (!can_skip(static_cast<DataType>(tensor->data_type()), from_entry(*statistics))) return std::nullopt;
    ++(tensor->role() == fb::Role::input ? seen.inputs : seen.outputs);
  }
  return seen;
}

bool can_be_indexed(const std::vector<Dump>& dumps_of_file) {
  return !dumps_of_file.empty() && dumps_of_file[0].kind < FileKind::npz && first_problem(dumps_of_file).empty();
}

Result<IndexSummary> write_index(const fs::path& root, const Progress& progress) {
  const SourceScope sources;
  auto listing = list_files(root);
  if (!listing) return listing.error();
  hide_parts(*listing);
  if (listing->is_file) return failure(Status::invalid_param, "{}: only a directory can have an index", root.native());
  const std::vector<ListedFile>& files = listing->files;

  const std::vector<std::optional<fb::Stamp>> stamps = stamps_of(*listing);
  wait_for_next_tick(stamps);

  const auto earlier = Index::open(root);
  const auto reusable =
      earlier && *earlier ? (*earlier)->current_entries(*listing) : std::vector<IndexEntry>(files.size());
  std::vector<std::vector<Dump>> dumps(files.size());
  std::atomic<bool> has_other_kinds = false;
  const auto read = [&](std::size_t i) {
    if (reusable[i]) Sources::current()->add(*files[i].path);
    dumps[i] = reusable[i] ? reusable[i].dumps(files[i]) : read_dumps(files[i], /*must_be_dump=*/false);
    if (!dumps[i].empty() && dumps[i][0].kind >= FileKind::npz) {
      if (first_problem(dumps[i]).empty()) dumps[i].clear();
      has_other_kinds = true;
    } else {
      add_statistics(dumps[i]);
    }
  };
  parallel_for(files.size(), read, {progress, "indexing"});

  IndexSummary summary{.path = {}, .errors = listing->errors};
  for (Remark& mark : read_marks(*listing)) {
    if (mark.kind != Remark::Kind::note) summary.errors.push_back(std::move(mark.text));
  }
  flatbuffers::FlatBufferBuilder builder;
  std::vector<flatbuffers::Offset<fb::File>> entries;
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (std::string problem = first_problem(dumps[i]); !problem.empty()) summary.errors.push_back(std::move(problem));
    if (!can_be_indexed(dumps[i]) || !stamps[i]) continue;
    summary.reused_files += reusable[i] ? 1 : 0;
    std::vector<flatbuffers::Offset<fb::Dump>> dump_entries;
    for (const Dump& dump : dumps[i]) {
      if (builder.GetSize() > kMaxIndexSize - (kMaxIndexSize >> 4)) {
        return failure(Status::invalid_param, "{}: its index would pass {} MiB; index its parts", root.native(),
                       kMaxIndexSize >> 20);
      }
      dump_entries.push_back(to_entry(builder, dump, files[i].name()));
      summary.tensors += dump.tensors.size();
    }
    const std::string_view relative = listing->relative_path(files[i]);
    const auto path = builder.CreateString(relative.data(), relative.size());
    const auto intended_name = files[i].mapped_name.empty() ? 0 : builder.CreateString(files[i].mapped_name);
    entries.push_back(fb::CreateFile(builder, path, intended_name, &*stamps[i], builder.CreateVector(dump_entries)));
  }
  summary.files = entries.size();
  // A pack has what an index would, so the index of a tree of packs is empty.
  const auto is_pack = [](const ListedFile& file) { return pack::is_pack_name(file.name()); };
  if (entries.empty() && summary.errors.empty() && std::ranges::none_of(files, is_pack) && !has_other_kinds)
    return failure(Status::invalid_param, "{}: no dump found", root.native());
  fb::FinishRunIndexBuffer(builder, fb::CreateRunIndex(builder, kIndexVersion, builder.CreateVector(entries)));

  Outcome saved;
  for (const fs::path& path : index_paths(root)) {
    summary.path = path;
    saved = save_index(path, std::as_bytes(std::span(builder.GetBufferPointer(), builder.GetSize())));
    if (saved) return summary;
  }
  return saved;
}

}  // namespace datadump::store
