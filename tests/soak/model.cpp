#include "tests/soak/model.hpp"

#include <algorithm>
#include <bit>
#include <climits>
#include <cstring>

#include "schema/dump_info.hpp"
#include "tests/soak/faults.hpp"

namespace datadump::soak {
namespace {

constexpr const char* kModelName = "net";
constexpr const char* kOperatorType = "Add";

// Most are small. A few are beyond the 1 MiB that the plugin copies from a device at a time.
std::uint64_t random_count(Random& random) {
  if (random.one_in(1000)) return (1 << 18) + random.below(1 << 17);
  return 1 + random.below(std::uint64_t{2} << random.below(13));
}

template <class Descriptor>
Descriptor tlv_descriptor(const Operand& operand) {
  return {.data_type = operand.type(),
          .format = {.primary = Format::nd},
          .address_type = info::AddressType::raw,
          .region = {.address = operand.address(), .size = operand.size()},
          .shape = operand.shape()};
}

template <class Descriptor>
Descriptor protobuf_descriptor(const Operand& operand) {
  return {.data_type = describe(operand.type())->dump_code,
          .format = static_cast<std::int32_t>(Format::nd),
          .shape = dump_data::Shape{operand.shape()},
          .address = operand.address(),
          .size = operand.size(),
          .addr_type = info::AddressType::raw};
}

Buffer tlv_load(const Model& model) {
  std::vector<info::Op> ops;
  ops.reserve(model.operators.size());
  for (const Operator& op : model.operators) {
    ops.push_back({.task_id = op.task,
                   .stream_id = model.stream,
                   .name = op.name,
                   .type = kOperatorType,
                   .inputs = std::vector{tlv_descriptor<info::Input>(op.input)},
                   .outputs = std::vector{tlv_descriptor<info::Output>(op.output)}});
  }
  return *encode(
      info::DumpInfo{.model_name = kModelName,
                     .ops = std::move(ops),
                     .model = {.action = info::Action::load,
                               .model_id = model.id,
                               .step_id_address = address_of(&model.step),
                               .dump_mode = info::DumpMode::all,
                               .dump_data = model.statistics ? info::DumpData::stats : info::DumpData::tensor},
                     .dump_path = directory_of(model.stream)});
}

Buffer protobuf_load(const Model& model, std::span<const Operator> operators) {
  mapping::OpMappingInfo message{.dump_path = directory_of(model.stream),
                                 .model_name = kModelName,
                                 .model_id = model.id,
                                 .step_id_addr = address_of(&model.step),
                                 .flag = static_cast<std::uint32_t>(info::Action::load),
                                 .dump_data = model.statistics ? mapping::Content::stats : mapping::Content::tensor};
  for (const Operator& op : operators) {
    message.task.push_back({.task_id = op.task,
                            .stream_id = model.stream,
                            .op = mapping::Op{op.name, kOperatorType},
                            .output = {protobuf_descriptor<mapping::Output>(op.output)},
                            .input = {protobuf_descriptor<mapping::Input>(op.input)}});
  }
  return *encode(message);
}

}  // namespace

Operand::Operand(Random& random)
    : type_(random.one_in(2) ? DataType::float32 : DataType::int32), count_(random_count(random)), host_(size()) {
  if (random.one_in(4)) device_ = std::make_unique<softdev::DeviceMemory>(std::exchange(host_, {}));
}

void Operand::write(std::uint64_t seed) {
  seed_ = seed;
  std::memcpy(memory().data(), bytes().data(), size());
}

void Operand::overwrite() { std::memset(memory().data(), 0x7F, size()); }

std::vector<std::int32_t> Operand::numbers() const {
  std::minstd_rand engine(seed_);
  std::vector<std::int32_t> numbers(count_);
  for (std::int32_t& number : numbers) number = static_cast<std::int32_t>(engine() % 200'001) - 100'000;
  return numbers;
}

Buffer Operand::bytes() const {
  std::vector<std::int32_t> codes = numbers();
  if (type_ == DataType::float32) {
    for (std::int32_t& code : codes) code = std::bit_cast<std::int32_t>(static_cast<float>(code));
  }
  const Bytes bytes = std::as_bytes(std::span(codes));
  return {bytes.begin(), bytes.end()};
}

Model::Model(Random& random, std::uint16_t stream_id, std::uint32_t model_id, std::uint16_t& next_task)
    : stream(stream_id),
      id(model_id),
      delivery(random.one_in(5)   ? Delivery::one_shot
               : random.one_in(2) ? Delivery::tlv
                                  : Delivery::protobuf),
      statistics(random.one_in(3)) {
  for (std::uint64_t left = 1 + random.below(kMaxOperators); left > 0; --left) {
    const std::uint16_t task = std::exchange(next_task, (next_task + 1) % mapping::kCarrierId);
    std::string name = "add" + std::to_string(task) + std::string(random.one_in(3) ? NAME_MAX : 0, 'x');
    operators.push_back({task, std::move(name), Operand(random), Operand(random)});
    operators.back().input.write(random.bits());
  }
}

Buffer Model::load_info() const {
  return delivery == Delivery::tlv ? tlv_load(*this) : protobuf_load(*this, operators);
}

Buffer Model::unload_info() const {
  constexpr auto kUnload = info::Action::unload;
  if (delivery == Delivery::tlv) return *encode(info::DumpInfo{.model = {.action = kUnload, .model_id = id}});
  return *encode(mapping::OpMappingInfo{.model_id = id, .flag = static_cast<std::uint32_t>(kUnload)});
}

Buffer Model::one_shot_info(const Operator& op) const { return protobuf_load(*this, std::span(&op, 1)); }

bool Model::is_renamed(const Operator& op) const { return delivery != Delivery::tlv && op.name.size() > NAME_MAX; }

}  // namespace datadump::soak
