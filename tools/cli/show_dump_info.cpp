// A dump info becomes a tree, which is printed as JSON or as an outline.
#include <array>

#include <nlohmann/json.hpp>

#include "runtime/store/dump.hpp"
#include "runtime/support/input_file.hpp"
#include "schema/dump_info.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/show.hpp"
#include "tools/cli/terminal.hpp"

namespace datadump::cli {
namespace {

using Tree = nlohmann::ordered_json;

constexpr std::uint64_t kMaxDumpInfoSize = std::uint64_t{256} << 20;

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

Result<Tree> tree_of_tlv(Bytes bytes) {
  const auto view = info::DumpInfo::parse(bytes);
  if (!view) return failure(Status::invalid_param, "the dump info is damaged: {}", view.error().message());
  const info::DumpInfo info = view->to_value();
  Tree tree{{"action", name(info.model.action)}, {"model_id", info.model.model_id}};
  if (info.model_name) tree["model_name"] = *info.model_name;
  if (info.dump_path) tree["dump_path"] = *info.dump_path;
  tree["dump_mode"] = name(info.model.dump_mode);
  tree["dump_data"] = name(info.model.dump_data);
  tree["step_id_address"] = address_text(info.model.step_id_address);
  add_list(tree, "ops", info.ops, tree_of_op);
  return tree;
}

// A dump file has the upper half of its head's length where a dump info has its magic.
bool starts_like_tlv(const InputFile& file) {
  info::wire::DumpInfo start{};
  return file.read_at(0, std::as_writable_bytes(std::span(&start, 1))) && start.magic == info::kMagic;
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

}  // namespace

std::optional<int> show_dump_info(const std::string& path, bool as_json) {
  const auto file = InputFile::open(path.c_str());
  if (!file || !starts_like_tlv(*file)) return std::nullopt;
  const auto bytes = read_whole_file(path, kMaxDumpInfoSize);
  const auto tree = bytes ? tree_of_tlv(bytes_of(*bytes)) : bytes.error();
  if (!tree) return fail(tree.error().in(path));
  as_json ? print_text_line(json_text(*tree)) : print_outline(*tree, "");
  return kExitFine;
}

}  // namespace datadump::cli
