// Made-up models: their memory, what it must hold, and their dump infos.
#pragma once

#include <cstdint>
#include <memory>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "schema/op_mapping.hpp"
#include "tools/simulator/device/device_memory.hpp"

namespace datadump::soak {

class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }
  std::uint64_t below(std::uint64_t limit) { return engine_() % limit; }
  bool one_in(std::uint64_t cases) { return below(cases) == 0; }

 private:
  std::mt19937_64 engine_;
};

// A vector of small whole numbers, as float32 or int32, in the process's memory or the device's.
class Operand {
 public:
  explicit Operand(Random& random);

  // Fills the memory with the numbers that `seed` stands for.
  void write(std::uint64_t seed);
  // Puts other bytes there, as the next owner of the memory would.
  void overwrite();

  // What write() last wrote, made again from its seed.
  [[nodiscard]] std::vector<std::int32_t> numbers() const;
  [[nodiscard]] Buffer bytes() const;

  [[nodiscard]] DataType type() const { return type_; }
  [[nodiscard]] std::uint64_t size() const { return count_ * sizeof(std::int32_t); }
  [[nodiscard]] std::vector<std::int64_t> shape() const { return {static_cast<std::int64_t>(count_)}; }
  [[nodiscard]] std::uint64_t address() const { return device_ ? device_->address() : address_of(host_.data()); }
  [[nodiscard]] softdev::DeviceMemory* device() const { return device_.get(); }

 private:
  std::span<std::byte> memory() { return device_ ? device_->content() : std::span(host_); }

  DataType type_;
  std::uint64_t count_;
  std::uint64_t seed_ = 0;
  Buffer host_;
  std::unique_ptr<softdev::DeviceMemory> device_;
};

struct Operator {
  std::uint16_t task = 0;
  std::string name;
  Operand input;  // a weight: it is written once
  Operand output;
};

// How the plugin learns of a model's operators.
enum class Delivery {
  tlv,
  protobuf,
  one_shot,  // an AICPU task after each operator carries a protobuf
};

// Its dump infos hold the address of `step`, so it stays where it is.
struct Model {
  static constexpr std::uint64_t kMaxOperators = 8;

  // Numbers its tasks from `next_task` on, and moves that on.
  Model(Random& random, std::uint16_t stream_id, std::uint32_t model_id, std::uint16_t& next_task);
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;

  // Not for Delivery::one_shot.
  [[nodiscard]] Buffer load_info() const;
  [[nodiscard]] Buffer unload_info() const;
  // Only for that.
  [[nodiscard]] Buffer one_shot_info(const Operator& op) const;

  // Whether the operator's files get a number for a name, and a row in mapping.csv.
  [[nodiscard]] bool is_renamed(const Operator& op) const;

  std::uint16_t stream;
  std::uint32_t id;
  Delivery delivery;
  bool statistics;
  std::uint64_t step = 0;
  std::vector<Operator> operators;
};

}  // namespace datadump::soak
