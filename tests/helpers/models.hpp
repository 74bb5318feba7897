// Small dump infos, and a Dumper whose surroundings a test controls.
#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "runtime/capture/dumper.hpp"
#include "tests/helpers/files.hpp"

namespace datadump::test {

inline constexpr std::uint64_t kTime = 1790000000123456;
// What op() with its defaults writes at kTime.
inline constexpr const char* kFileName = "Add.add.1.2.1790000000123456";

info::Output output(std::uint64_t address, std::uint64_t size, DataType type = DataType::uint8,
                    info::AddressType address_type = info::AddressType::raw);
info::Output output(Bytes data, DataType type = DataType::uint8);
info::Op op(std::vector<info::Output> outputs, std::uint32_t task_id = 1, std::uint32_t stream_id = 2);
// Dumps both sides into "dump".
info::DumpInfo load_of(std::vector<info::Op> ops, info::DumpData data = info::DumpData::tensor,
                       std::uint32_t model_id = 7);
info::DumpInfo unload_of(std::uint32_t model_id = 7);

// The bytes after the head of a tensor file.
std::string payload_of(const std::filesystem::path& path);

class LogRecorder {
 public:
  Log log();
  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool has(std::string_view part) const { return text().find(part) != std::string::npos; }

 private:
  mutable std::mutex mutex_;
  std::string text_;
};

// In a scratch directory, with the clock stopped at kTime.
struct DumperRig {
  explicit DumperRig(capture::Environment environment = {});

  Outcome apply(Bytes blob, const std::optional<capture::NanoBases>& bases = std::nullopt);
  void load(const info::DumpInfo& message);  // throws if it is refused
  Outcome dump() { return dumper.dump({2, 1}); }

  ScratchDirectory directory;
  LogRecorder log;
  capture::Dumper dumper;
};

}  // namespace datadump::test
