// `datadump.torch.check_run`: a run against a reference that is running.

#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include "runtime/analysis/following/follower.hpp"
#include "runtime/analysis/report/report.hpp"
#include "runtime/analysis/report/terminal.hpp"
#include "tools/python/native/boundary.hpp"
#include "tools/python/native/opening.hpp"
#include "tools/python/native/strided_tensor.hpp"

namespace datadump::python {
namespace {

namespace following = analysis::following;

// The address of float32 values, the stride from one lane to the next, the shape and the other strides.
using LaneFields = std::tuple<std::uint64_t, std::int64_t, Shape, Shape>;
// A value, offsets as int64 and numbers as float32.
using PartFields = std::tuple<following::Id, py::bytearray, py::bytearray>;

following::Lanes lanes_of(const LaneFields& fields, const following::Batch& batch = {}) {
  const auto& [address, lane_stride, shape, strides] = fields;
  return {pointer_to<float>(address), lane_stride, shape, strides, batch};
}

std::vector<PartFields> fields_of(const std::vector<following::Part>& parts) {
  const auto bytes = [](const auto& values) {
    const std::string_view text = text_of(std::as_bytes(std::span(values)));
    return py::bytearray(text.data(), text.size());
  };
  std::vector<PartFields> fields;
  fields.reserve(parts.size());
  for (const following::Part& each : parts) fields.emplace_back(each.value, bytes(each.offsets), bytes(each.numbers));
  return fields;
}

following::Follower follower_of(const std::filesystem::path& path, const Untyped& untyped, const Progress& show) {
  store::OpenOptions options = open_options(untyped);
  options.use_index = false;
  store::Run run = value_of(store::open_run(path, options));
  const auto has_elements = [](const store::Dump& dump) {
    return !dump.problem.empty() ||
           std::ranges::any_of(dump.tensors, [](const store::Tensor& each) { return each.storage.file != nullptr; });
  };
  if (std::ranges::none_of(run.dumps, has_elements))
    throw Error(path.native() + " has only statistics, and pairing by value needs tensors");
  return {std::move(run), [&](std::string_view stage, std::uint64_t done, std::uint64_t total) {
            options.progress(stage, done, total);
            if (show) show(stage, done, total);
          }};
}

// For one thread at a time.
class Following {
 public:
  Following(const std::filesystem::path& path, const Untyped& untyped)
      : follower_(follower_of(path, untyped, progress_)) {}

  void begin_batch(std::int64_t sequences, std::int64_t length, std::int64_t first, std::vector<std::int64_t> padding) {
    batch_ = {sequences, length, first, batch_.call + 1, std::move(padding)};
  }

  std::pair<following::Id, bool> offer(std::string name, std::string type, std::string source,
                                       std::vector<following::Id> parents, const LaneFields& lanes, bool reads_matrix,
                                       bool rounds, bool is_noisy, bool is_random) {
    const following::Id number = follower_.offer(
        {std::move(name), std::move(type), std::move(source), std::move(parents), reads_matrix, is_noisy, is_random},
        lanes_of(lanes, batch_), rounds);
    const auto [done, total] = follower_.progress();
    if (progress_) progress_("following the run", done, total);
    return {number, follower_.has_parted(number)};
  }

  void note_result(following::Id value, const LaneFields& lanes, bool is_required) {
    follower_.note_result(value, lanes_of(lanes), is_required);
  }

  [[nodiscard]] std::vector<std::int64_t> choices(following::Id value, std::size_t rows, std::size_t count) const {
    return follower_.choices(value, rows, count);
  }

  [[nodiscard]] double unit() const { return follower_.unit(); }
  [[nodiscard]] bool has_attention_in_parts() const { return follower_.has_attention_in_parts(); }

  // The two functions are those of following::Replay. The first gives the bytes of float32.
  [[nodiscard]] std::string finish(const py::function& results, const py::function& weights, bool allow_unpaired,
                                   const std::vector<std::string>& errors,
                                   const std::optional<std::filesystem::path>& html) {
    following::Replay replay;
    replay.results = [&](const auto& wanted, const auto& added) {
      const auto bytes = results(fields_of(wanted), fields_of(added)).template cast<std::string>();
      std::vector<float> numbers(bytes.size() / sizeof(float));
      std::ranges::copy(std::as_bytes(std::span(bytes)), std::as_writable_bytes(std::span(numbers)).begin());
      return numbers;
    };
    replay.weights = [&](following::Id value) {
      std::vector<following::Weight> read;
      for (const auto& [name, values] : weights(value).cast<std::vector<std::pair<std::string, LaneFields>>>())
        read.push_back({name, lanes_of(values)});
      return read;
    };
    if (progress_) progress_("following the run", 1, 1);
    analysis::Comparison comparison = follower_.finish(replay, allow_unpaired, progress_);
    std::ranges::copy(errors, std::back_inserter(comparison.errors));
    analysis::write_reports(comparison, {}, {}, html.value_or(""), follower_.run(), {.path = "the reference"});
    return json_of(comparison);
  }

 private:
  Progress progress_ = terminal_progress();
  following::Follower follower_;
  following::Batch batch_;
};

}  // namespace

void bind_following(py::module_& module) {
  module.attr("lanes") = static_cast<std::size_t>(following::kLanes);
  py::class_<Following>(module, "Following")
      .def(py::init<std::filesystem::path, Untyped>(), WithoutGil())
      .def("begin_batch", &Following::begin_batch)
      .def("offer", &Following::offer)
      .def("note_result", &Following::note_result)
      .def("choices", &Following::choices)
      .def("unit", &Following::unit)
      .def("has_attention_in_parts", &Following::has_attention_in_parts)
      .def("finish", &Following::finish);
}

}  // namespace datadump::python
