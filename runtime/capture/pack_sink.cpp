#include "runtime/capture/pack_sink.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>

namespace datadump::capture {
namespace {

constexpr std::size_t kMaxOpenPacks = 16;
// A record up to this size is copied first. It is then read from the device once, and written with one system call.
constexpr std::uint64_t kMaxStagedSize = std::uint64_t{1} << 20;

std::string pack_stem(std::uint64_t time_us) {
  static std::atomic<std::uint64_t> sinks = 0;
  return fmt::format("{}-{}-{}", time_us, ::getpid(), sinks++);
}

// Whether the statistics of all of its bytes tell a scan what those of its elements would.
bool can_be_summarised(const pack::Part& part) {
  const auto accumulator = StatisticsAccumulator::for_type(pack::type_of(part));
  return pack::is_operand(part) && accumulator && accumulator->is_whole_elements(part.size) &&
         part.shape.size() <= kMaxRank && byte_size(pack::type_of(part), part.shape).value_or(UINT64_MAX) <= part.size;
}

Result<pack::FileEntry> entry_for(Record& record, const std::vector<bool>& is_weight, const std::string& name) {
  for (std::size_t i = 0; i < record.payloads.size(); ++i) {
    if (is_weight[i]) continue;
    const Outcome measured = measure(record, i, {.statistics = can_be_summarised(record.parts[i]), .hash = true});
    if (!measured) return measured;
  }
  pack::FileEntry entry{.content = record.columns ? pack::Content::statistics : pack::Content::bytes,
                        .step = record.step,
                        .name = bytes_of(name),
                        .mapped_name = bytes_of(record.mapped_name),
                        .head = Bytes(record.head),
                        .parts = record.parts};
  if (record.columns) {
    pack::set_columns(entry, *record.columns);
    return entry;
  }
  for (pack::Part& part : entry.parts) {
    if (part.strides.empty()) part.shape.clear();  // the head has it
  }
  return entry;
}

}  // namespace

PackSink::PackSink(FileSystem& files, std::uint64_t time_us) : files_(files), stem_(pack_stem(time_us)) {
  staging_.reserve(kMaxStagedSize);
}

void PackSink::give_up(const Record& record, const Outcome& /*why*/) {
  Record place{.directory = record.directory};
  const std::lock_guard lock(mutex_);
  if (place.make_directory_absolute()) directories_with_loss_.insert(place.directory);
}

Result<std::optional<std::string>> PackSink::store(Record record) {
  if (Outcome found = record.make_directory_absolute(); !found) return found;
  const std::lock_guard lock(mutex_);
  auto stored = store_in_pack(record);
  if (!stored) directories_with_loss_.insert(record.directory);
  return stored;
}

// A pack that has lost a record gets no end, so that it is not taken for whole where it is copied without its mark.
Outcome PackSink::close(PackFile& file) { return file.close(!directories_with_loss_.contains(file.directory())); }

Result<std::optional<std::string>> PackSink::store_in_pack(Record& record) {
  if (!record.is_copy && record.payload_size() <= kMaxStagedSize) {
    staging_.resize(std::max<std::size_t>(staging_.size(), record.payload_size()));
    if (Outcome copied = record.copy_payloads(staging_); !copied) return copied;
  }
  auto file = pack_for(record);
  if (!file) return file.error();
  std::vector<bool> is_weight;
  is_weight.reserve(record.parts.size());
  for (const pack::Part& part : record.parts) is_weight.push_back(pack::hash_of(part).has_value());
  bool has_changed = false;
  Outcome appended = append(record, is_weight, **file, has_changed);

  // A kernel that writes a tensor while it is dumped is a fault to find, and must not cost the record.
  if (has_changed) {
    Buffer copy(record.payload_size());
    appended = record.copy_payloads(copy);
    if (appended) appended = (*file)->open(/*look_again=*/false);
    if (appended) appended = append(record, is_weight, **file, has_changed);
  }
  if (!appended) return appended;
  ++usage_.records;
  return std::optional((*file)->path());
}

Outcome PackSink::append(Record& record, const std::vector<bool>& is_weight, PackFile& file, bool& has_changed) {
  const auto name = record.name(0);
  if (!name) return name.error();
  auto entry = entry_for(record, is_weight, *name);
  if (!entry) return entry.error();
  const auto fresh = placer_.place(*entry, record, is_weight, file);
  if (!fresh) return fresh.error();
  if (record.is_copy) return file.append(*entry, fresh->bytes);
  return file.append(*entry, {}, [&](const auto& write) -> Outcome {
    for (const std::size_t part : fresh->parts) {
      Hasher hasher;
      Outcome written = record.read_part(part, [&](Bytes bytes) {
        Outcome done;
        for (; done && !bytes.empty(); bytes = bytes.subspan(staging_.size())) {
          staging_.assign(bytes.begin(), bytes.begin() + std::min<std::ptrdiff_t>(std::ssize(bytes), kMaxStagedSize));
          hasher.add(staging_);
          done = write(staging_);
        }
        return done;
      });
      if (!written) return written;
      has_changed = hasher.result() != pack::hash_of(entry->parts[part]);
      if (has_changed) return {Status::datadump_tensor_invalid, "it changed while it was written"};
    }
    return {};
  });
}

Result<PackFile*> PackSink::pack_for(const Record& record) {
  if (const auto known = std::ranges::find(packs_, record.directory, &PackFile::directory); known != packs_.end()) {
    packs_.splice(packs_.begin(), packs_, known);
  } else {
    if (packs_.size() == kMaxOpenPacks) {
      Outcome closed = close(packs_.back());
      usage_.bytes += packs_.back().written();
      packs_.pop_back();
      if (!closed) return closed;
    }
    packs_.emplace_front(files_, record.directory, stem_);
  }
  const bool had_records = packs_.front().size() > 0;
  // Not at each record: on NFS, a look at a file waits for what was written to it.
  Outcome opened = packs_.front().open(/*look_again=*/std::exchange(last_step_, record.step) != record.step);
  if (!opened) return opened;
  if (had_records && packs_.front().size() == 0) directories_with_loss_.erase(record.directory);  // it is a new one
  return &packs_.front();
}

Outcome PackSink::flush() {
  const std::lock_guard lock(mutex_);
  Outcome first_failure;
  for (PackFile& file : packs_) {
    Outcome closed = close(file);
    if (first_failure) first_failure = std::move(closed);
  }
  return first_failure;
}

Usage PackSink::usage() const {
  const std::lock_guard lock(mutex_);
  Usage usage = usage_;
  for (const PackFile& file : packs_) usage.bytes += file.written();
  return usage;
}

}  // namespace datadump::capture
