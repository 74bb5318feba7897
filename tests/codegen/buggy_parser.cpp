// A dump-info parser as someone would write it by hand, with the bugs that such parsers have, each behind a switch.
// For each bug, and first for none, it prints a line: the bug, and the first fixture that the parser fails.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "datadump_info_dump_info_fixtures.h"

namespace {

std::string planted;
std::set<std::string> all_bugs;

bool bug(const std::string& name) {
  all_bugs.insert(name);
  return name == planted;
}

struct Refusal {};

void require(bool holds) {
  if (!holds) throw Refusal{};
}

struct Bytes {
  std::string_view left;

  Bytes take(std::uint64_t size) {
    require(size <= left.size());
    const Bytes part{left.substr(0, size)};
    left.remove_prefix(size);
    return part;
  }
  std::uint64_t number(std::size_t size) {
    const std::string_view bytes = take(size).left;
    std::uint64_t value = 0;
    for (std::size_t i = size; i-- > 0;) value = value << 8 | static_cast<unsigned char>(bytes[i]);
    return value;
  }
  std::uint64_t i32() { return static_cast<std::int32_t>(number(4)); }
  Bytes sized(const std::string& what) {
    const std::uint64_t length = number(4);
    if (bug(what + " length in 8 bits")) return take(length & 0xFF);
    if (bug(what + " length in 16 bits")) return take(length & 0xFFFF);
    return take(bug(what + " length is cut to what is left") ? std::min<std::uint64_t>(length, left.size()) : length);
  }
  void end(const std::string& what) const { require(left.empty() || bug("bytes may follow " + what)); }
};

// By path: a number, or the bytes of a string.
using Values = std::map<std::string, std::string>;

class Parser {
 public:
  Values parse(Bytes in) {
    require(in.number(4) == 0 || bug("version is not checked"));
    const std::uint64_t magic = in.number(4);
    require(magic == 0x5A5A5A5A || (bug("magic in 16 bits") && (magic & 0xFFFF) == 0x5A5A));
    const auto seen = tags(in, "info", 4, [&](std::uint64_t tag, Bytes value) {
      if (tag == 0) text("model_name", value, bug("model name in char[64]") ? 63 : SIZE_MAX);
      if (tag == 1) list("ops", value, "ops", &Parser::op);
      if (tag == 2) model(value);
      if (tag == 3) text("dump_path", value, bug("dump path in char[PATH_MAX]") ? 4095 : SIZE_MAX);
    });
    require(seen.count(2) > 0 || bug("the model may be missing"));
    if (values_.count("model.action") > 0 && values_["model.action"] == "1") {
      require(seen.count(0) > 0 && seen.count(3) > 0 && (seen.count(1) > 0 || bug("a load needs no ops")));
      require(!values_["model_name"].empty() && (!values_["dump_path"].empty() || bug("a dump path may be empty")));
    }
    return values_;
  }

 private:
  void put(const std::string& path, std::uint64_t number) { values_[path] = std::to_string(number); }
  void text(const std::string& path, Bytes value, std::size_t room = SIZE_MAX) {
    values_[path] = value.left.substr(0, bug("strings end at a NUL") ? value.left.find('\0') : room);
  }
  void below(const std::string& path, std::uint64_t number, std::uint64_t end, const std::string& what) {
    if (end > 2 && bug(what + " in 16 bits")) number &= 0xFFFF;
    require(number < end + (bug(what + " may be one too high") ? 1 : 0));
    require(number + 1 < end || !bug(what + " cannot have its last value"));
    put(path, number);
  }

  // Returns the known tags that occurred.
  static std::set<std::uint64_t> tags(Bytes in, const std::string& level, std::uint64_t known,
                                      const std::function<void(std::uint64_t, Bytes)>& read) {
    std::set<std::uint64_t> seen;
    std::set<std::uint64_t> unknown;
    while (!in.left.empty() && !(in.left.size() < 8 && bug("half a frame may end the " + level))) {
      std::uint64_t tag = in.number(4);
      if (bug(level + " tag in 16 bits")) tag &= 0xFFFF;
      const Bytes value = in.sized(level + " frame");
      if (tag >= known) {
        if (bug(level + " stops at an unknown tag")) break;
        require(!bug(level + " refuses an unknown tag"));
        require(unknown.insert(tag).second || !bug(level + " refuses a repeated unknown tag"));
        require(!value.left.empty() || !bug(level + " refuses an empty unknown tag"));
        require(value.left.size() < 256 || !bug(level + " refuses a long unknown tag"));
        continue;
      }
      require(seen.empty() || tag > *seen.rbegin() || !bug(level + " wants its tags in order"));
      require(seen.insert(tag).second || bug(level + " takes a tag twice"));
      read(tag, value);
    }
    return seen;
  }

