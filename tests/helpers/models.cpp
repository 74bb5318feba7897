#include "tests/helpers/models.hpp"

#include <stdexcept>

#include "schema/tensor_file.hpp"

namespace datadump::test {
namespace {

capture::Environment controlled(capture::Environment environment, LogRecorder& recorder) {
  environment.clock_us = [] { return kTime; };
  environment.log = recorder.log();
  return environment;
}

}  // namespace

info::Output output(std::uint64_t address, std::uint64_t size, DataType type, info::AddressType address_type) {
  return {.data_type = type,
          .format = {.primary = Format::nd},
          .address_type = address_type,
          .region = {.address = address, .size = size}};
}

info::Output output(Bytes data, DataType type) { return output(address_of(data.data()), data.size(), type); }

info::Op op(std::vector<info::Output> outputs, std::uint32_t task_id, std::uint32_t stream_id) {
  return {.task_id = task_id, .stream_id = stream_id, .name = "add", .type = "Add", .outputs = std::move(outputs)};
}

info::DumpInfo load_of(std::vector<info::Op> ops, info::DumpData data, std::uint32_t model_id) {
  return {.model_name = "net",
          .ops = std::move(ops),
          .model = {.action = info::Action::load,
                    .model_id = model_id,
                    .dump_mode = info::DumpMode::all,
                    .dump_data = data},
          .dump_path = "dump"};
}

info::DumpInfo unload_of(std::uint32_t model_id) {
  return {.model = {.action = info::Action::unload, .model_id = model_id}};
}

std::string payload_of(const std::filesystem::path& path) {
  const Buffer bytes = read_file(path);
  return std::string(text_of(info::TensorFile::parse(bytes)->payload()));
}

Log LogRecorder::log() {
  return [this](Severity /*severity*/, std::string_view message) {
    const std::lock_guard lock(mutex_);
    text_.append(message).append("\n");
  };
}

std::string LogRecorder::text() const {
  const std::lock_guard lock(mutex_);
  return text_;
}

DumperRig::DumperRig(capture::Environment environment) : dumper(controlled(std::move(environment), log)) {}

Outcome DumperRig::apply(Bytes blob, const std::optional<capture::NanoBases>& bases) {
  return dumper.apply(address_of(blob.data()), static_cast<std::uint32_t>(blob.size()), {.nano_bases = bases});
}

void DumperRig::load(const info::DumpInfo& message) {
  if (const Outcome outcome = apply(*encode(message)); !outcome) throw std::runtime_error(outcome.reason());
}

}  // namespace datadump::test
