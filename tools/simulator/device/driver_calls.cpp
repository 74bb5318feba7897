// The driver's C functions. An executable exports them, and the plugin finds them in the process.
#include <cstring>
#include <type_traits>

#include "tools/simulator/device/channel.hpp"
#include "tools/simulator/device/device_memory.hpp"

namespace {

using datadump::softdev::Channel;
using datadump::softdev::DeviceMemory;
namespace hal = datadump::hal;

// `kDefined` has to have the signature that the schema gives to `symbol`.
template <auto kDefined, class... Structs>
hal::Error serve(ddgen::Symbol<std::remove_pointer_t<decltype(kDefined)>> symbol, std::uint32_t device_id,
                 Structs*... structs) {
  Channel* channel = Channel::of_device(device_id);
  if (channel == nullptr || ((structs == nullptr || !violation(*structs).empty()) || ...)) return Channel::kRefused;
  const hal::Error injected = channel->take_injected(symbol.name);
  return injected != hal::Error::none ? injected : channel->serve(*structs...);
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

hal::Error halSqCqAllocate(std::uint32_t device_id, hal::AllocateInput* input, hal::AllocateOutput* output) {
  return serve<halSqCqAllocate>(hal::allocate_queues, device_id, input, output);
}

hal::Error halSqCqFree(std::uint32_t device_id, hal::FreeInput* input) {
  return serve<halSqCqFree>(hal::free_queues, device_id, input);
}

hal::Error halCqReportIrqWait(std::uint32_t device_id, hal::WaitInput* input, hal::WaitOutput* output) {
  return serve<halCqReportIrqWait>(hal::wait_for_reports, device_id, input, output);
}

hal::Error halCqReportGet(std::uint32_t device_id, hal::ReportsInput* input, hal::ReportsOutput* output) {
  return serve<halCqReportGet>(hal::get_reports, device_id, input, output);
}

hal::Error halSqMemGet(std::uint32_t device_id, hal::SlotInput* input, hal::SlotOutput* output) {
  return serve<halSqMemGet>(hal::get_command_slot, device_id, input, output);
}

hal::Error halSqMsgSend(std::uint32_t device_id, hal::SendInput* input) {
  return serve<halSqMsgSend>(hal::send_command, device_id, input);
}

hal::Error halReportRelease(std::uint32_t device_id, hal::ReleaseInput* input) {
  return serve<halReportRelease>(hal::release_report, device_id, input);
}

// As in the real driver, an address that is not its own is simply dereferenced.
hal::Error drvMemcpy(std::uint64_t destination, std::uint64_t capacity, std::uint64_t source, std::uint64_t count) {
  if (count > capacity) return Channel::kRefused;
  auto* const into = datadump::pointer_to<std::byte>(destination);
  if (DeviceMemory::contains(source))
    return DeviceMemory::read(source, {into, count}) ? hal::Error::none : Channel::kRefused;
  std::memcpy(into, datadump::pointer_to<const void>(source), count);
  return hal::Error::none;
}

// For a foreign address it gives the older driver's answer, which is the more misleading one.
hal::Error drvMemGetAttribute(std::uint64_t address, hal::MemoryAttribute* attribute) {
  std::byte probe{};
  const bool is_ours = DeviceMemory::contains(address);
  if (attribute == nullptr || (is_ours && !DeviceMemory::read(address, {&probe, 1}))) return Channel::kRefused;
  *attribute = {.type = is_ours ? hal::MemoryType::locked_on_device : hal::MemoryType::locked_on_host};
  return hal::Error::none;
}

}  // extern "C"
#pragma GCC visibility pop

static_assert(std::is_same_v<decltype(drvMemcpy), decltype(hal::copy_memory)::Type>);
static_assert(std::is_same_v<decltype(drvMemGetAttribute), decltype(hal::get_memory_attribute)::Type>);
