#include "runtime/store/import/torch_views.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <unordered_set>

#include "runtime/store/import/pickled_arrays.hpp"
#include "runtime/support/refuse.hpp"
#include "runtime/support/text.hpp"

namespace datadump::store {
namespace {

using Pickled = Pickle::Value;
using PickleKind = Pickle::Kind;

constexpr std::size_t kMaxNesting = 64;
constexpr std::size_t kMaxViewName = 4096;
constexpr std::size_t kMaxViews = 1'000'000;

std::string name_below(const std::string& name, std::string_view key) {
  return fmt::format("{}{}{}", name, name.empty() ? "" : ".", key.substr(0, kMaxViewName + 1));
}

std::string_view last_word(std::string_view dotted) { return dotted.substr(dotted.rfind('.') + 1); }

// Its id is ("storage", class, key, location, count).
bool is_storage(const Pickled& value) { return value.kind == PickleKind::persistent && value[0][0].text == "storage"; }

// Whether it makes a tensor whose elements are not in a storage of the file.
bool is_tensor_without_storage(std::string_view function) {
  return function == "torch._utils._rebuild_meta_tensor_no_storage" || function == "torch.storage._load_from_bytes";
}

// The argument that stands for the result of a call, and so has its name.
std::optional<std::size_t> wrapped_argument(std::string_view function) {
  if (function.ends_with("reg._reconstructor")) return 2;
  const bool is_builtin = function.starts_with("builtins.") || function.starts_with("__builtin__.");
  const bool wraps = (is_builtin && function.ends_with("set")) || function.starts_with("torch.return_types.") ||
                     function == "collections.deque" || function.starts_with("torch._utils._rebuild_parameter") ||
                     function.starts_with("torch._utils._rebuild_device_tensor_from_");
  return wraps ? std::optional(0) : std::nullopt;
}

// `dtype` is empty if the class of the storage tells the type.
void set_view_type(std::string_view storage_class, std::string_view dtype, TorchView& view) {
  const auto* stored =
      std::ranges::find(kTorchTypeRows, std::optional(last_word(storage_class)), &TorchTypeRow::storage);
  if (stored != kTorchTypeRows.end()) view.storage_width = *describe(stored->data_type)->bits / 8;
  const auto* row = dtype.empty() ? stored : std::ranges::find(kTorchTypeRows, last_word(dtype), &TorchTypeRow::label);
  const auto* fnuz = std::ranges::find(kFnuzTypeRows, last_word(dtype), &FnuzTypeRow::torch_label);
  if (row != kTorchTypeRows.end()) {
    view.data_type = row->data_type;
  } else if (fnuz != kFnuzTypeRows.end()) {
    view.data_type = DataType::uint8;
    view.fnuz = fnuz;
  } else {
    view.problem =
        refuse(ProblemKind::unsupported, "its type, {:.100}, is not read", dtype.empty() ? storage_class : dtype);
  }
}

TorchView view_of_storage(const Pickled& storage, std::string_view dtype, const std::string& name) {
  const Pickled& id = storage[0];
  TorchView view{.name = name,
                 .storage_key = id[2].text.substr(0, kMaxViewName),
                 .shape = {std::max<std::int64_t>(id[4].integer, 0)},
                 .strides = {1}};
  set_view_type(id[1].text, dtype, view);
  return view;
}

// `arguments` begin with the storage, the offset, the shape and the strides.
TorchView view_of_tensor(const Pickled& arguments, std::string_view dtype, const Pickled& flags,
                         const std::string& name) {
  if (!is_storage(arguments[0]))
    return {.name = name, .problem = refuse(ProblemKind::unsupported, "its elements are not in a storage of the file")};
  TorchView view = view_of_storage(arguments[0], dtype, name);
  const auto shape = arguments[2].dimensions();
  const auto strides = arguments[3].dimensions();
  if (!shape || !strides || shape->size() != strides->size() || arguments[1].integer < 0) {
    view.problem = refuse(ProblemKind::damaged, "its pickle is damaged, or its rank is above {}", kMaxRank);
    return view;
  }
  view.offset = arguments[1].integer;
  view.shape = *shape;
  view.strides = *strides;
  if (std::ranges::any_of(flags.items, [](const Pickled* each) { return each->integer != 0; }))
    view.problem = refuse(ProblemKind::unsupported,
                          "it is a conjugate or negative view; save it after resolve_conj().resolve_neg()");
  return view;
}

std::shared_ptr<const Tensor> tensor_of_number(const Pickled& number) {
  Tensor tensor{.data_type = number.kind == PickleKind::real ? DataType::float64 : DataType::int64,
                .size = sizeof(number.integer)};
  const Bytes bytes = std::as_bytes(std::span(&number.integer, 1));
  tensor.storage.memory = std::make_shared<const Buffer>(bytes.begin(), bytes.end());
  return std::make_shared<const Tensor>(std::move(tensor));
}

class ViewFinder {
 public:
  // A tensor or a container that is shared is listed under each of its names, so a small pickle can stand for very
  // many.
  [[nodiscard]] bool is_past_limits() const { return visits_ > Pickle::kMaxValues || views.size() > kMaxViews; }

