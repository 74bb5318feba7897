// Which dumps and tensors a user asks for.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/store/dump.hpp"
#include "runtime/support/outcome.hpp"

namespace datadump::store {

struct NumberRange {
  std::uint64_t first, last;
};

// Such as "0,5,10-20"; acl.json's "0|5|10-20" will do as well.
Result<std::vector<NumberRange>> parse_ranges(std::string_view text);

bool is_in(const std::vector<NumberRange>& ranges, std::uint64_t number);

// An empty member keeps everything. A pattern is a name, or one with the shell's wildcards.
struct Filter {
  std::vector<std::string> op_names = {};  // these also match as a file's name would spell them
  std::vector<std::string> op_types = {};
  std::vector<std::string> models = {};
  std::vector<NumberRange> steps = {};
  std::vector<NumberRange> devices = {};
  std::optional<Role> role = {};
  std::optional<std::uint64_t> index = {};

  [[nodiscard]] bool keeps_all() const {
    return op_names.empty() && op_types.empty() && models.empty() && steps.empty() && devices.empty() && !role &&
           !index;
  }
  [[nodiscard]] bool keeps(const Dump& dump) const;
  [[nodiscard]] bool keeps(const Tensor& tensor) const {
    return role.value_or(tensor.role) == tensor.role && index.value_or(tensor.index) == tensor.index;
  }
};

}  // namespace datadump::store
