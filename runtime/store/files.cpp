#include "runtime/store/files.hpp"

#include "runtime/format/file_name.hpp"
#include "runtime/store/heads.hpp"
#include "runtime/store/names.hpp"
#include "runtime/store/statistics_file.hpp"
#include "runtime/store/tdump_dumps.hpp"
#include "runtime/support/text.hpp"
#include "runtime/tensor/npy.hpp"

namespace datadump::store {
namespace {

constexpr std::uint64_t kMaxStatisticsSize = std::uint64_t{1} << 30;
constexpr std::string_view kSharedStatisticsName = "statistic";

std::vector<Dump> only(Dump dump) {
  std::vector<Dump> dumps;
  dumps.push_back(std::move(dump));
  return dumps;
}

Outcome read_npy_tensor(const FilePath& path, Tensor& tensor) {
  auto file = InputFile::open(path->c_str());
  if (!file) return file.error();
  auto header = read_npy_header(*file);
  if (!header) return header.error();
  tensor.data_type = header->data_type;
  tensor.geometry.shape = std::move(header->shape);
  tensor.size = header->size;
  tensor.storage = {path, file->size() - file->remaining(), header->big_endian, header->fortran_order};
  return {};
}

std::vector<Dump> read_npy_file(const FilePath& path, std::string_view name) {
  Dump dump = parse_tensor_name(name);
  dump.kind = FileKind::npy;
  dump.file = dump.tensors[0].storage.file = path;
  dump.tensors[0].set_problem(read_npy_tensor(path, dump.tensors[0]));
  return only(std::move(dump));
}

std::vector<Dump> read_csv_file(const FilePath& path, std::string_view name, bool must_be_dump) {
  const auto parsed_name = parse_dump_name(name);
  const bool named_like_one = parsed_name || name == kSharedStatisticsName;
  if (!named_like_one && !must_be_dump) return {};
  Dump named = parsed_name.value_or(Dump{.name = std::string(name)});
  if (!named_like_one) named.op_name = name;
  named.kind = FileKind::statistics;
  named.file = path;

  const auto text = read_whole_file(*path, kMaxStatisticsSize);
  auto dumps = text ? parse_statistics_file(*text, named) : text.error();
  if (dumps) return std::move(*dumps);
  named.set_problem(dumps.error().of_file(*path));
  return only(std::move(named));
}

Outcome read_tensor_file(const FilePath& path, Dump& dump) {
  dump.file = path;
  const auto file = InputFile::open(path->c_str());
  return file ? read_head(*file, dump) : file.error();
}

// A golden tensor in a dump file, as output 0, whatever its name says.
std::vector<Dump> read_golden_dump_file(const FilePath& path, std::string_view name) {
  Dump dump = parse_tensor_name(name);
  Dump content;
  if (dump.time_us == 0) return {};  // a model, more likely
  dump.set_problem(read_tensor_file(path, content));
  dump.kind = content.kind;
  dump.file = path;
  const std::uint32_t index = dump.tensors[0].index;
  dump.tensors.clear();
  if (const Tensor* output = content.find(Role::output, 0)) dump.tensors.emplace_back(*output).index = index;
  return only(std::move(dump));
}

}  // namespace

std::vector<Dump> read_dumps(const ListedFile& file, bool must_be_dump) {
  std::string_view name = file.name();
  if (!must_be_dump && (name.starts_with("._") || is_partial_file_name(name))) return {};  // the first are macOS's
  if (name.ends_with(tdump::kSuffix)) return only(read_tdump(file.path, name));
  if (consume_suffix(name, ".npy")) return read_npy_file(file.path, name);
  if (consume_suffix(name, kStatisticsSuffix)) return read_csv_file(file.path, name, must_be_dump);
  if (consume_suffix(name, ".pb") || consume_suffix(name, ".quant")) return read_golden_dump_file(file.path, name);

  auto dump = parse_dump_name(name);
  const bool named_like_one = dump.has_value();
  if (!dump) dump = Dump{.name = std::string(name), .op_name = std::string(name)};
  dump->set_problem(read_tensor_file(file.path, *dump));
  // A file that has lost its name is known by its head. Version 1 has too little of one to go by.
  const bool has_head = dump->kind == FileKind::nano || (dump->kind == FileKind::classic && !dump->tensors.empty());
  if (named_like_one || has_head) return only(std::move(*dump));
  if (!must_be_dump) return {};
  if (!dump->problem.empty()) dump->problem.insert(0, "it is not named like a dump, and cannot be read as one: ");
  return only(std::move(*dump));
}

}  // namespace datadump::store
