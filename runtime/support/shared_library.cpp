#include "runtime/support/shared_library.hpp"

#include <dlfcn.h>

namespace datadump {
namespace {

std::string loader_error() {
  const char* text = ::dlerror();
  return text != nullptr ? text : "the symbol is null";
}

}  // namespace

Result<SharedLibrary> SharedLibrary::open(const std::string& name, Symbols symbols) {
  void* handle = ::dlopen(name.c_str(), RTLD_NOW | (symbols == Symbols::global ? RTLD_GLOBAL : RTLD_LOCAL));
  if (handle == nullptr) return Outcome(Status::open_so_failed, loader_error());
  return SharedLibrary(handle);
}

Result<void*> SharedLibrary::find(const std::string& symbol) const {
  void* address = ::dlsym(handle_, symbol.c_str());
  if (address == nullptr) return Outcome(Status::symbol_not_found, loader_error());
  return address;
}

bool SharedLibrary::contains(const void* address) const {
  Dl_info info{};
  void* owner = nullptr;
  void* self = nullptr;
  return ::dladdr1(address, &info, &owner, RTLD_DL_LINKMAP) != 0 && ::dlinfo(handle_, RTLD_DI_LINKMAP, &self) == 0 &&
         owner == self;
}

}  // namespace datadump
