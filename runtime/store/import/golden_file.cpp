// <operator>.<output>.<time>.pb and .quant: a dump file whose output 0 is the golden tensor that its name says.
#include "runtime/store/import/heads.hpp"
#include "runtime/store/import/importer.hpp"
#include "runtime/store/names.hpp"
#include "runtime/support/text.hpp"

namespace datadump::store {
namespace {

Claim read_golden_file(const Candidate& file) {
  std::string_view stem = file.name;
  if (!consume_suffix(stem, ".pb") && !consume_suffix(stem, ".quant")) return std::nullopt;
  Dump dump = parse_tensor_name(stem);
  if (dump.time_us == 0) return claim_without_dumps();  // a model, more likely
  Dump content;
  dump.set_problem(open_and_read_head(file.path, content));
  dump.kind = content.kind;
  dump.file = file.path;
  const std::uint32_t index = dump.tensors[0].index;
  dump.tensors.clear();
  if (const Tensor* output = content.find(Role::output, 0)) dump.tensors.emplace_back(*output).index = index;
  return claim_one(std::move(dump));
}

}  // namespace

const Importer kGoldenImporter{read_golden_file};

}  // namespace datadump::store
