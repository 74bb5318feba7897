#include "runtime/kernel/replay/tdump_writer.hpp"

#include <chrono>

#include "runtime/capture/pending_file.hpp"
#include "runtime/format/tdump_window.hpp"

namespace datadump::replay {
namespace {

// An edge tile may be larger than its raw tensor, but not without bound.
constexpr std::uint64_t kMaxOverhang = std::uint64_t{64} << 20;

Result<Buffer> packed_view(const tdump::Window& window, unsigned bits, Bytes raw) {
  const auto size = tdump::packed_size(window.shape, bits);
  const auto reach = tdump::reach(window, bits);
  if (!size || !reach || *reach > raw.size() || *size > raw.size() + kMaxOverhang) {
    return failure(Status::invalid_param, "the view is out of range of a raw tensor of {} bytes", raw.size());
  }
  Buffer packed(*size);
  tdump::gather(window, bits, raw, packed);
  return packed;
}

}  // namespace

Result<std::filesystem::path> write_tdump(const std::filesystem::path& directory, tdump::Head head,
                                          const tdump::Role& role, Bytes raw) {
  const auto encoded = encode(head);
  if (!encoded) return Outcome(Status::invalid_param, encoded.error().message());
  const auto packed = packed_view(head.window, describe(head.origin.type)->bits, raw);
  if (!packed) return packed.error();

  capture::FileSystem files;
  capture::PendingFile file(files, directory);
  if (Outcome opened = file.open(); !opened) return opened;
  if (Outcome written = file.append(*encoded); !written) return written;
  if (Outcome written = file.append(*packed); !written) return written;
  const auto path = file.commit([&, time = head.window.stamp.time](std::uint64_t clashes) -> Result<std::string> {
    head.window.stamp.time = time + clashes;
    return tdump::file_name(head, role);
  });
  if (!path) return path.error();
  return std::filesystem::path(*path);
}

Outcome write_operands(const std::filesystem::path& directory, const tdump::TaskKey& task, bool are_outputs,
                       std::span<const kernel::Tensor> tensors, std::span<const std::size_t> raw_magics) {
  const std::uint64_t now = std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  for (std::uint32_t index = 0; index < tensors.size(); ++index) {
    const kernel::Tensor& tensor = tensors[index];
    const std::string operand = fmt::format("{} {}", are_outputs ? "output" : "input", index);
    const auto type = tdump::element_type_of(tensor.data_type);
    if (!type) return failure(Status::not_supported, "{}: a .tdump cannot hold {}", operand, name(tensor.data_type));
    const Shape shape(tensor.shape, tensor.shape + tensor.rank);
    const tdump::Head head{.operation = task.operation,
                           .origin = {.function = task.function,
                                      .task = static_cast<std::uint32_t>(task.task_id()),
                                      .call_magic = task.operation,
                                      .type = *type,
                                      .raw_magic = static_cast<std::int32_t>(raw_magics[index])},
                           .window = {.stamp = {.time = now},
                                      .shape = shape,
                                      .offset = Shape(shape.size()),
                                      .raw_shape = shape,
                                      .address = address_of(tensor.data)}};
    const auto written = write_tdump(directory, head, {task.sequence, are_outputs, index},
                                     {static_cast<const std::byte*>(tensor.data), tensor.size});
    if (!written) return written.error().in(operand);
  }
  return {};
}

}  // namespace datadump::replay
