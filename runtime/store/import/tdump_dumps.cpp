#include "runtime/store/import/tdump_dumps.hpp"

#include <algorithm>
#include <map>

#include <fmt/ranges.h>

#include "runtime/store/import/importer.hpp"

namespace datadump::store {
namespace {

constexpr std::string_view kCaveatSuffix = ".caveat";
constexpr std::uint64_t kNanosecondsInMicrosecond = 1000;

void name_task(Dump& dump, const tdump::TaskKey& task, std::string type) {
  dump.op_name = task.text();
  dump.op_type = std::move(type);
  dump.name = fmt::format("{}.{}.{}.0.{}", dump.op_type, dump.op_name, dump.task_id.value_or(0), dump.time_us);
}

void add_view_attributes(Dump& dump, const std::string& slot, const tdump::Description& file) {
  const auto& [operation, origin, window, loops] = file.head;
  dump.attributes.emplace_back(
      slot, fmt::format("[{}] at [{}] of raw tensor {}, which is [{}]; core {}; header layout {}",
                        fmt::join(window.shape, ", "), fmt::join(window.offset, ", "), origin.raw_magic,
                        fmt::join(window.raw_shape, ", "), origin.core, file.layout));
  for (const tdump::LoopVariable& loop : loops.variables) {
    dump.attributes.emplace_back(loop.name, std::to_string(loop.value));
  }
  if (const auto caveat = file.caveat()) dump.attributes.emplace_back(slot + std::string(kCaveatSuffix), *caveat);
}

Claim read_tdump_file(const Candidate& file) {
  return file.name.ends_with(tdump::kSuffix) ? claim_one(read_tdump(file.path, file.name)) : std::nullopt;
}

}  // namespace

const Importer kTdumpImporter{read_tdump_file, join_operands};

Tensor view_tensor(const FilePath& path, const tdump::Description& file) {
  Tensor tensor{.data_type = file.data_type(), .size = file.payload_size, .storage = {path, file.head_size}};
  tensor.geometry.shape = file.in_elements(file.head.window.shape);
  return tensor;
}

Dump read_tdump(const FilePath& path, std::string_view name) {
  const auto parsed_name = tdump::FileName::parse(name);
  const auto opened = InputFile::open(path->c_str());
  const auto file = opened ? tdump::describe_file(*opened, name) : opened.error();
  const tdump::Role role = parsed_name ? parsed_name->role : tdump::Role{.is_output = true};

  Dump dump{.kind = FileKind::tdump, .file = path, .name = std::string(name), .op_name = std::string(name)};
  Tensor& tensor = dump.tensors.emplace_back(file ? view_tensor(path, *file) : Tensor{.storage = {path}});
  tensor.role = role.is_output ? Role::output : Role::input;
  tensor.index = role.index;
  if (file) {
    const tdump::Head& head = file->head;
    dump.task_id = head.origin.task;
    dump.time_us = head.window.stamp.time / kNanosecondsInMicrosecond;
    name_task(dump, {role.sequence, head.origin.function, head.operation},
              fmt::format("call{}", head.origin.call_magic));
    add_view_attributes(dump, tensor.slot(), *file);
    return dump;
  }
  tensor.set_problem(file.error());
  if (parsed_name) {  // so that the damaged operand stands with its task
    const auto id = static_cast<std::uint32_t>(parsed_name->task_id);
    dump.task_id = id;
    dump.time_us = parsed_name->time / kNanosecondsInMicrosecond;
    name_task(dump, {role.sequence, id >> tdump::kOpBits, id % (1U << tdump::kOpBits)},
              fmt::format("call{}", parsed_name->call_magic));
  }
  return dump;
}

void join_operands(std::vector<Dump>& dumps, std::vector<std::string>& notes) {
  std::map<std::string, Dump*> latest;  // by task
  for (Dump& dump : dumps) {
    if (dump.kind != FileKind::tdump) continue;
    for (const auto& [key, value] : dump.attributes) {
      if (key.ends_with(kCaveatSuffix)) notes.push_back(fmt::format("{}: {}", *dump.file, value));
    }
    Dump*& task = latest[dump.op_name];
    // An operand that the task has already belongs to another capture.
    if (task == nullptr || task->find(dump.tensors[0].role, dump.tensors[0].index) != nullptr) {
      task = &dump;
      continue;
    }
    task->insert(std::move(dump.tensors[0]));
    for (auto& attribute : dump.attributes) {
      if (std::ranges::count(task->attributes, attribute) == 0) task->attributes.push_back(std::move(attribute));
    }
    dump.file = nullptr;
  }
  if (!latest.empty()) std::erase_if(dumps, [](const Dump& dump) { return dump.file == nullptr; });
}

}  // namespace datadump::store
