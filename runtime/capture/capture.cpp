#include "runtime/capture/capture.hpp"

#include <algorithm>
#include <chrono>
#include <climits>

#include "runtime/capture/pending_file.hpp"
#include "runtime/capture/resolve.hpp"
#include "runtime/format/mapping_csv.hpp"
#include "runtime/tensor/l2_norm.hpp"

namespace datadump::capture {
namespace {

// Nothing if the filter leaves this step out.
Result<std::optional<std::string>> directory_now(const Destination& destination, const Memory& memory) {
  const bool filtered = destination.filter != nullptr && destination.filter->limits();
  if (!destination.step) return filtered ? std::nullopt : std::optional<std::string>(destination.directory);
  const auto step = destination.step->read(memory);
  if (!step) return step.error();
  if (filtered && !destination.filter->passes(*step)) return std::optional<std::string>();
  return std::optional(fmt::format("{}/{}", destination.directory, *step));
}

// Calls `visit` with each payload in the order of the file, and names the first on which it fails.
template <class Visit>
Outcome for_each_payload(const Op& op, Visit visit) {
  const auto named = [&](const Region& region, std::string_view kind, std::size_t index) {
    const Outcome visited = visit(region);
    return visited ? visited : visited.in(fmt::format("{} {}", kind, index));
  };
  for (const Tensor& tensor : op.tensors) {
    if (Outcome done = named(tensor.payload(), name(tensor.side), tensor.index); !done) {
      return done;
    }
  }
  for (const auto& [regions, kind] : {std::pair(&op.buffers, "buffer"), std::pair(&op.workspaces, "workspace")}) {
    for (std::size_t i = 0; i < regions->size(); ++i) {
      if (Outcome done = named((*regions)[i], kind, i); !done) return done;
    }
  }
  return {};
}

Outcome resolve_all(Op& op, const Memory& memory) {
  for (Tensor& tensor : op.tensors) {
    const Outcome resolved = resolve(tensor, memory_at(tensor.location, memory), op.nano_bases);
    if (!resolved) return resolved.in(tensor.label());
  }
  for (auto* regions : {&op.buffers, &op.workspaces}) {
    if (op.content == Content::statistics) regions->clear();
    for (Region& region : *regions) region.size = region.address == 0 ? 0 : region.size;
  }
  return {};
}

bool is_empty(const Op& op) {
  const auto no_bytes = [](const auto& each) { return each.size == 0; };
  return std::ranges::all_of(op.tensors, no_bytes) && std::ranges::all_of(op.buffers, no_bytes) &&
         std::ranges::all_of(op.workspaces, no_bytes);
}

Result<StatisticsRow> statistics_of(const Tensor& tensor, StatisticSet wanted, const Memory& memory) {
  StatisticsRow row{tensor.side, tensor.index, tensor.size, tensor.data_type, tensor.format, tensor.shape};
  auto accumulator = StatisticsAccumulator::for_type(tensor.data_type);
  if (!accumulator) return row;
  if (!accumulator->is_whole_elements(tensor.size)) {
    return failure(Status::datadump_tensor_invalid, "{} bytes are not whole elements of {}", tensor.size,
                   name(tensor.data_type));
  }
  accumulator->leave_out_padding(tensor.shape, tensor.size);
  std::optional<L2Norm> norm;
  if (wanted.contains(Statistic::l2_norm)) norm.emplace(*describe(tensor.data_type), tensor.shape, tensor.size);
  const Region payload = tensor.payload();
  Outcome read = memory_at(payload.location, memory).read_pieces(payload.address, payload.size, [&](Bytes bytes) {
    accumulator->add(bytes);
    if (norm) norm->add(bytes);
    return Outcome();
  });
  if (!read) return read;
  row.statistics = accumulator->result();
  if (norm) row.l2_norm = norm->result();
  return row;
}

Outcome write_statistics(PendingFile& file, const Op& op, const Memory& memory) {
  std::string text = statistics_header(op.statistics);
  for (const Tensor& tensor : op.tensors) {
    const auto row = statistics_of(tensor, op.statistics, memory);
    if (!row) return row.error().in(tensor.label());
    text += to_csv(*row, op.statistics);
  }
  return file.append(bytes_of(text));
}

// One system call for the whole file. The kernel checks the addresses as it copies.
Outcome write_in_place(PendingFile& file, Bytes head, const Op& op) {
  std::vector<iovec> pieces;
  pieces.reserve(1 + op.tensors.size() + op.buffers.size() + op.workspaces.size());
  pieces.push_back(piece(head));
  const Outcome listed = for_each_payload(op, [&](const Region& region) {
    if (region.size > 0) pieces.push_back({pointer_to<void>(region.address), region.size});
    return Outcome();
  });
  return listed ? file.append(pieces) : listed;
}

Outcome write_tensors(PendingFile& file, const Op& op, std::uint64_t time_us, const Memory& memory) {
  const auto head = op.encode_head(op, time_us);
  if (!head) return head.error();
  if (memory.includes_process()) {
    Outcome written = write_in_place(file, *head, op);
    if (written.status() != Status::datadump_address_invalid) return written;
    // Some payload is on a device, or nowhere. Start again, one at a time.
    if (Outcome reopened = file.open(); !reopened) return reopened;
  }
  if (Outcome written = file.append(*head); !written) return written;
  return for_each_payload(op, [&](const Region& region) {
    return memory_at(region.location, memory).read_pieces(region.address, region.size, [&](Bytes bytes) {
      return file.append(bytes);
    });
  });
}

// The row comes before the file has its number, so that no reader meets a number that it cannot look up.
Result<std::string> number_for(const std::string& long_name, PendingFile& file) {
  std::string number = fmt::to_string(std::hash<std::string>()(long_name));
  if (Outcome noted = file.append_beside(kMappingFileName, mapping_row(number, long_name)); !noted) return noted;
  return number;
}

}  // namespace

std::uint64_t wall_clock_us() {
  const auto since_1970 = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::microseconds>(since_1970).count();
}

const Memory& memory_at(Location location, const Memory& device) {
  // Never destroyed: the plugin's worker may still be dumping while the process exits.
  static const Memory& host = *new ProcessMemory;
  return location == Location::host ? host : device;
}

Result<std::optional<std::string>> capture(Op op, TaskKey key, const Environment& environment) {
  const Memory& memory = *environment.memory;
  auto directory = directory_now(op.destination, memory);
  if (!directory || !*directory) return directory;
  if (Outcome resolved = resolve_all(op, memory); !resolved) return resolved;
  if (op.skip_if_empty && is_empty(op)) return std::optional<std::string>();
  const std::uint64_t time_us = environment.clock_us();

  PendingFile file(*environment.files, std::move(**directory));
  if (Outcome opened = file.open(); !opened) return opened;
  const bool statistics = op.content == Content::statistics;
  Outcome written = statistics ? write_statistics(file, op, memory) : write_tensors(file, op, time_us, memory);
  if (!written) return written;

  auto path = file.commit([&](std::uint64_t clashes) {
    const std::uint64_t time = time_us + clashes * time_resolution_us(op.name_style);
    auto name = dump_file_name({op.type, op.name, key.task, key.stream, time, op.slice}, op.name_style);
    if (name && statistics) *name += kStatisticsSuffix;
    return name && name->size() > NAME_MAX ? number_for(*name, file) : name;
  });
  if (!path) return path.error();
  return std::optional(std::move(*path));
}

}  // namespace datadump::capture
