// The two CSV files that go with a log: the topology and the access table.
//
// Their columns are found by the header, so every version is read. A wrong header is a failure; a wrong row is
// damage, and is left out. `file` names the text in messages.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/kernel/trace/task.hpp"
#include "runtime/support/outcome.hpp"

namespace datadump::trace {

struct TopologyRow {
  std::uint32_t device_task = 0;
  std::uint32_t id = 0;
  std::vector<std::uint32_t> successors{};  // ids in the same device task
};

using Topology = std::vector<TopologyRow>;

Result<Topology> parse_topology(std::string_view text, std::string_view file, Complaints& damage);

// In the order of their first rows.
Result<std::vector<Task>> parse_access_table(std::string_view text, std::string_view file, Complaints& damage);

std::string access_table_header();

// The lines of a topology of today's version. Every successor counts as static; what is not given is 0.
std::string topology_header();
std::string topology_line(const TopologyRow& row, std::uint32_t root, std::int64_t leaf);

}  // namespace datadump::trace
