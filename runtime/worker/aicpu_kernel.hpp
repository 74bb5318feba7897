// One launch of an AICPU kernel: a function of an operator library that the worker runs on the host.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "runtime/support/bytes.hpp"
#include "runtime/worker/host.hpp"

namespace datadump::worker {

// Owns all that it needs of the request.
struct KernelLaunch {
  std::string library;
  std::string function;
  std::string op_name;
  Buffer args;
  std::size_t parameter_offset = 0;
  std::uint32_t block_count = 0;
  DeviceId device;
  std::uint32_t stream_id = 0;

  // Whether it names the plugin's own kernel, whatever library it names.
  [[nodiscard]] bool is_one_shot_dump() const;
  // The arguments from the parameter on.
  [[nodiscard]] Bytes parameter() const { return Bytes(args).subspan(parameter_offset); }

  // Fails with invalid_param.
  static Result<KernelLaunch> copy_from(const abi::KernelRequest& request);
};

// Finds kernels, and remembers those that it found. Safe to use from any thread.
class KernelFinder {
 public:
  // Fails with open_so_failed or symbol_not_found.
  Result<void*> find(const std::string& library, const std::string& function);

 private:
  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, void*> found_;
};

// Runs the blocks in turn on this thread, with its context set but for the task id. Returns the first
// result that is not 0, or fails with kernel_failed if the kernel throws.
Result<std::uint32_t> run_blocks(void* function, KernelLaunch& launch);

}  // namespace datadump::worker
