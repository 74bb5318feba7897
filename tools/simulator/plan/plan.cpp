#include "tools/simulator/plan/plan.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "runtime/capture/capture.hpp"
#include "runtime/format/file_name.hpp"
#include "runtime/support/json_item.hpp"

namespace datadump::plan {
namespace {

constexpr std::uint64_t kMaxSteps = 1'000'000;
constexpr std::uint64_t kMaxStream = 255;  // each is a thread
constexpr std::uint64_t kMaxTasks = std::uint64_t{UINT16_MAX} + 1;
constexpr std::uint64_t kMaxSize = std::uint64_t{1} << 48;

template <class Rows, class Row = typename Rows::value_type>
auto read_enum(const JsonItem& item, const Rows& rows, std::string_view Row::*spelling = &Row::name) {
  std::vector<std::string_view> choices;
  choices.reserve(rows.size());
  for (const Row& row : rows) choices.push_back(row.*spelling);
  return rows[item.choice(choices)].value;
}

DataType read_data_type(const JsonItem& item) {
  return item.text() == "bool" ? DataType::boolean : read_enum(item, kDataTypeRows);
}

Shape read_shape(const JsonItem& item) {
  Shape shape;
  for (const JsonItem& dim : item.elements()) shape.push_back(static_cast<std::int64_t>(dim.integer(0, kMaxSize)));
  return shape;
}

class PlanReader {
 public:
  explicit PlanReader(std::filesystem::path directory) : directory_(std::move(directory)) {}

  Plan read(const JsonItem& root) {
    root.allow_only({"model", "model_id", "steps", "mode", "data", "library", "tensors", "tasks"});
    if (const auto item = root.find("model")) plan_.model_name = item->text();
    if (const auto item = root.find("model_id"))
      plan_.model_id = static_cast<std::uint32_t>(item->integer(0, UINT32_MAX));
    if (const auto item = root.find("steps")) steps_ = item->integer(1, kMaxSteps);
    if (const auto item = root.find("mode")) plan_.mode = read_enum(*item, info::kDumpModeRows);
    if (const auto item = root.find("data")) plan_.data = read_enum(*item, info::kDumpDataRows);

    const JsonItem task_list = root.require("tasks");
    const std::vector<JsonItem> tasks = task_list.elements();
    if (tasks.empty() || tasks.size() > kMaxTasks) task_list.refuse(fmt::format("a plan has 1 to {} tasks", kMaxTasks));
    if (const auto item = root.find("library")) {
      const auto library = kernel::Library::open(directory_ / item->text());
      if (!library) item->refuse(library.error().reason());
      library_ = *library;
      plan_.library = library->path();
    }
    if (const auto tensors = root.find("tensors")) {
      for (const auto& [name, item] : tensors->members()) add_tensor(name, item);
    }
    for (const JsonItem& task : tasks) plan_.tasks.push_back(read_task(task));
    plan_.steps = steps_.value_or(1);
    return std::move(plan_);
  }

 private:
  // Memory is handed out on credit, so asking for too much would end in a kill instead of a message.
  void claim_memory(const JsonItem& item, std::uint64_t size) {
    if (size > memory_left_)
      item.refuse(fmt::format("with these {} bytes the plan exceeds this machine's memory", size));
    memory_left_ -= size;
  }

  Array read_file(const JsonItem& item, std::optional<DataType> data_type) {
    const std::filesystem::path path = directory_ / item.text();
    std::error_code unreadable;  // read_npy() says so
    if (const auto size = std::filesystem::file_size(path, unreadable); !unreadable) claim_memory(item, size);
    auto array = read_npy(path, data_type);
    if (!array) item.refuse(array.error().in(path.native()).reason());
    return std::move(*array);
  }

  void read_files(Tensor& tensor, const JsonItem& item, std::optional<DataType> data_type) {
    if (!item.is_array()) {
      tensor.array = read_file(item, data_type);
      return;
    }
    const std::vector<JsonItem> files = item.elements();
    if (files.empty() || files.size() != steps_.value_or(files.size())) {
      item.refuse(fmt::format("{} files for {} steps; give one for each step", files.size(), steps_.value_or(1)));
    }
    steps_ = files.size();
    for (const JsonItem& file : files) {
      Array array = read_file(file, data_type);
      if (tensor.data_by_step.empty()) tensor.array = array;
      if (array.data_type != tensor.array.data_type || array.shape != tensor.array.shape) {
        file.refuse(fmt::format("it holds {} [{}], but the first step has {} [{}]", name(array.data_type),
                                fmt::join(array.shape, ", "), name(tensor.array.data_type),
                                fmt::join(tensor.array.shape, ", ")));
      }
      tensor.data_by_step.push_back(std::move(array.data));
    }
  }