  void visit(const Pickled& value, const std::string& name) {
    ++visits_;
    if (value.items.empty() || is_past_limits() || closed_.contains(&value)) return;
    if (depth_ >= kMaxNesting || name.size() > kMaxViewName) return give_up_on(value, name);
    const std::size_t found = views.size();
    closed_.insert(&value);
    ++depth_;
    const bool is_object = value.kind == PickleKind::call && !visit_tensor(value[0].text, value[1], value, name);
    if (is_object) visit_object(value, name);
    if (is_storage(value)) views.push_back(view_of_storage(value, {}, name));
    if (value.kind == PickleKind::dictionary) visit_pairs(value, 0, name);
    if (value.kind == PickleKind::sequence) visit_items(value, name);
    --depth_;
    // Objects point at each other freely, so each is entered once.
    const bool is_plain = !is_object || value[0].text.starts_with("collections.") || wrapped_argument(value[0].text);
    if (views.size() > found && is_plain) closed_.erase(&value);
  }

  std::vector<TorchView> views;

 private:
  void visit_items(const Pickled& sequence, const std::string& name) {
    visits_ += sequence.items.size() / 2;  // what is skipped below takes time too
    for (std::size_t i = 0; i < sequence.items.size() && !is_past_limits(); ++i) {
      if (!sequence[i].items.empty()) visit(sequence[i], name_below(name, fmt::to_string(i)));
    }
  }

  // With `are_attributes`, those in which a module keeps its parts add nothing to a name, as in its state_dict.
  void visit_pairs(const Pickled& value, std::size_t first, const std::string& name, bool are_attributes = false) {
    for (std::size_t i = first; i + 1 < value.items.size() && !is_past_limits(); i += 2) {
      const Pickled& key = value[i];
      const std::string word =
          key.kind == PickleKind::text || key.kind == PickleKind::bytes
              ? key.text.substr(0, kMaxViewName + 1)
              : fmt::to_string(key.kind == PickleKind::integer ? key.integer
                                                               : static_cast<std::int64_t>((i - first) / 2));
      const bool is_part_of_module =
          are_attributes && (word == "_modules" || word == "_parameters" || word == "_buffers");
      if (!key.items.empty()) visit(key, name_below(name, word + ".key"));
      visit(value[i + 1], is_part_of_module ? name : name_below(name, word));
    }
  }

  // As a rule it is a dictionary of attributes, or a pair of those and of slots.
  void visit_state(const Pickled* state, const std::string& name) {
    if (state == nullptr) return;
    const auto is_table = [](const Pickled* each) {
      return each->kind == PickleKind::dictionary || each->kind == PickleKind::other;
    };
    if (state->kind == PickleKind::dictionary) return visit_pairs(*state, 0, name, /*are_attributes=*/true);
    if (state->items.size() != 2 || !std::ranges::all_of(state->items, is_table)) return visit(*state, name);
    for (const Pickled* table : state->items) visit_pairs(*table, 0, name, /*are_attributes=*/true);
  }

  void visit_object(const Pickled& call, const std::string& name) {
    const Pickled& arguments = call[1];
    if (const auto wrapped = wrapped_argument(call[0].text)) {
      visit(arguments[*wrapped], name);
      if (call[0].text.ends_with("_with_state")) visit_state(&arguments[3], name);
    } else {
      visit(call[0], name);  // a bound method holds its object
      visit_items(arguments, name);
    }
    visit_pairs(call, 2, name);
    visit_state(call.state, name);
  }