  void list(const std::string& path, Bytes in, const std::string& what,
            void (Parser::*item)(const std::string&, Bytes&)) {
    std::uint64_t count = in.number(4);
    if (bug("count of " + what + " in 8 bits")) count &= 0xFF;
    if (bug("count of " + what + " in 16 bits")) count &= 0xFFFF;
    require(count <= 64 || !bug("room for 64 " + what));
    require(count > 0 || !bug("no " + what + " are refused"));
    for (std::uint64_t i = 0; i < count; ++i) (this->*item)(path + "[" + std::to_string(i) + "].", in);
    put(path, count);
    in.end(what);
  }

  void model(Bytes in) {
    below("model.action", in.number(4), 2, "action");
    const std::uint64_t id = in.number(4);
    put("model.model_id", bug("model id is signed") ? static_cast<std::int32_t>(id) : id);
    const std::uint64_t counter = in.number(8);
    put("model.step_id_address", bug("an address in 48 bits") ? counter << 16 >> 16 : counter);
    const bool swapped = bug("loop addresses are swapped");
    put(swapped ? "model.loop_cond_address" : "model.iterations_per_loop_address", in.number(8));
    put(swapped ? "model.iterations_per_loop_address" : "model.loop_cond_address", in.number(8));
    below("model.dump_mode", in.number(4), 3, "dump mode");
    const std::uint64_t data = in.number(8);
    below("model.dump_data", bug("dump data in 32 bits") ? data & 0xFFFFFFFF : data, 2, "dump data");
    text("model.extra", in.sized("model extra"));
    in.end("the model");
  }

  void op(const std::string& at, Bytes& in) {
    const bool swapped = bug("task and stream are swapped");
    below(at + (swapped ? "stream_id" : "task_id"), in.number(4), 65536, "task id");
    below(at + (swapped ? "task_id" : "stream_id"), in.number(4), 65536, "stream id");
    put(at + "logic_stream_id", in.number(4));
    below(at + "task_type", in.number(4), 6, "task type");
    put(at + "block_dim", in.number(4) & (bug("block dim in 16 bits") ? 0xFFFF : UINT64_MAX));
    below(at + "is_multi_op", in.number(1) & (bug("a bool is its lowest bit") ? 1 : 0xFF), 2, "a bool");
    const auto seen = tags(in.sized("op"), "op", 9, [&](std::uint64_t tag, Bytes value) { op_tag(at, tag, value); });
    require(seen.count(0) > 0 && (seen.count(1) > 0 || bug("an op needs no type")));
  }

  void op_tag(const std::string& at, std::uint64_t tag, Bytes value) {
    if (tag < 2) {
      require(!value.left.empty() || (tag == 0 && bug("a name may be empty")));
      const bool is_name = (tag == 0) != bug("name and type are swapped");
      text(at + (is_name ? "name" : "type"), value, bug("op name in char[256]") ? 255 : SIZE_MAX);
    }
    if (tag == 2) {
      std::size_t count = 0;
      while (!value.left.empty() && !(count == 16 && bug("room for 16 original names"))) {
        text(at + "original_names[" + std::to_string(count++) + "]", value.sized("original name"));
      }
      put(at + "original_names", count);
    }
    if (tag == 3) text(at + "l1_sub_graph_no", value);
    if (tag == 4) list(at + "inputs", value, "inputs", &Parser::input);
    if (tag == 5) list(at + "outputs", value, "outputs", &Parser::output);
    if (tag == 6) list(at + "workspaces", value, "workspaces", &Parser::workspace);
    if (tag == 7) list(at + "buffers", value, "buffers", &Parser::buffer);
    if (tag == 8) list(at + "memory", value, "memory", &Parser::memory);
  }

  void input(const std::string& at, Bytes& in) { tensor(at, in, "input"); }
  void output(const std::string& at, Bytes& in) { tensor(at, in, "output"); }

