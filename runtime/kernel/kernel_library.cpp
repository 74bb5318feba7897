#include "runtime/kernel/kernel_library.hpp"

namespace datadump::kernel {

std::uint32_t run_blocks(Function& function, Launch launch) {
  for (launch.block_index = 0; launch.block_index < launch.block_count; ++launch.block_index) {
    if (const std::uint32_t result = function(&launch); result != 0) return result;
  }
  return 0;
}

Result<Library> Library::open(const std::filesystem::path& path) {
  const auto library = SharedLibrary::open(path.has_parent_path() ? path : "." / path, SharedLibrary::Symbols::local);
  if (!library) return library.error();
  return Library(*library);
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
