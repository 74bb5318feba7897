#include "runtime/kernel/ring/print.hpp"

#include <unistd.h>

#include <fmt/ranges.h>

#include "runtime/support/json_writer.hpp"
#include "runtime/support/text.hpp"

namespace datadump::ring {
namespace {

constexpr std::size_t kTextBatch = 64 << 10;

std::string record_label(RecordType type) {
  return is_known(type) ? std::string(name(type)) : std::to_string(static_cast<std::uint32_t>(type));
}

std::string whole_text(const Source& source, const Record& record) {
  std::string text;
  append_text(text, source, record, Types::all);
  return text;
}

std::string summary_of(const Source& source, const Record& record) {
  if (const auto* shape = std::get_if<ShapeInfo>(&record.body); shape != nullptr && shape->rank <= kMaxRank) {
    return fmt::format("[{}]", fmt::join(std::span(shape->extents).first(shape->rank), ", "));
  }
  if (const auto* dropped = std::get_if<Dropped>(&record.body)) return explain(source, *dropped);
  if (const auto* tensor = std::get_if<Tensor>(&record.body); tensor != nullptr && !is_shown(*tensor, Types::all)) {
    return fmt::format("desc={}, data_type={}, {}", tensor->tag, type_label(tensor->data_type),
                       counted(tensor->data.size(), "byte"));
  }
  const auto* print = std::get_if<Print>(&record.body);
  if (print != nullptr && print->thread) return fmt::format("({}) {}", fmt::join(*print->thread, ", "), print->text);
  return whole_text(source, record);
}

void write_fields(JsonWriter& json, const Record& record) {
  if (const auto* print = std::get_if<Print>(&record.body)) {
    json.field("block", print->block).field("thread", print->thread);
  } else if (const auto* tensor = std::get_if<Tensor>(&record.body)) {
    json.field("block", tensor->block).field("desc", tensor->tag).field("address", tensor->address);
    json.field("dtype", type_label(tensor->data_type)).field("position", position_label(tensor->position));
    json.field("bytes", tensor->data.size()).field("shape", tensor->shape);
  } else if (const auto* stamp = std::get_if<TimestampInfo>(&record.body)) {
    json.field("block", stamp->block).field("id", static_cast<std::uint32_t>(stamp->id));
    json.field("name", timestamp_label(stamp->id)).field("cycle", stamp->cycle).field("pc", stamp->pc);
  } else if (const auto* dropped = std::get_if<Dropped>(&record.body)) {
    json.field("count", dropped->count);
  }
}

}  // namespace

void write_kernel_text(std::FILE* out, std::string_view text) {
  std::string escaped;
  if (::isatty(::fileno(out)) != 0) text = escaped = for_terminal(text);
  std::fwrite(text.data(), 1, text.size(), out);  // a failure stays with the stream
  std::fflush(out);
}

Result<Tally> print_kernel_files(const std::filesystem::path& path, Types types, std::FILE* out, const Log& log) {
  std::string text;
  const auto flush = [&] {
    write_kernel_text(out, text);
    text.clear();
  };
  const Log log_in_place = [&](Severity severity, std::string_view message) {
    flush();
    log(severity, message);
  };
  const auto print = [&](const KernelFile& file, const Source& source, const Record& record) {
    if (const auto* tensor = std::get_if<Tensor>(&record.body); tensor != nullptr && !is_shown(*tensor, types)) {
      log_in_place(Severity::warning,
                   fmt::format("{}: the {} tensor desc={} at offset {} is left out; {}", file.path.native(),
                               type_label(tensor->data_type), tensor->tag, record.offset,
                               is_shown(*tensor, Types::all) ? "--all-types prints it" : "export keeps its bytes"));
    }
    append_text(text, source, record, types);
    if (text.size() >= kTextBatch) flush();
  };
  auto tally = visit_kernel_files(path, print, log_in_place);
  flush();
  return tally;
}

Result<Tally> list_records(const std::filesystem::path& path, std::FILE* out, const Log& log) {
  std::string heading;
  const auto list = [&](const KernelFile& file, const Source& source, const Record& record) {
    const std::string from = fmt::format("{}, {} form", source_label(source), name(file.form));
    if (std::exchange(heading, from) != from) fmt::print(out, "{}\n{:>8}  {:14}  content\n", from, "offset", "type");
    std::string lead = fmt::format("{:>8}  {:14}", record.offset, record_label(record.type));
    std::string summary = summary_of(source, record);
    if (summary.ends_with('\n')) summary.pop_back();
    for (const std::string_view line : split(summary, '\n')) {
      fmt::print(out, "{}  {}\n", lead, printable(line));
      lead.assign(lead.size(), ' ');
    }
  };
  auto tally = visit_kernel_files(path, list, log);
  if (tally && tally->errors == 0 && heading.empty()) fmt::print(out, "a kernel file without records\n");
  return tally;
}

Result<Tally> list_records_as_json(const std::filesystem::path& path, std::FILE* out, const Log& log) {
  JsonWriter json(out);
  const auto list = [&](const KernelFile& file, const Source& source, const Record& record) {
    json.object([&] {
      json.field("file", file.path.native()).field("form", name(file.form)).field("offset", record.offset);
      json.field("core", source.core).field("type", record_label(record.type));
      write_fields(json, record);
      json.field("text", whole_text(source, record));
    });
  };
  Result<Tally> tally = Tally();
  json.object([&] {
    json.key("records").array([&] { tally = visit_kernel_files(path, list, log); });
    json.field("errors", tally ? tally->errors : 1);
  });
  return tally;
}

}  // namespace datadump::ring
