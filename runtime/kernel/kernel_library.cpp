#include "runtime/kernel/kernel_library.hpp"

namespace datadump::kernel {

std::uint32_t call(Function& function, const Launch& launch) {
  try {
    return function(&launch);
  } catch (...) {
    return kTrapped;
  }
}

std::uint32_t run_blocks(Function& function, Launch launch, Cores* cores) {
  if (launch.sub_block_count == 0 || launch.core_type == CoreType::cube) launch.sub_block_count = 1;
  for (launch.block_index = 0; launch.block_index < launch.block_count; ++launch.block_index) {
    for (launch.sub_block_index = 0; launch.sub_block_index < launch.sub_block_count; ++launch.sub_block_index) {
      const std::uint32_t result = cores != nullptr ? cores->call(function, launch) : call(function, launch);
      if (result != 0) return result;
    }
  }
  return 0;
}

std::string explain_result(std::uint32_t result) {
  return result == kTrapped ? "stopped at a failed assertion or an exception" : fmt::format("returned {}", result);
}

Result<Library> Library::open(const std::filesystem::path& path) {
  const auto library = SharedLibrary::open(path.has_parent_path() ? path : "." / path, SharedLibrary::Symbols::local);
  if (!library) return library.error();
  return Library(*library, path);
}

Result<Function*> Library::find(const std::string& name) const {
  const auto address = library_.find(name);
  if (!address || !library_.contains(*address)) {
    return failure(Status::symbol_not_found, "the library exports no function '{}'; in C++ it must be extern \"C\"",
                   name);
  }
  return reinterpret_cast<Function*>(*address);
}

}  // namespace datadump::kernel
