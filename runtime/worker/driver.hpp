#pragma once

#include <cstdint>
#include <span>
#include <type_traits>

#include "runtime/support/outcome.hpp"
#include "schema/driver.hpp"

namespace datadump::worker {

template <const auto& kSymbol>
using FunctionOf = typename std::remove_cvref_t<decltype(kSymbol)>::Type;

// The driver's entry points. They are bound at run time, so the plugin loads on a machine without one.
struct Driver {
  FunctionOf<hal::allocate_queues>* allocate_queues = nullptr;
  FunctionOf<hal::free_queues>* free_queues = nullptr;
  FunctionOf<hal::wait_for_reports>* wait_for_reports = nullptr;
  FunctionOf<hal::get_reports>* get_reports = nullptr;
  FunctionOf<hal::get_command_slot>* get_command_slot = nullptr;
  FunctionOf<hal::send_command>* send_command = nullptr;
  FunctionOf<hal::release_report>* release_report = nullptr;
  // These two may stay null.
  FunctionOf<hal::copy_memory>* copy_memory = nullptr;
  FunctionOf<hal::get_memory_attribute>* get_memory_attribute = nullptr;

  // False if the range is not a device's memory. A driver that cannot be asked about that is trusted.
  [[nodiscard]] bool copy_from_device(std::uint64_t address, std::span<std::byte> into) const;
};

// Takes the symbols that are already in the process, or else those of the driver's library.
Result<Driver> find_driver();

}  // namespace datadump::worker
