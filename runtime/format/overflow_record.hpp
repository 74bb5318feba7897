// Overflow records: which task overflowed, and how.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "runtime/support/bytes.hpp"
#include "runtime/support/json_writer.hpp"
#include "runtime/support/outcome.hpp"
#include "schema/overflow_record.hpp"

namespace datadump {

// The first two fields of the name of a file that holds a record.
inline constexpr std::string_view kOverflowOpType = "Opdebug";
inline constexpr std::string_view kOverflowOpName = "Node_OpDebug";

// What one unit says, whatever the form of the record.
struct Overflow {
  std::string_view unit;
  overflow::Task task;
  std::optional<std::uint64_t> context_id;
  std::optional<std::uint64_t> thread_id;
  std::vector<std::uint64_t> status;
  std::vector<std::string_view> meanings;  // of the bits of a core's status
};

class OverflowRecord {
 public:
  // Fails with invalid_param.
  static Result<OverflowRecord> parse(Bytes block);

  // The units that overflowed.
  [[nodiscard]] std::vector<Overflow> overflows() const;

  // Every field, under the keys that msaccucmp gives them.
  void write_json(JsonWriter& json) const;

 private:
  overflow::Head head_;  // unless the body has three units
  std::variant<overflow::ThreeUnitRecord, overflow::CoreReport, overflow::CpuReport, overflow::DmaReport> body_;
  std::vector<std::uint64_t> status_;  // unless the body has three units
};

// The block that a core, of either kind, writes.
Buffer encode_overflow_record(overflow::Unit core, const overflow::CoreReport& report);

}  // namespace datadump
