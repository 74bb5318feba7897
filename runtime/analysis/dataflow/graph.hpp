// The JSON form of a compiled model, which says for each fused operator what it stands for.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "runtime/support/kept_vector.hpp"
#include "runtime/support/outcome.hpp"
#include "runtime/tensor/elements.hpp"

namespace datadump::analysis {

struct OutputName {
  std::string op_name;
  std::uint32_t index = 0;
};

struct GraphOutput {
  std::optional<OutputName> origin;  // in the graph before fusion
  std::optional<Shape> shape;        // of that tensor
  std::optional<Format> format;
};

struct GraphOp {
  std::string name;
  std::string type;
  std::uint64_t id = 0;
  std::vector<std::string> original_names;  // none for an operator that the compiler added
  std::vector<OutputName> inputs;           // without control edges
  std::vector<GraphOutput> outputs;
};

// Whether an operator of this type changes a tensor's layout or precision, and nothing else.
bool is_conversion(std::string_view op_type);

class Graph {
 public:
  // Failures name the file.
  static Result<Graph> read(const std::filesystem::path& path);
  static Result<Graph> parse(std::string_view text);

  [[nodiscard]] const std::vector<GraphOp>& ops() const { return ops_; }
  // Also by the name as a file spells it. Null if there is none.
  [[nodiscard]] const GraphOp* find(std::string_view name) const;

  // The tensors before fusion that an operand equals, the likeliest first. There can be several, since a Cast or
  // TransData that the compiler added changes no value.
  [[nodiscard]] std::vector<GraphOutput> origins_of_output(const GraphOp& op, std::uint32_t index) const;
  [[nodiscard]] std::vector<GraphOutput> origins_of_input(const GraphOp& op, std::uint32_t index) const;

  // For a result that points at its operators.
  void add_to(KeepAlive& keep_alive) const { ops_.add_to(keep_alive); }

 private:
  KeptVector<GraphOp> ops_;
  std::unordered_map<std::string, std::size_t> by_name_;
};

}  // namespace datadump::analysis