  void tensor(const std::string& at, Bytes& in, const std::string& side) {
    const bool is_output = side == "output";
    const bool swapped = is_output && bug("the two data types are swapped");
    put(at + (swapped ? "original_data_type" : "data_type"), in.i32());
    format(at + "format.", in.number(4));
    below(at + "address_type", in.number(4), 6, side + " address type");
    if (is_output) {
      put(at + "original_index", bug("original index is unsigned") ? in.number(4) : in.i32());
      put(at + (swapped ? "data_type" : "original_data_type"), in.i32());
      format(at + "original_format.", in.number(4));
    }
    const std::uint64_t address = in.number(8);
    const std::uint64_t offset = in.number(8);
    require(offset <= UINT64_MAX - address || bug("an address may wrap"));
    require(offset != UINT64_MAX - address || !bug("an address may not reach the top"));
    put(at + "region.address", address + (bug("the offset is added") ? offset : 0));
    put(at + "region.offset", offset);
    put(at + "region.size", in.number(8) & (bug("a size in 32 bits") ? 0xFFFFFFFF : UINT64_MAX));
    tags(in.sized(side), side, 3, [&](std::uint64_t tag, Bytes value) {
      if (tag < 2) return shape(at + ((tag == 0) != bug("the shapes are swapped") ? "shape" : "original_shape"), value);
      require(is_output || bug("an input may have an original name"));
      text(at + "original_name", value);
    });
  }

  void format(const std::string& at, std::uint64_t word) {
    put(at + "primary", word & 0xFF);
    put(at + "sub_format", word >> 8 & (bug("a sub format in 8 bits") ? 0xFF : 0xFFFF));
    put(at + "c0_code", word >> 24 & (bug("the C0 code takes the high bits too") ? 0xFF : 0xF));
    put(at + "high_bits", word >> 28);
  }

  void shape(const std::string& path, Bytes in) {
    std::size_t rank = 0;
    for (; in.left.size() >= (bug("half a dimension is dropped") ? 8 : 1) && !(rank == 8 && bug("dims[8]")); ++rank) {
      const std::uint64_t size = in.number(8);
      require(size >> 63 == 0 || !bug("a negative dimension is refused"));
      put(path + "[" + std::to_string(rank) + "]", bug("a dimension in 32 bits") ? size & 0xFFFFFFFF : size);
    }
    put(path, rank);
  }

  void workspace(const std::string& at, Bytes& in) { scratch(at, in, 4); }
  void buffer(const std::string& at, Bytes& in) { scratch(at, in, 1); }

  void scratch(const std::string& at, Bytes& in, std::size_t type_size) {
    require(in.number(type_size) == 0 || (type_size == 1 && bug("a buffer's type is not checked")));
    put(at + "type", 0);
    for (const char* name : {"address", "size"}) put(at + name, in.number(8));
    text(at + "extra", in.sized("scratch extra"));
  }

  void memory(const std::string& at, Bytes& in) {
    const bool swapped = bug("weight and workspace sizes are swapped");
    for (const char* name :
         {"input", "output", swapped ? "workspace" : "weight", swapped ? "weight" : "workspace", "total"}) {
      put(at + name + "_size", in.number(8));
    }
    text(at + "extra", in.sized("memory extra"));
  }

  Values values_;
};

std::string_view view(const std::uint8_t* data, std::uint64_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

bool passes(std::size_t index) {
  const DatadumpInfoDumpInfoFixture& fixture = datadump_info_dump_info_fixtures[index];
  Values expected;
  for (const auto* value = datadump_info_dump_info_fixture_values[index]; value->path != nullptr; ++value) {
    if (std::string_view(value->path).find("unknown") != std::string_view::npos) continue;  // this parser skips them
    expected[value->path] = value->data != nullptr ? view(value->data, value->number) : std::to_string(value->number);
  }
  try {
    return Parser().parse({view(fixture.data, fixture.size)}) == expected && fixture.error == nullptr;
  } catch (const Refusal&) {
    return fixture.error != nullptr;
  }
}

void try_planted() {
  std::size_t index = 0;
  while (index < DATADUMP_INFO_DUMP_INFO_FIXTURE_COUNT && passes(index)) ++index;
  const bool is_caught = index < DATADUMP_INFO_DUMP_INFO_FIXTURE_COUNT;
  std::printf("%s: %s\n", planted.c_str(), is_caught ? datadump_info_dump_info_fixtures[index].name : "");
}

}  // namespace

int main() {
  planted = "none";
  try_planted();
  for (const std::string& each : std::set(all_bugs)) {
    planted = each;
    try_planted();
  }
}
