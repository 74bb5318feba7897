#include "runtime/kernel/ring/text.hpp"

#include <algorithm>
#include <cstring>
#include <iterator>

#include <fmt/ranges.h>

#include "runtime/kernel/ring/printf.hpp"
#include "runtime/support/log.hpp"

namespace datadump::ring {
namespace {

constexpr std::uint64_t kValuesInLine = 30;
// A shape that lacks more values than this is not drawn: 32 bytes could ask for terabytes of dashes.
constexpr std::uint64_t kMaxMissing = 4096;

template <class... Args>
void append(std::string& text, fmt::format_string<Args...> format, Args&&... args) {
  fmt::format_to(std::back_inserter(text), format, std::forward<Args>(args)...);
}

void append_element(std::string& text, const DataTypeRow& type, Bytes data, std::uint64_t index) {
  const std::uint64_t bits = *type.bits;
  std::uint64_t code = 0;
  std::memcpy(&code, &data[index * bits / 8], (bits + 7) / 8);
  if (bits < 8) code = (code >> (index * bits % 8)) & ((1U << bits) - 1);
  if (type.value == DataType::boolean) {
    text += code != 0 ? '1' : '0';
  } else if (is_integer(*type.encoding)) {
    text += fmt::to_string(integer_value(type, code));
  } else {
    append_fixed(text, float_value(type, code));
  }
}

void append_flat(std::string& text, const Tensor& tensor, std::uint64_t count) {
  const DataTypeRow& type = *describe(tensor.data_type);
  text += '[';
  for (std::uint64_t i = 0; i < count; ++i) {
    append_element(text, type, tensor.data, i);
    if (i + 1 < count) text += i > 0 && i % kValuesInLine == 0 ? ", \n" : ", ";
  }
  text += "]\n";
}

void append_nested(std::string& text, const Tensor& tensor, std::uint64_t count, std::uint64_t wanted) {
  const DataTypeRow& type = *describe(tensor.data_type);
  text.append(tensor.shape.size(), '[');
  for (std::uint64_t i = 0; i < wanted; ++i) {
    if (i < count) {
      append_element(text, type, tensor.data, i);
    } else {
      text += '-';
    }
    std::size_t ended = 0;  // how many axes end here
    std::uint64_t done = i + 1;
    for (auto extent = tensor.shape.rbegin(); extent != tensor.shape.rend() && done % *extent == 0; ++extent) {
      done /= *extent;
      ++ended;
    }
    text.append(ended, ']');
    if (i + 1 < wanted) text.append(ended > 0 ? ",\n" : ",").append(ended, '[');
  }
  text += '\n';
}

void append_values(std::string& text, const Tensor& tensor, std::uint64_t count) {
  if (tensor.shape.empty()) return append_flat(text, tensor, count);
  const std::uint64_t wanted = element_count(tensor.shape).value_or(UINT64_MAX);
  if (wanted == 0) return;
  if (wanted != count) {
    append(text, "shape is [{}], dumpSize is {}, {}.\n", fmt::join(tensor.shape, ", "), count,
           count < wanted ? "data is not enough" : "dumpSize is greater than shapeSize");
  }
  if (wanted > count + kMaxMissing) return append_flat(text, tensor, count);
  append_nested(text, tensor, count, wanted);
}

void append_excess_rank(std::string& text, std::string_view call, std::uint32_t rank) {
  if (rank > kMaxRank) append(text, "{}'s shape dim {} exceeds the maximum limit of {}.\n", call, rank, kMaxRank);
}

void append_tensor(std::string& text, const Source& source, const Tensor& tensor) {
  const std::uint64_t count = tensor.count().value_or(0);
  append_excess_rank(text, "DumpTensor", tensor.excess_rank);
  if (!source.workspace) append(text, "[{} Block {}] ", source.kind == CoreKind::aic ? "AIC" : "AIV", tensor.block);
  append(text, "DumpTensor: desc={}, addr={}{:x}, data_type={}, position={}, dump_size={}\n", tensor.tag,
         source.workspace ? "" : "0x", tensor.address, type_label(tensor.data_type), position_label(tensor.position),
         count);
  append_values(text, tensor, count);
}

void append_timestamp(std::string& text, const Source& source, const TimestampInfo& stamp) {
  append(text, "descId is {}, rsv is {}, timeStamp is {}, pcPtr is {}", static_cast<std::uint32_t>(stamp.id), stamp.rsv,
         stamp.cycle, stamp.pc);
  if (!source.workspace) append(text, ", entry is {}", stamp.entry);
  text += ".\n";
}

// A file does not hold the operator's type.
void append_block_head(std::string& text, const WorkspaceHead& head, const WorkspaceMeta& meta) {
  const auto label = [](WorkspaceCore core) { return is_known(core) ? describe(core)->label : "unknown"; };
  append(text,
         "opType=unknown, DumpHead: {}-{}, CoreType={}, block dim={}, total_block_num={}, block_remain_len={}, "
         "block_initial_space={}, rsv={}, magic={:x}\n",
         label(meta.core), head.core, label(meta.is_mix != 0 ? WorkspaceCore::mix : meta.core), meta.block_count,
         head.core_count, head.unused, head.length, head.state, kWorkspaceMagic);
}

}  // namespace

bool is_shown(const Tensor& tensor, Types types) {
  const DataTypeRow* type = describe(tensor.data_type);
  if (type == nullptr || !type->encoding) return false;
  return types == Types::all || (*type->bits >= 8 && type->value != DataType::float64);
}

void append_text(std::string& text, const Source& source, const Record& record, Types types) {
  if (const auto* print = std::get_if<Print>(&record.body)) {
    text += print->text;
  } else if (const auto* tensor = std::get_if<Tensor>(&record.body)) {
    if (is_shown(*tensor, types)) append_tensor(text, source, *tensor);
  } else if (const auto* shape = std::get_if<ShapeInfo>(&record.body)) {
    append_excess_rank(text, "DumpShape", shape->rank);
  } else if (const auto* stamp = std::get_if<TimestampInfo>(&record.body)) {
    append_timestamp(text, source, *stamp);
  } else if (const auto* meta = std::get_if<WorkspaceMeta>(&record.body); meta != nullptr && source.workspace) {
    append_block_head(text, *source.workspace, *meta);
  }
}

std::string for_terminal(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of("\n\t"), text.size());
    shown.append(printable(text.substr(0, end))).append(text.substr(end, 1));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return shown;
}

}  // namespace datadump::ring
