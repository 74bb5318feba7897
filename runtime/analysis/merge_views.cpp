#include "runtime/analysis/merge_views.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include <fmt/ranges.h>

#include "runtime/format/tdump_file.hpp"
#include "runtime/format/tdump_window.hpp"
#include "runtime/tensor/codes.hpp"
#include "runtime/tensor/npy.hpp"

namespace datadump::analysis {
namespace {

// Not the dump's place: files that the user names one by one have a place each.
std::string directory_of(const std::string& path) { return std::filesystem::path(path).parent_path(); }

struct RawView {
  const store::Dump* dump;
  const store::Tensor* tensor;
  tdump::Description file;

  // What the views of one raw tensor have in common.
  [[nodiscard]] auto raw_key() const {
    const tdump::Head& head = file.head;
    return std::tuple(directory_of(*tensor->storage.file), head.origin.raw_magic, head.window.address, head.origin.type,
                      file.bits, head.window.raw_shape);
  }
};

// Each list is one raw tensor's, earliest first; and so are the lists, by their first.
std::vector<std::vector<RawView>> group_views(const std::vector<const store::Dump*>& dumps, const store::Filter& filter,
                                              std::vector<std::string>& errors) {
  std::vector<RawView> views;
  for (const store::Dump* dump : dumps) {
    for (const store::Tensor& tensor : dump->tensors) {
      if (dump->kind != store::FileKind::tdump || !filter.keeps(tensor) || !tensor.problem.empty()) continue;
      const std::string& path = *tensor.storage.file;
      const auto opened = InputFile::open(path.c_str());
      auto file = opened ? tdump::describe_file(*opened, path) : opened.error();
      if (file) views.push_back({dump, &tensor, std::move(*file)});
      if (!file) errors.push_back(file.error().in(path).reason());
    }
  }
  std::ranges::stable_sort(views, {}, [](const RawView& view) { return view.file.head.window.stamp.time; });
  std::vector<std::vector<RawView>> groups;
  std::map<decltype(views[0].raw_key()), std::size_t> numbers;
  for (RawView& view : views) {
    const auto [number, is_new] = numbers.try_emplace(view.raw_key(), groups.size());
    if (is_new) groups.emplace_back();
    groups[number->second].push_back(std::move(view));
  }
  return groups;
}

Result<ConvertedFile> merge_group(const std::vector<RawView>& views, const std::filesystem::path& path,
                                  std::vector<std::string>& notes) {
  const tdump::Description& first = views[0].file;
  const Shape& raw_shape = first.head.window.raw_shape;
  const auto size = tdump::packed_size(raw_shape, first.bits);
  if (!size || *size > kMaxMergedSize) {
    return failure(Status::invalid_param, "{}: its raw tensor, [{}], is above the limit of {} GiB",
                   *views[0].tensor->storage.file, fmt::join(raw_shape, ", "), kMaxMergedSize >> 30);
  }
  Buffer raw(*size);
  std::uint64_t recorded = 0;
  for (const RawView& view : views) {
    const auto file = tdump::read_file(*view.tensor->storage.file);
    if (!file) return file.error().in(*view.tensor->storage.file);
    if (file->payload.size() != view.file.payload_size)
      return failure(Status::invalid_param, "{}: it has changed", file->path.native());
    tdump::scatter(view.file.head.window, first.bits, file->payload, raw);
    recorded += file->payload.size();
  }
  if (recorded < raw.size()) notes.push_back(path.native() + ": the views do not cover it; the rest is 0");

  const auto type = numpy_type(first.data_type());
  const Shape shape = type ? first.in_elements(raw_shape) : Shape{static_cast<std::int64_t>(raw.size())};
  if (Outcome written = write_npy(path, type ? first.data_type() : DataType::int8, shape, raw); !written)
    return written;
  return ConvertedFile{path, views[0].dump, views[0].tensor, type.value_or(DataType::int8), shape};
}

}  // namespace

Result<ConvertResult> merge_views(std::span<const store::Run> runs, const ConvertOptions& options) {
  if (options.output.empty()) return Outcome(Status::invalid_param, "the output directory has no name");
  store::Filter filter = options.filter;
  filter.role = filter.role.value_or(store::Role::output);
  ConvertResult result;
  std::vector<const store::Dump*> dumps;
  for (const store::Run& run : runs) {
    const auto kept = store::select(run, filter);
    if (!kept) continue;
    dumps.insert(dumps.end(), kept->begin(), kept->end());
    std::ranges::move(store::problems_of(run, *kept, filter), std::back_inserter(result.errors));
  }

  std::map<std::pair<std::string, std::int32_t>, int> earlier;  // by directory and id
  for (const std::vector<RawView>& views : group_views(dumps, filter, result.errors)) {
    const store::Place* place = views[0].dump->place;
    const std::int32_t id = views[0].file.head.origin.raw_magic;
    const int number = earlier[{place->directory, id}]++;
    const std::string name = number == 0 ? fmt::format("raw_{}.npy", id) : fmt::format("raw_{}_{}.npy", id, number);
    auto merged = merge_group(views, options.output / place->directory / name, result.notes);
    merged ? result.files.push_back(std::move(*merged)) : result.errors.push_back(merged.error().reason());
  }
  if (!result.files.empty() || !result.errors.empty()) return result;
  return Outcome(Status::invalid_param, "there are no .tdump views to merge");
}

}  // namespace datadump::analysis
