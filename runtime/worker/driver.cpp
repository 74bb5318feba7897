#include "runtime/worker/driver.hpp"

#include <dlfcn.h>

#include "runtime/support/bytes.hpp"
#include "runtime/support/shared_library.hpp"

namespace datadump::worker {
namespace {

// `find` gives the address of a symbol, or null.
template <class Find>
Result<Driver> bind_all(const Find& find) {
  Driver driver;
  const char* missing = nullptr;
  const auto bind = [&]<class Function>(Function*& entry, ddgen::Symbol<Function> symbol, bool required = true) {
    entry = reinterpret_cast<Function*>(find(symbol.name));
    if (entry == nullptr && required) missing = symbol.name;
  };
  bind(driver.allocate_queues, hal::allocate_queues);
  bind(driver.free_queues, hal::free_queues);
  bind(driver.wait_for_reports, hal::wait_for_reports);
  bind(driver.get_reports, hal::get_reports);
  bind(driver.get_command_slot, hal::get_command_slot);
  bind(driver.send_command, hal::send_command);
  bind(driver.release_report, hal::release_report);
  bind(driver.copy_memory, hal::copy_memory, false);
  bind(driver.get_memory_attribute, hal::get_memory_attribute, false);
  if (missing != nullptr) return failure(Status::runtime_error, "the driver has no {}", missing);
  return driver;
}

}  // namespace

// The driver's copy dereferences an address that is not its own, which would kill the application.
bool Driver::copy_from_device(std::uint64_t address, std::span<std::byte> into) const {
  const auto is_on_device = [this](std::uint64_t at) {
    if (get_memory_attribute == nullptr) return true;
    hal::MemoryAttribute attribute;
    const hal::MemoryTypeRow* row =
        get_memory_attribute(at, &attribute) == hal::Error::none ? describe(attribute.type) : nullptr;
    return row != nullptr && row->on_device;
  };
  return copy_memory != nullptr && is_on_device(address) && is_on_device(address + into.size() - 1) &&
         copy_memory(address_of(into.data()), into.size(), address, into.size()) == hal::Error::none;
}

Result<Driver> find_driver() {
  if (auto driver = bind_all([](const char* name) { return ::dlsym(RTLD_DEFAULT, name); })) return driver;
  const auto library = SharedLibrary::open(hal::kLibrary, SharedLibrary::Symbols::local);
  if (!library) return failure(Status::runtime_error, "no driver was found: {}", library.error().reason());
  return bind_all([&](const char* name) {
    const auto address = library->find(name);
    return address ? *address : nullptr;
  });
}

}  // namespace datadump::worker
