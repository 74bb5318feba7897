#pragma once

#include <string>

#include "runtime/support/outcome.hpp"

namespace datadump {

// A library that stays loaded for the rest of the process, so its functions can be kept and copied freely.
class SharedLibrary {
 public:
  enum class Symbols { local, global };

  // Binds every symbol at once. `name` is searched for as by dlopen. Fails with open_so_failed.
  static Result<SharedLibrary> open(const std::string& name, Symbols symbols);

  // Looks in the library, then in those that it needs. Fails with symbol_not_found.
  [[nodiscard]] Result<void*> find(const std::string& symbol) const;

  // Whether `address` is in the library itself.
  [[nodiscard]] bool contains(const void* address) const;

 private:
  explicit SharedLibrary(void* handle) : handle_(handle) {}

  void* handle_;
};

}  // namespace datadump
