#include "runtime/kernel/ring/host.hpp"

#include <algorithm>
#include <utility>

#include "runtime/kernel/ring/text.hpp"

namespace datadump::ring {
namespace {

// The poller is quick while records flow, and backs off while they do not.
constexpr std::chrono::microseconds kShortestPause{50};
constexpr std::chrono::microseconds kLongestPause{5000};

std::uint32_t core_of(const kernel::Launch& launch) {
  if (launch.core_type == kernel::CoreType::cube) return kVectorCores + launch.block_index % kCubeCores;
  return (launch.block_index * launch.sub_block_count + launch.sub_block_index) % kVectorCores;
}

}  // namespace

Host::Ring::Ring(std::uint32_t size, CoreKind kind, std::uint32_t core)
    : block(make_block(size, kind, core)), reader(block, *read_front<BlockHead>(block)) {}

Host::Host(Options options)
    : options_(std::move(options)),
      threads_(kSimtBlockSize, CoreKind::simt, 0),
      saver_(options_.dump_path, options_.save),
      poller_([this] { poll(); }) {}

Host::~Host() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  poller_.join();
}

std::uint32_t Host::call(kernel::Function& function, kernel::Launch launch) {
  Ring& ring = occupy(core_of(launch));
  launch.debug_ring = ring.block.data();
  launch.debug_ring_size = ring.block.size();
  launch.simt_ring = threads_.block.data();
  launch.simt_ring_size = threads_.block.size();
  const std::uint32_t result = kernel::call(function, launch);
  vacate(ring);
  return result;
}

Host::Ring& Host::occupy(std::uint32_t core) {
  const auto size = align_up(std::clamp(options_.block_size, kMinBlockSize, kMaxBlockSize), kRecordAlignment);
  const CoreKind kind = core < kVectorCores ? CoreKind::aiv : CoreKind::aic;
  std::unique_lock lock(mutex_);
  Ring& ring = cores_.try_emplace(core, static_cast<std::uint32_t>(size), kind, core).first->second;
  changed_.wait(lock, [&] { return !ring.busy; });
  ring.busy = true;
  ++running_;
  changed_.notify_all();
  return ring;
}

// Draining now keeps the text in the order in which the blocks ran.
void Host::vacate(Ring& ring) {
  const std::lock_guard lock(mutex_);
  ring.busy = false;
  --running_;
  changed_.notify_all();
  drain(ring);
  drain(threads_);
}

Outcome Host::finish() {
  const std::lock_guard lock(mutex_);
  const auto warn = [&](Ring& ring) {
    if (ring.dropped == 0) return;
    const BlockHead& head = ring.reader.head();
    options_.log(Severity::warning, fmt::format("{}; its ring holds {} bytes, and a vector function's buffer {}",
                                                explain({head.kind, head.core}, {std::exchange(ring.dropped, 0)}),
                                                head.ring_length, kStagingCapacity));
  };
  for (auto& [core, ring] : cores_) warn(ring);
  warn(threads_);
  return damage_ ? saver_.outcome() : damage_;
}

void Host::poll() {
  std::unique_lock lock(mutex_);
  for (auto pause = kShortestPause; !stopping_;) {
    changed_.wait(lock, [&] { return stopping_ || running_ > 0; });
    bool found = drain(threads_);
    for (auto& [core, ring] : cores_) found |= ring.busy && drain(ring);
    pause = found ? kShortestPause : std::min(pause * 2, kLongestPause);
    changed_.wait_for(lock, pause, [&] { return stopping_; });
  }
}

bool Host::drain(Ring& ring) {
  draining_ = &ring;
  return ring.reader.drain(*this, [&] {
    saver_.append_to_file_of(ring.reader.head());
    const std::string text = std::exchange(text_, {});
    if (text.empty()) return;
    if (&ring == &threads_) {  // what a core printed before its threads did comes first
      for (auto& [number, core] : cores_) {
        if (core.busy) drain(core);
      }
      draining_ = &ring;
    }
    options_.print(text);
  });
}

void Host::take(const Source& source, const Record& record) {
  if (const auto* dropped = std::get_if<Dropped>(&record.body)) draining_->dropped += dropped->count.value_or(0);
  if (const auto* tensor = std::get_if<Tensor>(&record.body); tensor != nullptr && !is_shown(*tensor, Types::all)) {
    options_.log(Severity::warning, fmt::format("{}: the tensor desc={} is not printed, because its type is {}",
                                                source_label(source), tensor->tag, type_label(tensor->data_type)));
  }
  append_text(text_, source, record, Types::all);
  saver_.collect(record);
}

void Host::damaged(const Source& source, std::uint64_t offset, std::string_view reason) {
  const std::string message = fmt::format("{}: damaged at offset {}: {}", source_label(source), offset, reason);
  options_.log(Severity::error, message);
  damage_ = {Status::invalid_param, "some debug records were damaged"};
}

}  // namespace datadump::ring
