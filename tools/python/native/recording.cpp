#include "tools/python/native/recording.hpp"

#include <algorithm>

#include "runtime/executor/acl_json.hpp"
#include "runtime/executor/unused_directory.hpp"

namespace datadump::python {
namespace {

// Those of the environment, but for the given ones.
capture::Settings settings_with(const std::map<std::string, std::string>& given) {
  capture::Settings settings = value_of(capture::Settings::from_environment());
  for (const auto& [name, text] : given) {
    if (const Outcome taken = settings.set(name, text); !taken) throw Error(taken.in(name).reason());
  }
  return settings;
}

}  // namespace

Recording::Recording(const Options& options, std::shared_ptr<const capture::Memory> memory)
    : settings_(settings_with(options.settings)),
      subscriber_({.name = options.model, .device_id = options.device, .is_static = true},
                  {.memory = std::move(memory), .log = log(), .settings = settings_}) {
  const executor::Circumstances circumstances{.path = options.directory.value_or("")};
  executor::Verdict verdict{
      {}, {.kind = executor::Kind::data, .path = circumstances.path, .mode = info::DumpMode::all, .entries = {{}}}, {}};
  if (options.config_file) verdict = executor::read_acl_json(*options.config_file, circumstances);
  if (options.config_text) verdict = executor::check_acl_json(*options.config_text, circumstances);
  verdict.log(options.config_file.value_or("config").native(), log());
  if (verdict.refusal) throw Error(messages_.back().second);
  config_ = std::move(verdict.config);
  if (!config_.path.empty()) config_.path = std::filesystem::absolute(config_.path);
}

void Recording::start(const Options& options) {
  {
    const py::gil_scoped_release without_gil;
    executor::wait_for_unused_directory(config_.path, options.model, options.device);
  }
  subscriber_.configure(config_);
}

bool Recording::follows_order() const {
  return config_.watches() ||
         std::ranges::any_of(config_.entries, [](const auto& entry) { return !entry.ranges.empty(); });
}

py::list Recording::take_messages() {
  py::list taken;
  for (const auto& [is_error, text] : std::exchange(messages_, {}))
    taken.append(py::make_tuple(is_error, py::bytes(text)));
  return taken;
}

std::string Recording::finish() {
  end_step();
  const executor::Report report = [&] {
    const py::gil_scoped_release without_gil;  // it may wait for a slow disk
    return subscriber_.finish();
  }();
  return json_object([&](JsonWriter& json) {
    json.field("directory", report.directories.empty() ? std::nullopt : std::optional(report.directories.front()));
    json.field("files", report.files).field("errors", report.reasons).field("failures", report.failures);
    json.field("overflows", report.overflows).field("unmatched", report.unmatched);
    json.field("first_overflow", report.overflows == 0 ? std::nullopt : std::optional(report.first_overflow));
  });
}

Log Recording::log() {
  return
      [this](Severity severity, std::string_view text) { messages_.emplace_back(severity == Severity::error, text); };
}

void bind_recording(py::module_& module) {
  using OptionalPath = std::optional<std::filesystem::path>;
  py::class_<Recording::Options>(module, "RecordingOptions")
      .def(py::init<OptionalPath, OptionalPath, std::optional<std::string>, std::string, std::uint32_t,
                    std::map<std::string, std::string>>());
  py::class_<Recording>(module, "Recording")
      .def("follows_order", &Recording::follows_order)
      .def("begin_step", &Recording::begin_step)
      .def("end_step", &Recording::end_step)
      .def("needs_tensors", &Recording::needs_tensors)
      .def("mark_lost", &Recording::mark_lost)
      .def("take_messages", &Recording::take_messages)
      .def("finish", &Recording::finish);
}

}  // namespace datadump::python
