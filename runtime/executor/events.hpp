// What an executor tells the subscriber.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/capture/op.hpp"

namespace datadump::executor {

using capture::Location;
using capture::Region;
using capture::TaskKey;

struct Model {
  std::string name = "model";
  std::uint32_t id = 0;
  std::uint32_t device_id = 0;
  std::string om_name{};     // of its offline model: the file's name without directory and extension
  std::string graph_name{};  // of its root graph
  // A static model counts every run as a step. Any other counts only the runs made while some dump is on.
  bool is_static = false;
};

// One with a null address or an unknown size is left out of a dump, unless it is empty.
struct Tensor {
  DataType data_type = DataType::undefined;
  Shape shape{};  // as stored
  std::uint64_t address = 0;
  Location location = Location::device;
  std::optional<std::uint64_t> size{};  // by default what the shape needs
  Format format = Format::nd;
  std::uint16_t sub_format = 0;
  Shape original_shape{};
  std::optional<dump_data::OriginalOp> original_op{};       // what an output was before fusion
  info::AddressType address_type = info::AddressType::raw;  // `traditional` for a slot, which is read at each dump
  std::optional<std::uint32_t> argument{};  // which 8-byte word of the launch's arguments is its address
  // Written to the file in place of `address`, which then only says where the bytes are read.
  std::optional<std::uint64_t> recorded_address{};
  // The caller vouches that the address is this process's, and that the bytes can be read and do not change during the
  // event. They are then neither probed nor copied.
  bool is_trusted = false;
  // For a dump of statistics, in place of the bytes. The address then only must not be null.
  const capture::TakenStatistics* taken = nullptr;
  // As in a capture::Tensor.
  capture::Weight* weight = nullptr;
  Shape strides{};
};

enum class Role {
  compute,
  collective,    // dumped like an operator that works in place; the watcher does not look after it
  graph_input,   // only its outputs are dumped
  graph_output,  // never dumped
  single,        // run outside any graph, and so outside any step
};

// What stays the same from launch to launch.
struct Operator {
  std::string name;
  std::string type;
  std::vector<std::string> original_names{};  // of the operators that were fused into it
  Role role = Role::compute;
  bool in_place = false;  // it may overwrite an input, so its inputs are dumped before it runs

  // Its tensors, if their places are fixed. The watcher can then read the outputs before it has run.
  std::vector<Tensor> inputs{};
  std::vector<Tensor> outputs{};
  // For an operator of a static subgraph, of whose tasks the executor learns only the ids.
  std::optional<TaskKey> static_task{};

  // For the log of a fault. The attributes also go into the files of FFTS+ slices.
  std::vector<dump_data::OpAttr> attributes{};
  std::string kernel_name{};
  std::string kernel_magic{};
  std::string kernel_directory = "./kernel_meta";
};

// The part of an FFTS+ operator that one context runs: a region in place of each of the launch's tensors.
struct Slice {
  std::uint32_t context_id = 0;
  std::uint32_t thread_id = 0;
  std::vector<Region> inputs{};
  std::vector<Region> outputs{};
};

// One run of an operator. It is only borrowed for the call.
struct Launch {
  std::span<const Tensor> inputs{};
  std::span<const Tensor> outputs{};
  std::optional<TaskKey> task{};  // by default stream 0, and the operator's number
  std::span<const Slice> slices{};
  std::span<const Region> buffers{};  // stand for on-chip memory
  std::span<const Region> logs{};     // workspaces that the kernel reports; dumped in mode `all` and on overflow

  // The hardware's flag, at the end. Without one, overflow dump scans the outputs for Inf and NaN.
  std::optional<bool> overflowed{};

  // For the dump of a fault.
  std::span<const Region> workspaces{};
  std::uint32_t block_dim = 1;
  std::uint32_t tiling_key = 0;
  Bytes tiling_data{};
  Bytes arguments{};

  const Call* call = nullptr;  // its producers refer to the tasks of earlier launches
};

struct Fault {
  TaskKey task;
  std::uint32_t code = 0;
  std::string_view description{};
  Bytes arguments{};  // as they are after the fault, if the caller has them
};

}  // namespace datadump::executor
