// A dump info becomes a tree, which is printed as JSON or as an outline.
#include <array>

#include <nlohmann/json.hpp>

#include "runtime/analysis/report/terminal.hpp"
#include "runtime/store/import/heads.hpp"
#include "runtime/store/import/importers.hpp"
#include "runtime/support/input_file.hpp"
#include "runtime/support/refuse.hpp"
#include "runtime/tensor/wire_numbers.hpp"
#include "schema/dump_info.hpp"
#include "schema/op_mapping.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/show.hpp"

namespace datadump::cli {
namespace {

using Tree = nlohmann::ordered_json;

constexpr std::uint64_t kMaxDumpInfoSize = std::uint64_t{256} << 20;

// A tree takes many times the bytes of its message, so the operators become trees one at a time.
struct Decoded {
  using Visit = std::function<void(const Tree&)>;

  Tree head;
  std::string_view list_key;  // if the head has this member, it only keeps the place of the operators
  std::function<void(const Visit&)> for_each_operator = nullptr;
};

std::string address_text(std::uint64_t address) { return fmt::format("{:#x}", address); }

template <class Item, class Describe>
void add_list(Tree& tree, const char* key, const std::optional<std::vector<Item>>& items, Describe describe_item) {
  if (!items) return;
  tree[key] = Tree::array();
  for (const Item& item : *items) tree[key].push_back(describe_item(item));
}

template <class Descriptor>
Tree tree_of_tensor(const Descriptor& tensor) {
  Tree tree{{"data_type", store::type_label(tensor.data_type)}, {"format", format_label(tensor.format.primary)}};
  if (tensor.format.sub_format != 0) tree["sub_format"] = tensor.format.sub_format;
  if (tensor.shape) tree["shape"] = *tensor.shape;
  if (tensor.original_shape) tree["original_shape"] = *tensor.original_shape;
  if constexpr (requires { tensor.original_name; }) {
    if (tensor.original_name) tree["original_name"] = *tensor.original_name;
    tree["original_index"] = tensor.original_index;
    tree["original_data_type"] = store::type_label(tensor.original_data_type);
    tree["original_format"] = format_label(tensor.original_format.primary);
  }
  tree["address_type"] = name(tensor.address_type);
  tree["address"] = address_text(tensor.region.address);
  tree["offset"] = tensor.region.offset;
  tree["size"] = tensor.region.size;
  return tree;
}

Tree tree_of_op(const info::Op& op) {
  Tree tree{{"name", op.name},
            {"type", op.type},
            {"task_id", op.task_id},
            {"stream_id", op.stream_id},
            {"logic_stream_id", op.logic_stream_id},
            {"task_type", name(op.task_type)},
            {"block_dim", op.block_dim},
            {"is_multi_op", op.is_multi_op}};
  if (op.original_names) tree["original_names"] = *op.original_names;
  if (op.l1_sub_graph_no) tree["l1_sub_graph_no"] = *op.l1_sub_graph_no;
  const auto tree_of_area = [](const auto& area) {
    return Tree{{"type", name(area.type)}, {"address", address_text(area.address)}, {"size", area.size}};
  };
  add_list(tree, "inputs", op.inputs, tree_of_tensor<info::Input>);
  add_list(tree, "outputs", op.outputs, tree_of_tensor<info::Output>);
  add_list(tree, "workspaces", op.workspaces, tree_of_area);
  add_list(tree, "buffers", op.buffers, tree_of_area);
  add_list(tree, "memory", op.memory, [](const info::Memory& use) {
    return Tree{{"input_size", use.input_size},
                {"output_size", use.output_size},
                {"weight_size", use.weight_size},
                {"workspace_size", use.workspace_size},
                {"total_size", use.total_size}};
  });
  return tree;
}

Result<Decoded> decode_tlv(const std::string& path) {
  auto text = read_whole_file(path, kMaxDumpInfoSize);
  if (!text) return text.error();
  const auto bytes = std::make_shared<const std::string>(std::move(*text));
  const auto info = info::DumpInfo::parse(bytes_of(*bytes));
  if (!info) return refuse("the dump info is damaged: {}", info.error().message());
  const info::Model::View model = info->model();
  Tree tree{{"action", name(model.action())}, {"model_id", model.model_id()}};
  if (info->has_model_name()) tree["model_name"] = info->model_name();
  if (info->has_dump_path()) tree["dump_path"] = info->dump_path();
  tree["dump_mode"] = name(model.dump_mode());
  tree["dump_data"] = name(model.dump_data());
  tree["step_id_address"] = address_text(model.step_id_address());
  if (info->has_ops()) tree["ops"] = nullptr;
  return Decoded{std::move(tree), "ops", [bytes, ops = info->ops()](const Decoded::Visit& visit) {
                   for (const info::Op::View op : ops) visit(tree_of_op(op.to_value()));
                 }};
}

template <class Message>
Tree tree_of_message(const Message& message);

// A field of a protobuf message, by its C++ type and its name.
template <class T>
Tree tree_of_field(std::string_view field, const T& value) {
  if constexpr (std::is_enum_v<T>) {
    return is_known(value) ? Tree(name(value)) : Tree(static_cast<int>(value));
  } else if constexpr (std::is_same_v<T, std::uint64_t>) {
    return field == "address" || field.ends_with("_addr") ? Tree(address_text(value)) : Tree(value);
  } else if constexpr (std::is_same_v<T, dump_data::Shape>) {
    return value.dim;
  } else if constexpr (requires { typename T::Codec; }) {
    return tree_of_message(value);
  } else if constexpr (requires { value.has_value(); }) {
    return value ? tree_of_field(field, *value) : Tree();
  } else if constexpr (requires { typename T::value_type::Codec; }) {
    Tree items = Tree::array();
    for (const auto& item : value) items.push_back(tree_of_message(item));
    return items;
  } else {
    return value;
  }
}

// The fields that are on the wire, and those whose 0 has a meaning.
template <class Message>
Tree tree_of_message(const Message& message) {
  Tree tree = Tree::object();
  for_each_field(message, [&]<class T>(const char* field, const T& value) {
    if (std::is_enum_v<T> || value != T()) tree[field] = tree_of_field(field, value);
  });
  if constexpr (requires { message.data_type; }) {
    const DataType type = from_dump_code(message.data_type);
    if (type != DataType::undefined) tree["data_type"] = store::type_label(type);
    const PackedFormat format = unpack_format(message.format);
    tree["format"] = format_label(format.primary);
    if (format.sub_format != 0) tree["sub_format"] = format.sub_format;
  }
  return tree;
}

// Protobuf has no mark of its own, so this is for a file that is no dump. It counts as a dump info if it names
// something to act on, or if its first fault lies in a field of one.
std::optional<Result<Decoded>> decode_mapping(const InputFile& file, const std::string& path) {
  store::Dump dump{.file = std::make_shared<const std::string>(path)};
  if (file.size() > kMaxDumpInfoSize || store::read_head(file, dump)) return std::nullopt;
  const auto dumps = store::read_dumps({dump.file, 0, ""}, /*must_be_dump=*/false);
  if (!dumps.empty() && dumps[0].kind != store::FileKind::raw) return std::nullopt;
  const auto bytes = read_whole_file(path, kMaxDumpInfoSize);
  if (!bytes) return std::nullopt;
  auto message = mapping::OpMappingInfo::parse(bytes_of(*bytes));
  if (!message && message.error().path().empty()) return std::nullopt;
  if (!message) return refuse("it is no dump file, and as a dump info it is damaged: {}", message.error().message());
  if (message->task.empty() && !message->model_id && message->dump_path.empty()) return std::nullopt;
  mapping::OpMappingInfo head = *std::move(message);
  const auto tasks = std::make_shared<const std::vector<mapping::Task>>(std::exchange(head.task, {}));
  head.task.resize(tasks->empty() ? 0 : 1);
  Tree tree = tree_of_message(head);
  tree["flag"] = tree_of_field("flag", static_cast<info::Action>(head.flag));
  return Decoded{std::move(tree), "task", [tasks](const Decoded::Visit& visit) {
                   for (const mapping::Task& task : *tasks) visit(tree_of_message(task));
                 }};
}

// A dump file has the upper half of its head's length where a dump info has its magic. A protobuf can have the magic
// there as text, but not behind a small version.
bool starts_like_tlv(const InputFile& file) {
  info::wire::DumpInfo start{};
  return file.read_at(0, std::as_writable_bytes(std::span(&start, 1))) && start.magic == info::kMagic &&
         start.version <= UINT8_MAX;
}

std::string json_text(const Tree& tree) {
  return tree.dump(-1, ' ', /*ensure_ascii=*/true, Tree::error_handler_t::replace);
}

void print_outline(const Tree& tree, const std::string& indent) {
  for (const auto& [key, value] : tree.items()) {
    if (value.is_object()) {
      print_line("{}{}:", indent, key);
      print_outline(value, indent + "  ");
    } else if (value.is_array() && !value.empty() && value[0].is_object()) {
      for (std::size_t i = 0; i < value.size(); ++i)
        print_outline(Tree{{fmt::format("{}[{}]", key, i), value[i]}}, indent);
    } else {
      print_line("{}{}: {}", indent, key, value.is_string() ? value.get<std::string>() : json_text(value));
    }
  }
}

void print_as_json(const Decoded& decoded) {
  const char* before_member = "{";
  for (const auto& [key, value] : decoded.head.items()) {
    const bool is_list = key == decoded.list_key;
    fmt::print("{}\"{}\":{}", std::exchange(before_member, ","), key, is_list ? "[" : json_text(value));
    if (!is_list) continue;
    const char* comma = "";
    decoded.for_each_operator([&](const Tree& op) { fmt::print("{}{}", std::exchange(comma, ","), json_text(op)); });
    fmt::print("]");
  }
  fmt::print("}}\n");
}

void print_as_outline(const Decoded& decoded) {
  for (const auto& [key, value] : decoded.head.items()) {
    if (key != decoded.list_key) {
      print_outline(Tree{{key, value}}, "");
      continue;
    }
    std::size_t count = 0;
    decoded.for_each_operator([&](const Tree& op) {
      print_outline(Tree{{fmt::format("{}[{}]", decoded.list_key, count++), op}}, "");
    });
    if (count == 0) print_line("{}: []", decoded.list_key);
  }
}

}  // namespace

std::optional<int> show_dump_info(const std::string& path, bool as_json) {
  const auto file = InputFile::open(path.c_str());
  if (!file) return std::nullopt;
  const auto decoded = starts_like_tlv(*file) ? decode_tlv(path) : decode_mapping(*file, path);
  if (!decoded) return std::nullopt;
  if (!*decoded) return fail(decoded->error().in(path));
  as_json ? print_as_json(**decoded) : print_as_outline(**decoded);
  return kExitFine;
}

}  // namespace datadump::cli
