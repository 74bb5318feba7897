// The real service with one defect, which DEFECT names. The soak has to find each.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <thread>

#include "runtime/worker/service.hpp"
#include "schema/queue_entries.hpp"

namespace datadump::test {
namespace {

bool has_defect(std::string_view name) { return name == std::getenv("DEFECT"); }

class FaultyFiles final : public capture::FileSystem {
 public:
  int close(int descriptor) override {
    const int result = FileSystem::close(descriptor);
    return has_defect("ignored_error") ? 0 : result;
  }

  int remove(const std::string& path) override { return has_defect("temporary_left") ? 0 : FileSystem::remove(path); }

  int rename_without_replacing(const std::string& from, const std::string& to) override {
    if (has_defect("unreached_error")) return std::rename(from.c_str(), to.c_str());
    leak();
    const bool is_statistics = to.ends_with(".csv");
    if (has_defect("wrong_byte") && !is_statistics) overwrite_end(from, "\x7F");
    if (has_defect("wrong_statistic") && is_statistics) overwrite_end(from, "1\n");
    if (has_defect("cut_file")) std::filesystem::resize_file(from, std::filesystem::file_size(from) / 2);
    const int result = FileSystem::rename_without_replacing(from, to);
    if (has_defect("lost_file")) FileSystem::remove(to);
    return result;
  }

 private:
  static void overwrite_end(const std::string& path, std::string_view text) {
    std::FILE* file = std::fopen(path.c_str(), "r+");
    std::fseek(file, -std::ssize(text), SEEK_END);
    std::fwrite(text.data(), 1, text.size(), file);
    std::fclose(file);
  }

  void leak() {
    if (++files_ % 20 != 0) return;
    if (has_defect("heap_leak")) kept_.emplace_back(4 << 10);
    if (has_defect("descriptor_leak")) ::open("/dev/null", O_RDONLY);
    if (has_defect("thread_leak")) std::thread(::pause).detach();
    if (has_defect("mapping_leak")) {
      std::ignore = ::mmap(nullptr, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    }
  }

  int files_ = 0;
  std::vector<Buffer> kept_;
};

hal::SlotOutput last_slot;

hal::Error get_slot(std::uint32_t device, hal::SlotInput* input, hal::SlotOutput* output) {
  static const auto get = worker::find_driver()->get_command_slot;
  const hal::Error error = get(device, input, output);
  last_slot = *output;
  return error;
}

hal::Error send_faultily(std::uint32_t device, hal::SendInput* input) {
  static const auto send = worker::find_driver()->send_command;
  static int finishes = 0;
  const bool is_chosen = ++finishes == 10;
  if (is_chosen && has_defect("lost_finish")) return hal::Error::none;
  if (is_chosen && has_defect("double_finish")) {
    std::array<std::byte, sizeof(queue::wire::Finish)> finish{};
    std::memcpy(finish.data(), last_slot.command, finish.size());
    send(device, input);
    hal::SlotInput again{.ts_id = input->ts_id, .sq_id = input->sq_id};
    get_slot(device, &again, &last_slot);
    std::memcpy(last_slot.command, finish.data(), finish.size());
  }
  return send(device, input);
}

Result<worker::Driver> faulty_driver() {
  auto driver = worker::find_driver();
  driver->get_command_slot = get_slot;
  driver->send_command = send_faultily;
  if (has_defect("worker_gives_up")) driver->get_reports = [](auto...) { return static_cast<hal::Error>(1); };
  return driver;
}

extern "C" [[gnu::visibility("default")]] Status RuntimeThreadAicpuGetPluginApi(const abi::RuntimeHooks* hooks,
                                                                                const abi::PluginApi** api) {
  return worker::get_plugin_api(
      hooks, api,
      {.driver = faulty_driver, .environment = {.memory = nullptr, .files = std::make_shared<FaultyFiles>()}});
}

}  // namespace
}  // namespace datadump::test