  // False if `function` makes no tensor.
  bool visit_tensor(std::string_view function, const Pickled& arguments, const Pickled& call, const std::string& name) {
    if (function == "torch._utils._rebuild_tensor_v2") {
      views.push_back(view_of_tensor(arguments, {}, arguments[6], name));
    } else if (function == "torch._utils._rebuild_tensor_v3") {
      views.push_back(view_of_tensor(arguments, arguments[6].text, arguments[7], name));
    } else if (function == "torch._utils._rebuild_tensor" ||
               function == "torch_npu.utils.storage._rebuild_npu_tensor") {
      views.push_back(view_of_tensor(arguments, {}, {}, name));
    } else if (function == "torch._utils._rebuild_qtensor") {
      add_quantised(arguments, name);
    } else if (function == "torch._utils._rebuild_sparse_tensor") {
      add_sparse(arguments, name);
    } else if (function == "torch._tensor._rebuild_from_type_v2" && &arguments == &call[1]) {
      add_subclass(call, name);
    } else if (is_tensor_without_storage(function)) {
      add_problem(name, refuse(ProblemKind::unsupported,
                               "its elements are not in a storage of the file, as on the device meta"));
    } else if (is_pickled_array(call)) {
      add_array(call, name);
    } else {
      return false;
    }
    return true;
  }

  // Its integers, and beside them what turns them into values.
  void add_quantised(const Pickled& arguments, const std::string& name) {
    views.push_back(view_of_tensor(arguments, {}, {}, name));
    for (std::size_t i = 1; const char* part : {"scale", "zero_point"}) {
      const Pickled& value = arguments[4][i++];
      if (value.kind == PickleKind::real || value.kind == PickleKind::integer)
        views.push_back({.name = name_below(name, part), .in_pickle = tensor_of_number(value)});
      visit(value, name_below(name, part));
    }
  }

  // Its parts, since all of it may be far too large to hold.
  void add_sparse(const Pickled& arguments, const std::string& name) {
    using Parts = std::vector<std::string_view>;
    const std::string_view layout = arguments[0][1][0].text;
    const Parts parts = layout.ends_with("sr")   ? Parts{"crow_indices", "col_indices", "values"}
                        : layout.ends_with("sc") ? Parts{"ccol_indices", "row_indices", "values"}
                                                 : Parts{"indices", "values"};
    for (std::size_t i = 0; i < parts.size(); ++i) visit(arguments[1][i], name_below(name, parts[i]));
  }

  // The arguments are a function, the class, the function's arguments, and attributes. A wrapper such as DTensor has
  // its elements only in those.
  void add_subclass(const Pickled& call, const std::string& name) {
    const Pickled& arguments = call[1];
    const std::size_t found = views.size();
    if (!visit_tensor(arguments[0].text, arguments[2], call, name)) visit_items(arguments[2], name);
    visit_state(&arguments[3], name);
    if (views.size() == found)
      add_problem(name,
                  refuse(ProblemKind::unsupported, "it is a {:.100} that holds no plain tensor", arguments[1].text));
  }

  void add_array(const Pickled& call, const std::string& name) {
    if (const Pickled* objects = objects_of_array(call)) return visit(*objects, name);
    const auto [known, is_new] = arrays_.try_emplace(&call);
    if (auto tensor = is_new ? tensor_of_array(call) : std::nullopt)
      known->second = std::make_shared<const Tensor>(std::move(*tensor));
    if (known->second) views.push_back({.name = name, .in_pickle = known->second});
  }

  void add_problem(const std::string& name, Outcome problem) {
    views.push_back({.name = name.substr(0, kMaxViewName), .problem = std::move(problem)});
  }

  // What nests too deeply is a problem only if it holds a tensor.
  void give_up_on(const Pickled& value, const std::string& name) {
    bool has_tensor = false;
    for (std::vector<const Pickled*> waiting{&value}; !waiting.empty();) {
      const Pickled& next = *waiting.back();
      waiting.pop_back();
      if (next.items.empty() || closed_.contains(&next) || !searched_.insert(&next).second) continue;
      has_tensor = has_tensor || is_storage(next) || is_pickled_array(next) || is_tensor_without_storage(next[0].text);
      waiting.insert(waiting.end(), next.items.begin(), next.items.end());
      if (next.state != nullptr) waiting.push_back(next.state);
    }
    if (has_tensor)
      add_problem(name,
                  refuse(ProblemKind::too_large, "it holds a tensor below {} levels, or under a name of over {} bytes",
                         kMaxNesting, kMaxViewName));
  }

  std::size_t visits_ = 0;
  std::size_t depth_ = 0;
  std::unordered_set<const Pickled*> closed_;  // those that are being visited, and those that need no second visit
  std::unordered_set<const Pickled*> searched_;
  std::unordered_map<const Pickled*, std::shared_ptr<const Tensor>> arrays_;
};

}  // namespace

Result<std::vector<TorchView>> find_torch_views(const Pickle::Value& root, const std::string& root_name) {
  ViewFinder finder;
  finder.visit(root, root_name);
  if (!finder.is_past_limits()) return std::move(finder.views);
  return refuse(ProblemKind::too_large, "it has more than {} values or {} tensors", Pickle::kMaxValues, kMaxViews);
}

}  // namespace datadump::store
