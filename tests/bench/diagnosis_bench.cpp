// Whether compare and scan stay linear in the number of operators, whatever the shape of the graph.
#include <unistd.h>

#include <array>
#include <cmath>
#include <fstream>

#include "runtime/tensor/elements.hpp"
#include "schema/dump_data.hpp"
#include "tests/bench/harness.hpp"
#include "tests/bench/process.hpp"

namespace datadump::bench {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kFewOperators = 10'000;
constexpr std::size_t kManyOperators = 100'000;

using Values = std::array<float, 16>;

// Operator n > 0 writes buffer `written_by(n)`, and reads the output of operator `producer_of(n)`.
struct Topology {
  std::string_view name;
  std::size_t (*producer_of)(std::size_t);
  std::size_t (*written_by)(std::size_t);
};

constexpr std::array kTopologies{
    Topology{"a chain", [](std::size_t n) { return n - 1; }, [](std::size_t n) { return n; }},
    Topology{"a fan", [](std::size_t) { return std::size_t{0}; }, [](std::size_t n) { return n; }},
    Topology{"one address", [](std::size_t n) { return n - 1; }, [](std::size_t) { return std::size_t{0}; }},
};

// With `has_fault`, the first operator makes a NaN and a wrong value, which all others pass on.
void write_run(const fs::path& directory, const Topology& topology, std::size_t operators, bool has_fault) {
  const std::int32_t type = describe(DataType::float32)->dump_code;
  const auto address_of = [&](std::size_t n) { return (topology.written_by(n) + 1) * sizeof(Values); };
  const Shape shape{std::tuple_size_v<Values>};
  Values values{};
  values.fill(1);
  if (has_fault) values = {NAN, 2};

  fs::create_directories(directory);
  for (std::size_t n = 0; n < operators; ++n) {
    dump_data::DumpData head{.version = dump_data::kVersion, .op_name = fmt::format("op_{}", n)};
    head.output = {{.data_type = type, .shape = {{shape}}, .size = sizeof(Values), .address = address_of(n)}};
    if (n > 0)
      head.input = {{.data_type = type,
                     .shape = {{shape}},
                     .size = sizeof(Values),
                     .address = address_of(topology.producer_of(n))}};
    const Buffer bytes = *encode(head);
    const std::uint64_t size = bytes.size();
    std::ofstream file(directory / fmt::format("Op.op_{0}.{0}.1.{1}", n, 1'700'000'000'000'000 + n));
    file << text_of(std::as_bytes(std::span(&size, 1))) << text_of(bytes);
    for (std::size_t i = 0; i <= head.input.size(); ++i) file << text_of(std::as_bytes(std::span(values)));
    if (!file.flush()) throw std::runtime_error("cannot write in " + directory.native());
  }
}

void add_row(const Topology& topology, bool compares) {
  add({.work =
           fmt::format("Diagnose {} operators, {}: {}", kManyOperators, topology.name, compares ? "compare" : "scan"),
       .baseline = "a tenth as many",
       .target = 15,
       .pairs = 5,
       .set_up = [=](const auto& measure) {
         const auto prepare = [&](std::size_t operators) {
           const fs::path root = scratch() / std::to_string(operators);
           write_run(root / "run", topology, operators, true);
           if (!compares) return std::vector<std::string>{DATADUMP_CLI, "scan", root / "run"};
           write_run(root / "golden", topology, operators, false);
           return std::vector<std::string>{DATADUMP_CLI, "compare", root / "run", root / "golden"};
         };
         const auto few = prepare(kFewOperators);
         const auto many = prepare(kManyOperators);
         ::sync();
         Amount memory = peak_memory(11 * run_process(few, 1));
         measure({.subject = [&] { memory.value = std::max(memory.value, run_process(many, 1)); },
                  .baseline = [&] { run_process(few, 1); },
                  .amount = &memory});
         for (const std::size_t operators : {kFewOperators, kManyOperators})
           fs::remove_all(scratch() / std::to_string(operators));
       }});
}

}  // namespace

void add_diagnosis_rows() {
  for (const Topology& topology : kTopologies) {
    for (const bool compares : {true, false}) add_row(topology, compares);
  }
}

}  // namespace datadump::bench
