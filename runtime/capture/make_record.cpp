#include "runtime/capture/make_record.hpp"

#include <algorithm>

#include "runtime/capture/resolve.hpp"
#include "runtime/support/text.hpp"

namespace datadump::capture {
namespace {

bool is_empty(const Op& op) {
  const auto no_bytes = [](const auto& each) { return each.size == 0; };
  return std::ranges::all_of(op.tensors, no_bytes) && std::ranges::all_of(op.buffers, no_bytes) &&
         std::ranges::all_of(op.workspaces, no_bytes);
}

void describe_weight(const Tensor& tensor, Content content, pack::Part& part, Region& payload) {
  Weight& weight = *tensor.weight;
  pack::set_statistics(part, weight.taken.statistics, weight.taken.l2_norm);
  pack::set_hash(part, weight.hash);
  if (content == Content::tensors) part.strides = tensor.strides, part.is_left_out = weight.is_left_out;
  if (std::exchange(weight.is_stored, true) || weight.is_left_out) payload.size = 0;
}

// In the order of the file.
void add_parts(Record& record, const Op& op) {
  record.parts.reserve(op.tensors.size() + op.buffers.size() + op.workspaces.size());
  record.payloads.reserve(record.parts.capacity());
  for (const Tensor& tensor : op.tensors) {
    const bool has_address = op.content == Content::tensors && tensor.recorded_address.value_or(tensor.address) != 0;
    record.parts.push_back({.kind = pack::kind_of(tensor.side),
                            .index = tensor.index,
                            .size = tensor.size,
                            .data_type = static_cast<std::int32_t>(tensor.data_type),
                            .format = static_cast<std::uint32_t>(tensor.format),
                            .shape = tensor.shape,
                            .has_address = has_address || op.call != nullptr});
    record.payloads.push_back(tensor.payload());
    if (tensor.weight != nullptr) describe_weight(tensor, op.content, record.parts.back(), record.payloads.back());
  }
  for (const auto& [regions, kind] :
       {std::pair(&op.buffers, pack::PartKind::buffer), std::pair(&op.workspaces, pack::PartKind::workspace)}) {
    for (std::size_t i = 0; i < regions->size(); ++i) {
      record.parts.push_back({.kind = kind, .index = i, .size = (*regions)[i].size});
      record.payloads.push_back((*regions)[i]);
    }
  }
  record.may_hold_caches = op.call != nullptr;
  record.is_copy = record.parts.size() == op.tensors.size() &&
                   std::ranges::all_of(op.tensors, [](const Tensor& tensor) { return tensor.copy != nullptr; });
}

auto name_of_file(const Op& op, TaskKey key, std::uint64_t time_us) {
  return [type = std::string(op.type), op_name = std::string(op.name), key, time_us, slice = op.slice,
          style = op.name_style, content = op.content](std::uint64_t clashes) {
    const std::uint64_t time = time_us + clashes * time_resolution_us(style);
    auto name = dump_file_name({type, op_name, key.task, key.stream, time, slice}, style);
    if (name && content == Content::statistics) *name += kStatisticsSuffix;
    return name;
  };
}

}  // namespace

Record record_in(const Destination& destination) {
  const std::string_view directory = destination.directory;
  std::string_view below =
      destination.root.empty() ? "" : directory.substr(std::min(destination.root.size(), directory.size()));
  consume_prefix(below, "/");
  const auto depth = static_cast<std::uint32_t>(below.empty() ? 0 : std::ranges::count(below, '/') + 1);
  return {.directory = std::string(directory), .depth = depth, .step = destination.known_step};
}

Result<std::optional<Record>> begin_record(Op& op, const Memory& memory) {
  const Destination& destination = op.destination;
  std::optional<std::uint64_t> step = destination.known_step;
  if (destination.step) {
    const auto counted = destination.step->read(memory);
    if (!counted) return counted.error();
    step = *counted;
  }
  const bool filtered = destination.filter != nullptr && destination.filter->limits();
  if (filtered && !(step && destination.filter->passes(*step))) return std::optional<Record>();
  if (Outcome resolved = resolve_all(op, memory); !resolved) return resolved;
  if (op.skip_if_empty && is_empty(op)) return std::optional<Record>();
  Record record = record_in(destination);
  record.step = step;
  record.device = &memory;
  return std::optional(std::move(record));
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

Outcome complete_record(Record& record, const Op& op, TaskKey key, bool with_hashes) {
  record.name = name_of_file(op, key, record.time_us);
  add_parts(record, op);
  if (op.content == Content::tensors) {
    auto head = op.encode_head(op, record.time_us);
    if (!head) return head.error();
    record.head = std::move(*head);
    return {};
  }
  record.columns = op.statistics;
  if (op.call != nullptr) record.set_head(statistics_title(op.name, *op.call));
  const Measures measures{
      .statistics = true, .l2_norm = op.statistics.contains(Statistic::l2_norm), .hash = with_hashes};
  for (std::size_t part = 0; part < record.parts.size(); ++part) {
    if (op.tensors[part].weight != nullptr) continue;
    if (const TakenStatistics* taken = op.tensors[part].taken) {
      pack::set_statistics(record.parts[part], taken->statistics, taken->l2_norm);
    } else if (Outcome measured = measure(record, part, measures); !measured) {
      return measured;
    }
  }
  record.payloads.clear();
  return {};
}

}  // namespace datadump::capture
