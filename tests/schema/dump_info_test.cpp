// The generated dump-info codec against the reference's verdicts.
#include "schema/dump_info.hpp"

#include <map>

#include <nlohmann/json.hpp>

#include "tests/helpers/allocations.hpp"
#include "tests/helpers/catch.hpp"
#include "tests/helpers/models.hpp"

namespace datadump::test {
namespace {

using ddgen::ErrorKind;
using nlohmann::json;

json cases() { return json::parse(read_text(vectors() / "dump-info/manifest.json"))["vectors"]; }
Buffer blob_of(const json& each) { return read_file(vectors() / "dump-info" / each["file"].get<std::string>()); }

std::string hex(std::uint64_t address) { return fmt::format("{:#x}", address); }

// As the manifest spells it: each byte is one character.
std::string latin1(std::string_view bytes) {
  std::string text;
  for (const unsigned char byte : bytes) {
    if (byte >= 0x80) text += static_cast<char>(0xC0 | (byte >> 6));
    text += static_cast<char>(byte >= 0x80 ? 0x80 | (byte & 0x3F) : byte);
  }
  return text;
}

template <class List, class Describe>
json array_of(const List& list, Describe describe) {
  json items = json::array();
  for (const auto& item : list) items.push_back(describe(item));
  return items;
}

template <class View>
json tensor_json(View tensor) {
  json fields{{"data_type", tensor.data_type()},       {"format", ddgen::I32::load(tensor.format().raw().data())},
              {"address_type", tensor.address_type()}, {"address", hex(tensor.region().address())},
              {"offset", tensor.region().offset()},    {"size", tensor.region().size()},
              {"shape", tensor.shape().to_vector()},   {"original_shape", tensor.original_shape().to_vector()}};
  if constexpr (std::is_same_v<View, info::Output::View>) {
    fields.update({{"original_index", tensor.original_index()},
                   {"original_data_type", tensor.original_data_type()},
                   {"original_format", ddgen::I32::load(tensor.original_format().raw().data())},
                   {"original_name", latin1(tensor.original_name())}});
  }
  return fields;
}

json op_json(info::Op::View op) {
  const auto area = [](auto each) {
    return json{{"type", each.type()}, {"address", hex(each.address())}, {"size", each.size()}};
  };
  const auto memory = [](info::Memory::View each) {
    return json{{"input", each.input_size()},
                {"output", each.output_size()},
                {"weight", each.weight_size()},
                {"workspace", each.workspace_size()},
                {"total", each.total_size()}};
  };
  return {{"stream_id", op.stream_id()},
          {"task_id", op.task_id()},
          {"logic_stream_id", op.logic_stream_id()},
          {"task_type", op.task_type()},
          {"block_dim", op.block_dim()},
          {"is_multi_op", op.is_multi_op() ? 1 : 0},
          {"name", latin1(op.name())},
          {"type", latin1(op.type())},
          {"original_names", array_of(op.original_names(), latin1)},
          {"l1_sub_graph_no", latin1(op.l1_sub_graph_no())},
          {"inputs", array_of(op.inputs(), tensor_json<info::Input::View>)},
          {"outputs", array_of(op.outputs(), tensor_json<info::Output::View>)},
          {"workspaces", array_of(op.workspaces(), area)},
          {"buffers", array_of(op.buffers(), area)},
          {"memory_info", array_of(op.memory(), memory)}};
}

json decoded(info::DumpInfo::View message) {
  const info::Model::View model = message.model();
  json fields{{"action", model.action()}, {"model_id", model.model_id()}};
  if (model.action() == info::Action::unload) return fields;
  std::map<std::pair<std::uint32_t, std::uint32_t>, json> survivors;
  for (const info::Op::View each : message.ops()) survivors[{each.stream_id(), each.task_id()}] = op_json(each);
  fields.update({{"model_name", latin1(message.model_name())},
                 {"dump_path", latin1(message.dump_path())},
                 {"step_id_address", hex(model.step_id_address())},
                 {"iterations_per_loop_address", hex(model.iterations_per_loop_address())},
                 {"loop_cond_address", hex(model.loop_cond_address())},
                 {"dump_mode", model.dump_mode()},
                 {"dump_data", model.dump_data()},
                 {"ops", array_of(survivors, [](const auto& entry) { return entry.second; })}});
  return fields;
}

TEST_CASE("every accepted vector decodes to what the reference saw, and survives a round trip") {
  int checked = 0;
  for (const json& each : cases()) {
    if (!each.contains("decoded")) continue;
    INFO(each["file"]);
    const Buffer blob = blob_of(each);
    const auto parsed = info::DumpInfo::parse(blob);
    REQUIRE(parsed);
    CHECK(decoded(*parsed).dump() == each["decoded"].dump());
    const Buffer again = *encode(parsed->to_value());
    CHECK(decoded(*info::DumpInfo::parse(again)).dump() == each["decoded"].dump());
    ++checked;
  }
  CHECK(checked == 26);
}

TEST_CASE("every malformed vector is refused for the rule that it breaks") {
  const std::map<std::string, std::string> kinds{{"H1 T1 L1 L3 S1 M1 D3", "truncated"},
                                                 {"H2", "wrong_constant"},
                                                 {"T2 L4 S2 M2", "overrun"},
                                                 {"T3", "duplicate_tag"},
                                                 {"L2", "count_too_large"},
                                                 {"L5 M3", "trailing_bytes"},
                                                 {"O1 O3", "out_of_range"},
                                                 {"O2 D1 W1 B1 M4 M5 M6", "unknown_enum"},
                                                 {"D2", "check_failed"},
                                                 {"D4", "refused_tag"},
                                                 {"E1 E2 O4", "missing_tag"}};
  int checked = 0;
  for (const json& each : cases()) {
    const std::string file = each["file"];
    if (!file.starts_with("bad-")) continue;
    INFO(file);
    const Buffer blob = blob_of(each);
    const auto parsed = info::DumpInfo::parse(blob);
    REQUIRE_FALSE(parsed);
    const auto kind = std::ranges::find_if(kinds, [&](const auto& entry) {
      return entry.first.find(each["rule"].get<std::string>()) != std::string::npos;
    });
    REQUIRE(kind != kinds.end());
    const bool has_empty_string = file.starts_with("bad-empty-") || file == "bad-unload-bad-op.bin";
    CHECK(std::string(name(parsed.error().kind())) == (has_empty_string ? "empty" : kind->second));
    CHECK(parsed.error().offset() <= blob.size());
    ++checked;
  }
  CHECK(checked == 68);
}

TEST_CASE("an error gives the path and the offset of the field, from the parser and the encoder alike") {
  info::DumpInfo message = load_of(std::vector(4, op({})));
  message.ops->at(3).inputs = {{{.address_type = info::AddressType::raw}}};
  Buffer blob = *encode(message);
  const auto input = info::DumpInfo::parse(blob)->ops()[3].inputs()[0].raw();
  const std::size_t offset = input.data() - blob.data() + offsetof(info::wire::Input, address_type);
  blob[offset] = std::byte{9};
  message.ops->at(3).inputs->at(0).address_type = static_cast<info::AddressType>(9);

  for (const ddgen::Error& error :
       {ddgen::Error(info::DumpInfo::parse(blob).error()), ddgen::Error(encode(message).error())}) {
    CHECK(error.kind() == ErrorKind::unknown_enum);
    CHECK(error.path() == "ops[3].inputs[0].address_type");
    CHECK(error.message() == fmt::format("ops[3].inputs[0].address_type at byte {}: 9 is not an AddressType", offset));
  }
}

TEST_CASE("the encoder refuses a load without a path, and takes an unload without one") {
  info::DumpInfo message = load_of({});
  message.dump_path.reset();
  CHECK(encode(message).error().path() == "dump_path");
  message.model.action = info::Action::unload;
  CHECK(encode(message));
}

TEST_CASE("parsing allocates nothing, whether it accepts or refuses") {
  for (const json& each : cases()) {
    const Buffer blob = blob_of(each);
    std::size_t dims = 0;
    const Allocations made = allocations_of([&] {
      const auto parsed = info::DumpInfo::parse(blob);
      if (!parsed) return;
      for (const auto one : parsed->ops()) {
        for (const auto input : one.inputs()) dims += input.shape().size();
      }
    });
    INFO(each["file"] << " has " << dims << " input dimensions");
    CHECK(made.count == 0);
  }
}

TEST_CASE("encoding into a buffer allocates nothing, and says when the buffer is too small") {
  const info::DumpInfo message = load_of({op({output(0x1000, 4)})});
  const Buffer expected = *encode(message);
  Buffer buffer(expected.size());
  CHECK(allocations_of([&] { static_cast<void>(encode_into(buffer, message)); }).count == 0);
  CHECK(buffer == expected);
  CHECK(encode_into(std::span(buffer).subspan(1), message).error().kind() == ErrorKind::no_room);
  CHECK(allocations_of([&] { static_cast<void>(encode(message)); }).count == 1);
}

}  // namespace
}  // namespace datadump::test