  Tensor read_tensor(const JsonItem& item) {
    Tensor tensor;
    if (!item.is_object()) {
      read_files(tensor, item, std::nullopt);
      return tensor;
    }
    item.allow_only({"file", "dtype", "shape", "format"});
    if (const auto format = item.find("format")) tensor.format = read_enum(*format, kFormatRows, &FormatRow::label);
    if (const auto file = item.find("file")) {
      const auto data_type = item.find("dtype");
      read_files(tensor, *file, data_type ? std::optional(read_data_type(*data_type)) : std::nullopt);
      if (const auto shape = item.find("shape"); shape && read_shape(*shape) != tensor.array.shape) {
        shape->refuse(fmt::format("the file's shape is [{}]", fmt::join(tensor.array.shape, ", ")));
      }
      return tensor;
    }
    tensor.array.data_type = read_data_type(item.require("dtype"));
    tensor.array.shape = read_shape(item.require("shape"));
    const auto size = byte_size(tensor.array.data_type, tensor.array.shape);
    if (!size) item.refuse("this shape of this type has no size that can be allocated");
    claim_memory(item, *size);
    tensor.array.data.resize(*size);
    return tensor;
  }

  std::size_t add_tensor(const std::string& name, const JsonItem& item) {
    plan_.tensors.push_back(read_tensor(item));
    return indexes_[name] = plan_.tensors.size() - 1;
  }

  std::size_t tensor_named(const JsonItem& item) {
    const std::string name = item.text();
    if (const auto known = indexes_.find(name); known != indexes_.end()) return known->second;
    if (!name.ends_with(".npy")) item.refuse(fmt::format("'{}' is neither under \"tensors\" nor a .npy file", name));
    return add_tensor(name, item);
  }

  std::vector<std::size_t> tensors_named(const std::optional<JsonItem>& list) {
    std::vector<std::size_t> indexes;
    for (const JsonItem& item : list ? list->elements() : std::vector<JsonItem>())
      indexes.push_back(tensor_named(item));
    return indexes;
  }

  kernel::Function* read_kernel(const JsonItem& item) {
    if (!library_) item.refuse("a kernel needs \"library\" at the top of the plan");
    const auto function = library_->find(item.text());
    if (!function) item.refuse(function.error().reason());
    return *function;
  }

  Task read_task(const JsonItem& item) {
    item.allow_only({"name", "type", "kernel", "inputs", "outputs", "tiling", "workspace", "stream", "blocks", "dump",
                     "fused", "collective", "tiling_key", "core", "sub_blocks"});
    Task task;
    task.name = item.require("name").text();
    const auto kernel = item.find("kernel");
    const auto type = item.find("type");
    task.type = type ? type->text() : kernel ? kernel->text() : "Data";
    const DumpName longest{task.type, task.name, static_cast<std::uint32_t>(plan_.tasks.size()), kMaxStream,
                           capture::wall_clock_us()};
    if (const auto file_name = dump_file_name(longest); !file_name) item.refuse(file_name.error().reason());
    if (kernel) task.kernel = read_kernel(*kernel);
    task.inputs = tensors_named(item.find("inputs"));
    task.outputs = tensors_named(item.find("outputs"));
    if (const auto tiling = item.find("tiling")) task.tiling = tensor_named(*tiling);
    if (const auto workspace = item.find("workspace")) {
      const std::uint64_t size = workspace->integer(0, kMaxSize);
      claim_memory(*workspace, size);
      task.workspace.resize(size);
    }
    if (const auto stream = item.find("stream"))
      task.stream = static_cast<std::uint16_t>(stream->integer(0, kMaxStream));
    if (const auto blocks = item.find("blocks"))
      task.blocks = static_cast<std::uint16_t>(blocks->integer(1, UINT16_MAX));
    if (const auto core = item.find("core")) task.core = read_enum(*core, kernel::kCoreTypeRows);
    if (const auto count = item.find("sub_blocks")) {
      if (task.core == kernel::CoreType::cube) count->refuse("only vector cores have sub-blocks");
      task.sub_blocks = static_cast<std::uint16_t>(count->integer(1, UINT16_MAX));
    }
    if (const auto dump = item.find("dump")) task.dump = dump->boolean();
    if (kernel) task.kernel_name = kernel->text();
    if (const auto fused = item.find("fused")) {
      for (const JsonItem& name : fused->elements()) task.fused.push_back(name.text());
    }
    if (const auto collective = item.find("collective")) task.collective = collective->boolean();
    if (const auto key = item.find("tiling_key"))
      task.tiling_key = static_cast<std::uint32_t>(key->integer(0, UINT32_MAX));
    return task;
  }

  std::filesystem::path directory_;
  Plan plan_;
  std::optional<std::uint64_t> steps_;
  std::optional<kernel::Library> library_;
  std::map<std::string, std::size_t> indexes_;
  std::uint64_t memory_left_ = static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES)) * ::sysconf(_SC_PAGESIZE);
};

}  // namespace

void Plan::load_step(std::uint64_t step) {
  for (Tensor& tensor : tensors) {
    if (!tensor.data_by_step.empty()) std::ranges::copy(tensor.data_by_step[step], tensor.array.data.begin());
  }
}

Result<Plan> read_plan(const std::filesystem::path& path) {
  try {
    return PlanReader(path.parent_path()).read(JsonItem::read(path));
  } catch (const BadItem& error) {
    return Outcome(Status::invalid_param, error.what()).in(path.native());
  }
}

}  // namespace datadump::plan
