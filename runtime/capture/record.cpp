#include "runtime/capture/record.hpp"

#include <algorithm>
#include <filesystem>

#include "runtime/tensor/l2_norm.hpp"

namespace datadump::capture {
namespace {

// Each measure gets this much at a time, so that all but the first find it in the cache.
constexpr std::size_t kMeasuredAtOnce = std::size_t{256} << 10;

}  // namespace

std::string Record::step_directory() const { return step ? fmt::format("{}/{}", directory, *step) : directory; }

std::uint64_t Record::payload_size() const {
  constexpr std::uint64_t kMost = std::uint64_t{1} << 62;
  std::uint64_t size = 0;
  for (const Region& payload : payloads) size = std::min(size + std::min(payload.size, kMost), kMost);
  return size;
}

std::uint64_t Record::description_size() const {
  constexpr std::uint64_t kPerRecord = 512;
  constexpr std::uint64_t kPerPart = 320;
  constexpr std::uint64_t kPerDimension = 21;
  const auto first_name = name(0);
  std::uint64_t size = kPerRecord + (first_name ? first_name->size() : 0) + mapped_name.size() + head.size();
  for (const pack::Part& part : parts) size += kPerPart + kPerDimension * part.shape.size();
  return size;
}

Outcome Record::read_part(std::size_t part, const std::function<Outcome(Bytes)>& consume) const {
  const Region& payload = payloads[part];
  if (payload.size == 0) return {};
  const Outcome read = is_copy
                           ? consume({pointer_to<const std::byte>(payload.address), payload.size})
                           : memory_at(payload.location, *device).read_pieces(payload.address, payload.size, consume);
  return read ? read : read.in(pack::label_of(parts[part]));
}

Outcome Record::copy_payloads(std::span<std::byte> into) {
  for (std::size_t i = 0; i < payloads.size(); ++i) {
    Region& payload = payloads[i];
    const Outcome read = memory_at(payload.location, *device).read(payload.address, into.first(payload.size));
    if (!read) return read.in(pack::label_of(parts[i]));
    payload = {address_of(into.data()), payload.size, Location::host};
    into = into.subspan(payload.size);
  }
  is_copy = true;
  return {};
}

Outcome Record::make_directory_absolute() {
  if (directory.starts_with('/')) return {};
  std::error_code error;
  const std::filesystem::path here = std::filesystem::current_path(error);
  if (error) return failure(Status::datadump_create_dir_failed, "cannot find {}: {}", directory, error.message());
  directory = here / directory;
  return {};
}

Outcome measure(Record& record, std::size_t part, Measures measures) {
  pack::Part& described = record.parts[part];
  const DataType type = pack::type_of(described);
  auto accumulator = measures.statistics ? StatisticsAccumulator::for_type(type) : std::nullopt;
  if (!accumulator && !measures.hash) return {};
  if (accumulator && !accumulator->is_whole_elements(described.size)) {
    return failure(Status::datadump_tensor_invalid, "{}: {} bytes are not whole elements of {}",
                   pack::label_of(described), described.size, name(type));
  }
  if (accumulator) accumulator->leave_out_padding(described.shape, described.size);
  std::optional<L2Norm> norm;
  if (accumulator && measures.l2_norm) norm.emplace(*describe(type), described.shape, described.size);
  std::optional<Hasher> hasher;
  Hash hash = hash_128({});  // for a part that comes in one piece, which spares the Hasher's state

  Outcome read = record.read_part(part, [&](Bytes bytes) {
    for (Bytes some; !bytes.empty(); bytes = bytes.subspan(some.size())) {
      some = measures.hash ? bytes.first(std::min(bytes.size(), kMeasuredAtOnce)) : bytes;
      if (accumulator) accumulator->add(some);
      if (norm) norm->add(some);
      if (measures.hash && some.size() == described.size) hash = hash_128(some);
      if (measures.hash && some.size() < described.size) (hasher ? *hasher : hasher.emplace()).add(some);
    }
    return Outcome();
  });
  if (!read) return read;
  if (accumulator)
    pack::set_statistics(described, accumulator->result(), norm ? std::optional(norm->result()) : std::nullopt);
  if (measures.hash) pack::set_hash(described, hasher ? hasher->result() : hash);
  return {};
}

}  // namespace datadump::capture
