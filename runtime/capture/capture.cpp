#include "runtime/capture/capture.hpp"

#include <chrono>

#include "runtime/capture/pending_file.hpp"
#include "runtime/capture/resolve.hpp"
#include "runtime/format/file_name.hpp"
#include "runtime/format/statistics_csv.hpp"

namespace datadump::capture {
namespace {

Result<std::string> directory_now(const Destination& destination, const Memory& memory) {
  if (!destination.step_address) return std::string(destination.directory);
  const auto step = memory.read_u64(*destination.step_address);
  if (!step) return step.error().in("the step counter");
  return fmt::format("{}/{}", destination.directory, *step);
}

Result<std::optional<Statistics>> statistics_of(const Tensor& tensor, const Memory& memory) {
  auto accumulator = StatisticsAccumulator::for_type(tensor.data_type);
  if (!accumulator) return std::optional<Statistics>();
  if (!accumulator->is_whole_elements(tensor.size)) {
    return failure(Status::datadump_tensor_invalid, "{} bytes are not whole elements of {}", tensor.size,
                   name(tensor.data_type));
  }
  accumulator->leave_out_padding(tensor.shape, tensor.size);
  Outcome read = memory.read_pieces(tensor.address, tensor.size, [&](Bytes bytes) {
    accumulator->add(bytes);
    return Outcome();
  });
  if (!read) return read;
  return std::optional(accumulator->result());
}

Outcome write_statistics(PendingFile& file, const Op& op, const Memory& memory) {
  std::string text(kStatisticsHeader);
  for (const Tensor& tensor : op.tensors) {
    const auto statistics = statistics_of(tensor, memory);
    if (!statistics) return statistics.error().in(tensor.label());
    text +=
        to_csv({tensor.side, tensor.index, tensor.size, tensor.data_type, tensor.format, tensor.shape, *statistics});
  }
  return file.append(bytes_of(text));
}

// One system call for the whole file. The kernel checks the addresses as it copies.
Outcome write_in_place(PendingFile& file, Bytes head, std::span<const Tensor> tensors) {
  std::vector<iovec> pieces;
  pieces.reserve(1 + tensors.size());
  pieces.push_back(piece(head));
  for (const Tensor& tensor : tensors) {
    if (tensor.size > 0) pieces.push_back({pointer_to<void>(tensor.address), tensor.size});
  }
  return file.append(pieces);
}

Outcome write_tensors(PendingFile& file, const Op& op, const Memory& memory) {
  const auto head = op.encode_head(op.tensors);
  if (!head) return head.error();
  if (memory.includes_process()) {
    Outcome written = write_in_place(file, *head, op.tensors);
    if (written.status() != Status::datadump_address_invalid) return written;
    // Some tensor is on a device, or nowhere. Start again, one tensor at a time.
    if (Outcome reopened = file.open(); !reopened) return reopened;
  }
  if (Outcome written = file.append(*head); !written) return written;
  for (const Tensor& tensor : op.tensors) {
    const Outcome copied =
        memory.read_pieces(tensor.address, tensor.size, [&](Bytes bytes) { return file.append(bytes); });
    if (!copied) return copied.in(tensor.label());
  }
  return {};
}

}  // namespace

std::uint64_t wall_clock_us() {
  const auto since_1970 = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::microseconds>(since_1970).count();
}

Result<std::string> capture(Op op, TaskKey key, const Environment& environment) {
  const Memory& memory = *environment.memory;
  for (Tensor& tensor : op.tensors) {
    if (const Outcome resolved = resolve(tensor, memory, op.nano_bases); !resolved) return resolved.in(tensor.label());
  }
  auto directory = directory_now(op.destination, memory);
  if (!directory) return directory.error();
  const std::uint64_t time_us = environment.clock_us();

  PendingFile file(*environment.files, std::move(*directory));
  if (Outcome opened = file.open(); !opened) return opened;
  const bool statistics = op.content == Content::statistics;
  if (Outcome written = (statistics ? write_statistics : write_tensors)(file, op, memory); !written) return written;

  return file.commit([&](std::uint64_t clashes) {
    auto name = dump_file_name({op.type, op.name, key.task, key.stream, time_us + clashes});
    if (name && statistics) *name += kStatisticsSuffix;
    return name;
  });
}

}  // namespace datadump::capture
