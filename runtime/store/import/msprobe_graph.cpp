// The tensors that msprobe dumps from an ACL graph. No dump.json describes them. Each file is named
// <callee>.<count>.<input, input_kwargs or output>[.<path>].pt, and those of one call are one dump.
#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <unordered_map>

#include "runtime/store/import/importer.hpp"
#include "runtime/store/import/msprobe_tensors.hpp"
#include "runtime/store/names.hpp"
#include "runtime/support/text.hpp"

namespace datadump::store {
namespace {

struct GraphTensorName {
  std::string key;
  std::string path;  // as a dump.json would have it
};

// From the right, since a module may be called `output` too.
std::optional<GraphTensorName> parse_graph_tensor_name(std::string_view name) {
  if (!consume_suffix(name, ".pt")) return std::nullopt;
  const std::vector<std::string_view> all = split(name, '.');
  const std::span fields(all);
  for (std::size_t at = fields.size(); at-- > 2;) {
    const std::string_view side = fields[at];
    if ((side != "input" && side != "input_kwargs" && side != "output") || !parse_number<std::uint64_t>(fields[at - 1]))
      continue;
    const std::string key = fmt::format("{}", fmt::join(fields.first(at), "."));
    if (CallKey::parse(key).has_pass) break;  // it belongs to a dump.json
    const std::string inside = at + 1 < fields.size() ? fmt::format("{}", fmt::join(fields.subspan(at + 1), ".")) : "0";
    return GraphTensorName{key, fmt::format("{}.{}", side == "input" ? "input_args" : side, inside)};
  }
  return std::nullopt;
}

// Until its step ends, a file is in dump_tensor_data/<rank>.
bool is_in_tensor_directory(const std::string& path) {
  std::error_code ignored;
  const std::filesystem::path directory = std::filesystem::absolute(path, ignored).lexically_normal().parent_path();
  return is_msprobes_tensor_directory(directory.filename().native()) ||
         (is_msprobes_rank_directory(directory.filename().native()) &&
          is_msprobes_tensor_directory(directory.parent_path().filename().native()));
}

Claim read_graph_tensor(const Candidate& file) {
  const auto name = file.must_be_dump ? std::nullopt : parse_graph_tensor_name(file.name);
  if (!name || !is_in_tensor_directory(*file.path)) return std::nullopt;
  Dump dump = dump_of_call(file.path, name->key);
  auto read = read_tensor_file(file.path);
  Tensor& tensor = dump.tensors.emplace_back(read ? std::move(*read) : Tensor());
  if (!read) tensor.set_problem(read.error().of_file(*file.path));
  tensor.storage.file = file.path;
  tensor.path = name->path;
  // An operator's name may end in its overload, as in Aten.empty.memory_format.
  if (std::string_view callee = CallKey::parse(name->key).callee;
      consume_prefix(callee, "Aten.") || consume_prefix(callee, "NPU."))
    dump.op_type = callee.substr(0, callee.find('.'));
  tensor.role = role_in_call({dump.op_type}, tensor.path);
  return claim_one(std::move(dump));
}

bool is_graph_tensor(const Dump& dump) { return dump.kind == FileKind::msprobe && dump.file->ends_with(".pt"); }

// Equal tensors have equal keys, known from their archives' directories.
using ContentKey = std::pair<std::uint32_t, std::uint64_t>;

std::set<ContentKey> contents_of(const Dump& dump, Role role) {
  std::set<ContentKey> contents;
  for (const Tensor& tensor : dump.tensors) {
    if (tensor.role == role && !tensor.storage.checksums.empty())
      contents.emplace(tensor.storage.checksums[0]->crc()->value, tensor.size);
  }
  return contents;
}

// By when their last files were written. Among equal times, a module follows what may be inside it.
void sort_by_completion(std::vector<Dump>& calls) {
  using Order = std::tuple<std::filesystem::file_time_type, bool, std::ptrdiff_t, std::size_t>;
  std::vector<Order> order;
  for (const Dump& call : calls) {
    auto last = std::filesystem::file_time_type::min();
    std::error_code unreadable;  // whoever reads the file reports it
    for (const Tensor& tensor : call.tensors)
      last = std::max(last, std::filesystem::last_write_time(*tensor.storage.file, unreadable));
    const bool is_module = CallKey::parse(call.op_name).is_module();
    order.emplace_back(last, is_module, is_module ? -std::ranges::count(call.op_name, '.') : 0, order.size());
  }
  std::ranges::sort(order);
  std::vector<Dump> sorted;
  sorted.reserve(calls.size());
  for (const Order& each : order) sorted.push_back(std::move(calls[std::get<3>(each)]));
  calls = std::move(sorted);
}

// The times of files are coarse, and a copy changes them. So a call also waits for a call that made each of its inputs,
// and a module for an operator that made its result. In a cycle, the earliest goes first.
void append_in_order_of_data(std::vector<Dump>& calls, std::vector<Dump>& dumps) {
  std::map<ContentKey, bool> is_from_operator;  // for all that a call made, and did not only pass on
  for (const Dump& call : calls) {
    const std::set<ContentKey> inputs = contents_of(call, Role::input);
    for (const ContentKey& output : contents_of(call, Role::output)) {
      if (!inputs.contains(output)) is_from_operator[output] |= !call.has_hidden_inputs;
    }
  }
  std::map<ContentKey, std::vector<std::size_t>> readers;
  std::vector<std::size_t> awaited(calls.size());
  std::set<std::pair<bool, std::size_t>> queue;  // whether it waits, and its number
  for (std::size_t i = 0; i < calls.size(); ++i) {
    std::set<ContentKey> needed = contents_of(calls[i], Role::input);
    std::erase_if(needed, [&](const ContentKey& input) { return !is_from_operator.contains(input); });
    for (const ContentKey& output : contents_of(calls[i], Role::output)) {
      const auto made = is_from_operator.find(output);
      if (calls[i].has_hidden_inputs && made != is_from_operator.end() && made->second) needed.insert(output);
    }
    for (const ContentKey& content : needed) readers[content].push_back(i);
    awaited[i] = needed.size();
    queue.emplace(awaited[i] > 0, i);
  }

  std::set<ContentKey> seen;
  for (std::uint32_t position = 0; !queue.empty(); ++position) {
    Dump& call = dumps.emplace_back(std::move(calls[queue.extract(queue.begin()).value().second]));
    call.position = position;
    const std::set<ContentKey> outputs = contents_of(call, Role::output);
    call.is_passthrough_module = call.has_hidden_inputs && !outputs.empty() && std::ranges::includes(seen, outputs);
    for (const ContentKey& output : outputs) {
      if (!seen.insert(output).second) continue;
      for (const std::size_t reader : readers[output]) {
        if (--awaited[reader] == 0 && queue.erase({true, reader}) > 0) queue.emplace(false, reader);
      }
    }
  }
}

void join_graph_calls(std::vector<Dump>& dumps, std::vector<std::string>& /*notes*/) {
  if (std::ranges::none_of(dumps, is_graph_tensor)) return;
  std::vector<Dump> calls;
  std::vector<Dump> others;
  std::unordered_map<std::string, std::size_t> numbers;
  for (Dump& dump : dumps) {
    if (!is_graph_tensor(dump)) {
      others.push_back(std::move(dump));
    } else if (const auto [known, is_new] = numbers.try_emplace(dump.op_name, calls.size()); is_new) {
      calls.push_back(std::move(dump));
    } else {
      calls[known->second].tensors.push_back(std::move(dump.tensors[0]));
    }
  }
  for (Dump& call : calls) number_tensors(call.tensors);
  sort_by_completion(calls);
  dumps = std::move(others);
  append_in_order_of_data(calls, dumps);
}

}  // namespace

const Importer kMsprobeGraphImporter{read_graph_tensor, join_graph_calls};

}  // namespace datadump::store
