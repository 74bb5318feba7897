#include "runtime/format/overflow_record.hpp"

#include <algorithm>

namespace datadump {
namespace {

using namespace overflow;

constexpr std::string_view kDhaLabel = "DHA Atomic Add";
constexpr std::string_view kL2Label = "L2 Atomic Add";
constexpr std::string_view kCoreLabel = "AI Core";

// Takes one struct of fixed size off the front of `rest`.
template <class Part, class Wire>
Result<Part> take_part(Bytes& rest) {
  const auto part = Part::parse(rest.first(std::min(rest.size(), sizeof(Wire))));
  if (!part) return failure(Status::invalid_param, "the overflow record is damaged: {}", part.error().message());
  rest = rest.subspan(sizeof(Wire));
  return part->to_value();
}

std::vector<std::string_view> meanings_of(const std::vector<std::uint64_t>& status) {
  std::vector<std::string_view> meanings;
  for (const CoreStatusRow& bit : kCoreStatusRows) {
    const auto is_set = [&](std::uint64_t word) { return (word & static_cast<std::uint64_t>(bit.value)) != 0; };
    if (std::ranges::any_of(status, is_set)) meanings.push_back(bit.meaning);
  }
  return meanings;
}

std::optional<std::uint64_t> known_id(std::uint64_t id) {
  return id == 0 || id == kUnknownId ? std::nullopt : std::optional(id);
}

std::string hex(std::uint64_t number) { return fmt::format("{:#x}", number); }

void write_fields(JsonWriter& json, const Task& task) {
  json.field("model_id", task.model_id).field("stream_id", task.stream_id);
  json.field("task_id", task.task_id).field("task_type", task.task_type);
}

void write_fields(JsonWriter& json, const Launch& launch) {
  write_fields(json, launch.task);
  json.field("pc_start", hex(launch.pc_start)).field("para_base", hex(launch.para_base));
}

void write_fields(JsonWriter& json, const CoreReport& report) {
  write_fields(json, report.task);
  json.field("context_id", report.context_id).field("thread_id", report.thread_id);
  json.field("pc_start", hex(report.pc_start)).field("para_base", hex(report.para_base));
  json.field("core_id", report.core_id).field("block_id", report.block_id);
}

void write_fields(JsonWriter& json, const CpuReport& report) {
  write_fields(json, report.task);
  json.field("context_id", report.context_id).field("cpu_id", report.cpu_id).field("thread_id", report.thread_id);
}

void write_fields(JsonWriter& json, const DmaReport& report) {
  write_fields(json, report.task);
  json.field("context_id", report.context_id).field("thread_id", report.thread_id);
  json.field("src_addr", hex(report.source_address)).field("dst_addr", hex(report.destination_address));
  json.field("channel_id", report.channel_id);
}

void write_fields(JsonWriter& json, const ThreeUnitRecord& record) {
  const auto write_adder = [&](std::string_view label, const Launch& launch, std::uint64_t status) {
    json.key(label).object([&] {
      write_fields(json, launch);
      json.field("status", status);
    });
  };
  write_adder(kDhaLabel, record.dha, record.dha_status);
  write_adder(kL2Label, record.l2, record.l2_status);
  json.key(kCoreLabel).object([&] {
    write_fields(json, record.core);
    json.field("kernel_code", hex(record.kernel_code)).field("block_idx", record.block_index);
    json.field("status", record.core_status);
  });
}

}  // namespace

Result<OverflowRecord> OverflowRecord::parse(Bytes block) {
  OverflowRecord record;
  const auto with_body = [&]<class Body>(const Result<Body>& body) -> Result<OverflowRecord> {
    if (!body) return body.error();
    record.body_ = *body;
    if constexpr (requires { body->status; }) record.status_ = {body->status};
    return record;
  };
  if (!text_of(block).starts_with(text_of(std::as_bytes(std::span(&kMagic, 1))))) {
    return with_body(take_part<ThreeUnitRecord, overflow::wire::ThreeUnitRecord>(block));
  }

  const auto head = take_part<Head, overflow::wire::Head>(block);
  if (!head) return head.error();
  record.head_ = *head;
  if (head->unit == Unit::aicpu) return with_body(take_part<CpuReport, overflow::wire::CpuReport>(block));
  if (head->unit == Unit::sdma) return with_body(take_part<DmaReport, overflow::wire::DmaReport>(block));

  auto of_core = with_body(take_part<CoreReport, overflow::wire::CoreReport>(block));
  if (!of_core || head->version != 1) return of_core;
  const auto more = take_part<MoreStatus, overflow::wire::MoreStatus>(block);
  if (!more) return more.error();
  of_core->status_.insert(of_core->status_.end(), more->words.begin(), more->words.end());
  return of_core;
}

std::vector<Overflow> OverflowRecord::overflows() const {
  std::vector<Overflow> found;
  const auto add = [&]<class Body>(const Body& body) {
    if constexpr (std::is_same_v<Body, ThreeUnitRecord>) {
      if (body.dha_status != 0) found.push_back({kDhaLabel, body.dha.task, {}, {}, {body.dha_status}, {}});
      if (body.l2_status != 0) found.push_back({kL2Label, body.l2.task, {}, {}, {body.l2_status}, {}});
      if (body.core_status != 0) {
        found.push_back({kCoreLabel, body.core.task, {}, {}, {body.core_status}, meanings_of({body.core_status})});
      }
    } else if (head_.valid != 0) {
      found.push_back(
          {describe(head_.unit)->label, body.task, known_id(body.context_id), known_id(body.thread_id), status_, {}});
      if constexpr (std::is_same_v<Body, CoreReport>) found.back().meanings = meanings_of(status_);
    }
  };
  std::visit(add, body_);
  return found;
}

void OverflowRecord::write_json(JsonWriter& json) const {
  const auto write_body = [&] { std::visit([&](const auto& body) { write_fields(json, body); }, body_); };
  if (std::holds_alternative<ThreeUnitRecord>(body_)) {
    json.object(write_body);
    return;
  }
  json.object([&] {
    json.field("magic", hex(kMagic)).field("version", head_.version);
    json.key("acc_list").object([&] {
      json.field("valid", head_.valid).field("acc_type", describe(head_.unit)->label);
      json.field("rsv", head_.reserved_word).field("data_len", head_.report_size);
      json.key("data").object([&] {
        write_body();
        status_.size() == 1 ? json.field("status", status_[0]) : json.field("status", status_);
      });
    });
  });
}

Buffer encode_overflow_record(Unit core, const CoreReport& report) {
  Buffer block = *encode(Head{.valid = 1, .unit = core, .report_size = sizeof(overflow::wire::CoreReport)});
  const Buffer body = *encode(report);
  block.insert(block.end(), body.begin(), body.end());
  block.resize(kBlockSize);
  return block;
}

}  // namespace datadump
