// The front end for dump infos in protobuf form, as CANN's graph engine sends them.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/capture/memory.hpp"
#include "runtime/capture/registry.hpp"
#include "runtime/support/log.hpp"
#include "schema/op_mapping.hpp"

namespace datadump::capture {

// What the host knows about a dump info that the dump info does not say.
struct Delivery {
  std::optional<NanoBases> nano_bases{};
  std::uint32_t device_id = 0;  // ends the file names of FFTS+ slices
  // The task that carries it, if one does. Its ids stand in for the placeholders of a protobuf.
  TaskKey carrier{mapping::kCarrierId, mapping::kCarrierId};
};

inline constexpr std::uint64_t kMaxMappingSize = std::uint64_t{256} << 20;

// Copies the message before looking at it. One that is malformed or too large fails with datadump_parse_failed.
Result<mapping::OpMappingInfo> read_mapping(const Memory& memory, std::uint64_t address, std::uint64_t size);

// The keys that an unload lists.
std::vector<TaskKey> listed_keys(const mapping::OpMappingInfo& unload, TaskKey carrier);

// The checked tasks of an OpMappingInfo. They get classic files.
class MappingOps final : public OpSet {
 public:
  static constexpr LoadPolicy kLoadPolicy = LoadPolicy::add;

  enum class Use {
    load,      // an operator for each task, or for each context of an FFTS+ task
    switched,  // a one-shot with a switch word: an operator for each task
    direct,    // a one-shot without: one task, whose addresses are those of the data whatever their type says
  };

  // Fails with not_supported for an address that it cannot follow, and otherwise with datadump_parse_failed.
  // A context that does not match its task is left out, with a warning.
  static Result<std::unique_ptr<const MappingOps>> make(mapping::OpMappingInfo message, Use use,
                                                        const Delivery& delivery, const Log& log);

  [[nodiscard]] std::size_t size() const override { return entries_.size(); }
  [[nodiscard]] TaskKey key(std::size_t index) const override;
  [[nodiscard]] Op op(std::size_t index) const override;

 private:
  struct Entry {
    const mapping::Task* task;
    const mapping::Context* context;  // null outside FFTS+
  };

  MappingOps(mapping::OpMappingInfo message, Use use, const Delivery& delivery, StepFilter steps);

  Outcome add_entries(const mapping::Task& task, const Log& log);

  const mapping::OpMappingInfo message_;  // what the entries point into
  Use use_;
  Delivery delivery_;
  StepFilter steps_;
  std::string directory_;
  std::vector<Entry> entries_;
};

}  // namespace datadump::capture
