#include "runtime/store/import/torch_views.hpp"

#include <algorithm>
#include <array>

#include "runtime/support/refuse.hpp"
#include "runtime/support/text.hpp"
#include "schema/containers.hpp"

namespace datadump::store {
namespace {

using PickleKind = Pickle::Kind;

constexpr std::size_t kMaxNesting = 64;
constexpr std::size_t kMaxViewName = 4096;
constexpr std::size_t kMaxViews = 1'000'000;

// Calls that give a plain value.
constexpr std::array<std::string_view, 8> kPlainCalls{"torch.Size",
                                                      "torch.device",
                                                      "_codecs.encode",
                                                      "builtins.complex",
                                                      "__builtin__.complex",
                                                      "numpy.core.multiarray.scalar",
                                                      "numpy._core.multiarray.scalar",
                                                      "__builtin__.bytes"};

// Whatever is missing reads as None.
const Pickle::Value& item_of(const Pickle::Value& value, std::size_t index) {
  static const Pickle::Value kNone;
  return index < value.items.size() ? *value.items[index] : kNone;
}

std::optional<Shape> integers_of(const Pickle::Value& value) {
  if (value.kind != PickleKind::sequence || value.items.size() > kMaxRank) return std::nullopt;
  Shape integers;
  for (const Pickle::Value* item : value.items) {
    if (item->kind != PickleKind::integer || item->integer < 0) return std::nullopt;
    integers.push_back(item->integer);
  }
  return integers;
}

class ViewFinder {
 public:
  Outcome visit(const Pickle::Value& value, const std::string& name, std::size_t depth) {
    // A value that is shared is visited each time, so a small pickle can stand for very many.
    if (depth > kMaxNesting || ++visits_ > Pickle::kMaxValues || name.size() > kMaxViewName || views.size() > kMaxViews)
      return refuse(ProblemKind::too_large, "it nests deeper than {} levels, holds itself, or has too many values",
                    kMaxNesting);
    if (value.kind == PickleKind::call)
      return visit_call(item_of(value, 0).text, item_of(value, 1), value, name, depth);
    if (value.kind == PickleKind::dictionary) return visit_pairs(value, 0, name, depth);
    if (value.kind == PickleKind::global && !value.text.starts_with("torch.")) return unknown(value.text);
    for (std::size_t i = 0; value.kind == PickleKind::sequence && i < value.items.size(); ++i) {
      if (Outcome done = visit(*value.items[i], below(name, fmt::to_string(i)), depth + 1); !done) return done;
    }
    return {};
  }

  std::vector<TorchView> views;

 private:
  static std::string below(const std::string& name, std::string_view key) {
    return fmt::format("{}{}{}", name, name.empty() ? "" : ".", key.substr(0, kMaxViewName + 1));
  }

  static Outcome unknown(std::string_view global) {
    return refuse(ProblemKind::unsupported, "it holds {}, which is not read; save tensors in dicts, lists and tuples",
                  global);
  }

  Outcome visit_pairs(const Pickle::Value& value, std::size_t first, const std::string& name, std::size_t depth) {
    for (std::size_t i = first; i + 1 < value.items.size(); i += 2) {
      const Pickle::Value& key = *value.items[i];
      const std::string word =
          key.kind == PickleKind::text
              ? key.text
              : fmt::to_string(key.kind == PickleKind::integer ? key.integer
                                                               : static_cast<std::int64_t>((i - first) / 2));
      if (Outcome done = visit(*value.items[i + 1], below(name, word), depth + 1); !done) return done;
    }
    return {};
  }

  Outcome visit_call(std::string_view function, const Pickle::Value& arguments, const Pickle::Value& call,
                     const std::string& name, std::size_t depth) {
    if (function == "collections.OrderedDict" || function == "collections.defaultdict")
      return visit_pairs(call, 2, name, depth);
    if (function.starts_with("torch._utils._rebuild_parameter")) return visit(item_of(arguments, 0), name, depth + 1);
    if (function == "torch._tensor._rebuild_from_type_v2" && depth <= kMaxNesting)
      return visit_call(item_of(arguments, 0).text, item_of(arguments, 2), call, name, depth + 1);
    if (function == "torch._utils._rebuild_tensor_v2") return add_view(arguments, {}, item_of(arguments, 6), name);
    if (function == "torch._utils._rebuild_tensor_v3")
      return add_view(arguments, item_of(arguments, 6).text, item_of(arguments, 7), name);
    if (function == "torch_npu.utils.storage._rebuild_npu_tensor") return add_view(arguments, {}, {}, name);
    return std::ranges::count(kPlainCalls, function) > 0 ? Outcome() : unknown(function);
  }

  Outcome add_view(const Pickle::Value& arguments, std::string_view dtype, const Pickle::Value& flags,
                   const std::string& name) {
    const Pickle::Value& storage = item_of(item_of(arguments, 0), 0);  // ("storage", class, key, location, count)
    const auto shape = integers_of(item_of(arguments, 2));
    const auto strides = integers_of(item_of(arguments, 3));
    if (item_of(storage, 0).text != "storage" || !shape || !strides || shape->size() != strides->size() ||
        item_of(arguments, 1).integer < 0)
      return refuse(ProblemKind::damaged, "the pickle of tensor '{}' is damaged", name);

    TorchView& view = views.emplace_back(TorchView{.name = name,
                                                   .storage_key = item_of(storage, 2).text.substr(0, kMaxViewName),
                                                   .offset = item_of(arguments, 1).integer,
                                                   .shape = *shape,
                                                   .strides = *strides});
    const std::string_view storage_class = item_of(storage, 1).text;
    const std::string_view type = dtype.empty() ? storage_class : dtype;
    const auto is_named = [&](const TorchTypeRow& row) {
      return type.substr(type.rfind('.') + 1) == (dtype.empty() ? row.storage.value_or("?") : row.label);
    };
    const auto* row = std::ranges::find_if(kTorchTypeRows, is_named);
    if (row == kTorchTypeRows.end()) return unknown(type.substr(0, kMaxViewName));
    view.data_type = row->data_type;
    if (dtype.empty()) view.storage_width = *describe(row->data_type)->bits / 8;
    if (std::ranges::any_of(flags.items, [](const Pickle::Value* each) { return each->integer != 0; }))
      view.problem = refuse(ProblemKind::unsupported,
                            "it is a conjugate or negative view; save it after resolve_conj().resolve_neg()");
    return {};
  }

  std::size_t visits_ = 0;
};

}  // namespace

Result<std::vector<TorchView>> find_torch_views(const Pickle::Value& root) {
  ViewFinder finder;
  if (Outcome visited = finder.visit(root, "", 0); !visited) return visited;
  return std::move(finder.views);
}

}  // namespace datadump::store
