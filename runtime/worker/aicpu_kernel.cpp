#include "runtime/worker/aicpu_kernel.hpp"

#include <unistd.h>

#include <cstdlib>

#include "runtime/support/shared_library.hpp"
#include "runtime/worker/guarded.hpp"
#include "runtime/worker/thread_context.hpp"
#include "schema/op_mapping.hpp"

namespace datadump::worker {
namespace {

std::string_view text_or_empty(const char* text) { return text != nullptr ? text : ""; }

// Empty if the offset is outside the arguments or the string does not end inside them.
std::string_view string_in(Bytes args, std::uint32_t offset) {
  const std::string_view text = text_of(args);
  const std::size_t end = text.find('\0', offset);
  return end == std::string_view::npos ? "" : text.substr(offset, end - offset);
}

std::string path_of(const std::string& library) {
  const std::string_view directory = text_or_empty(std::getenv(abi::kKernelDirectoryVariable));
  if (directory.empty() || library.find('/') != std::string::npos) return library;
  return fmt::format("{}/{}", directory, library);
}

}  // namespace

bool KernelLaunch::is_one_shot_dump() const { return function == mapping::kOneShotKernel; }

Result<KernelLaunch> KernelLaunch::copy_from(const abi::KernelRequest& request) {
  if (request.cpu_param_head_offset > request.args_size || (request.args == nullptr && request.args_size > 0)) {
    return failure(Status::invalid_param, "no parameter at offset {} of the {} bytes of arguments at {}",
                   request.cpu_param_head_offset, request.args_size, request.args);
  }
  KernelLaunch launch;
  if (request.args_size > launch.args.max_size()) throw std::bad_alloc();
  launch.args.resize(request.args_size);
  if (request.args_size > 0) std::memcpy(launch.args.data(), request.args, request.args_size);
  launch.parameter_offset = request.cpu_param_head_offset;
  launch.block_count = request.block_dim;
  launch.device = {request.device_id, request.ts_id};
  launch.stream_id = request.stream_id;

  const bool names_in_args = request.so_name_offset != 0 || request.kernel_name_offset != 0;
  const bool library_in_args = names_in_args && request.so_name_offset != abi::kNoOffset;
  launch.library = library_in_args ? string_in(launch.args, request.so_name_offset) : text_or_empty(request.so_name);
  launch.function =
      names_in_args ? string_in(launch.args, request.kernel_name_offset) : text_or_empty(request.function_name);
  const bool lacks_library = launch.library.empty() && !launch.is_one_shot_dump();
  if (lacks_library || launch.function.empty()) {
    return failure(Status::invalid_param, "the name of the {} is missing, empty, or does not end inside the arguments",
                   lacks_library ? "library" : "function");
  }
  launch.op_name = text_or_empty(request.op_type).empty() ? launch.function : request.op_type;
  return launch;
}

Result<void*> KernelFinder::find(const std::string& library, const std::string& function) {
  const std::lock_guard lock(mutex_);
  if (const auto known = found_.find({library, function}); known != found_.end()) return known->second;
  const auto opened = SharedLibrary::open(path_of(library), SharedLibrary::Symbols::global);
  if (!opened) return opened.error();
  auto address = opened->find(function);
  if (address) found_.emplace(std::pair(library, function), *address);
  return address;
}

Result<std::uint32_t> run_blocks(void* function, KernelLaunch& launch) {
  ThreadContext& context = this_thread_context();
  context.device = {.device_id = launch.device.device, .ts_id = launch.device.ts, .host_pid = ::getpid()};
  context.stream_id = launch.stream_id;
  set_op_name(context.index, launch.op_name);

  void* parameter = launch.args.empty() ? nullptr : launch.args.data() + launch.parameter_offset;
  const bool takes_block = launch.function == abi::kBlockFunction;
  auto returned = guarded([&]() -> Result<std::uint32_t> {
    std::uint32_t result = 0;
    for (std::uint32_t index = 0; index < launch.block_count && result == 0; ++index) {
      abi::BlockInfo block{.block_count = launch.block_count, .block_index = index};
      context.block = block;
      result = takes_block ? reinterpret_cast<std::uint32_t (*)(void*, abi::BlockInfo*)>(function)(parameter, &block)
                           : reinterpret_cast<std::uint32_t (*)(void*)>(function)(parameter);
    }
    return result;
  });
  if (!returned) return failure(Status::kernel_failed, "it threw: {}", returned.error().reason());
  return returned;
}

}  // namespace datadump::worker
