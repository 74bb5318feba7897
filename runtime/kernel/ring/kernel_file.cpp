#include "runtime/kernel/ring/kernel_file.hpp"

#include <algorithm>
#include <vector>

#include "runtime/format/kernel_file_name.hpp"
#include "runtime/kernel/ring/ring_reader.hpp"
#include "runtime/support/mapped_file.hpp"
#include "runtime/support/text.hpp"
#include "runtime/support/tree_walk.hpp"

namespace datadump::ring {
namespace {

// Blocks that no core used lack the magic, and so do not say how long they are.
std::size_t next_workspace_block(Bytes file, std::size_t at) {
  while (at < file.size() && !read_front<WorkspaceHead>(file.subspan(at))) at += kWorkspaceAlignment;
  return at;
}

void read_workspace(Bytes file, Sink& sink) {
  constexpr std::size_t kHeadSize = sizeof(wire::WorkspaceHead);
  for (std::size_t at = next_workspace_block(file, 0); at < file.size();) {
    const WorkspaceHead head = *read_front<WorkspaceHead>(file.subspan(at));
    const Source source{head.length == kWorkspaceThreadSize ? CoreKind::simt : CoreKind::aiv, head.core, head};
    if (head.length < kHeadSize || head.unused > head.length - kHeadSize) {
      sink.damaged(source, at, fmt::format("a block of {} bytes cannot have {} free", head.length, head.unused));
      at = next_workspace_block(file, at + kWorkspaceAlignment);
      continue;
    }
    const std::size_t used = head.length - kHeadSize - head.unused;
    const Bytes rest = file.subspan(at + kHeadSize);
    Decoder().walk(source, rest.first(std::min(used, rest.size())), at + kHeadSize, sink);
    if (used > rest.size()) sink.damaged(source, file.size(), "the file ends inside a block's records");
    if (head.state == kWorkspaceFull) sink.take(source, {at + kHeadSize + used, RecordType::dropped, {}, Dropped{}});
    at = next_workspace_block(file, at + head.length);
  }
}

// A RingReader counts from the start of its block.
class ShiftedSink final : public Sink {
 public:
  ShiftedSink(Sink& sink, std::uint64_t start) : sink_(sink), start_(start) {}

  void take(const Source& source, const Record& record) override {
    Record shifted = record;
    shifted.offset += start_;
    sink_.take(source, shifted);
  }
  void damaged(const Source& source, std::uint64_t offset, std::string_view reason) override {
    sink_.damaged(source, start_ + offset, reason);
  }

 private:
  Sink& sink_;
  std::uint64_t start_;
};

void read_image(Bytes file, Sink& sink) {
  const std::size_t stride = read_front<BlockHead>(file)->length;
  if (stride <= Block::kOverhead || stride % kRecordAlignment != 0) {
    return sink.damaged({}, 0, fmt::format("a block cannot have {} bytes", stride));
  }
  for (std::size_t at = 0; at < file.size(); at += stride) {
    if (stride > file.size() - at) return sink.damaged({}, at, "the file ends inside a block");
    const auto head = read_front<BlockHead>(file.subspan(at));
    if (!head) {
      sink.damaged({}, at, "the block lacks the magic number");
      continue;
    }
    const Bytes bytes = file.subspan(at, stride);
    Buffer block(bytes.begin(), bytes.end());
    ShiftedSink shifted(sink, at);
    RingReader(block, *head).drain(shifted);
  }
}

class ReportingSink final : public Sink {
 public:
  ReportingSink(KernelFile file, const Visitor& visit, const Log& log, Tally& tally)
      : file_(std::move(file)), visit_(visit), log_(log), tally_(tally) {}

  void take(const Source& source, const Record& record) override {
    if (const auto* dropped = std::get_if<Dropped>(&record.body)) {
      log_(Severity::warning, fmt::format("{}: {}", file_.path.native(), explain(source, *dropped)));
    }
    visit_(file_, source, record);
  }
  void damaged(const Source& /*source*/, std::uint64_t offset, std::string_view reason) override {
    log_(Severity::error, fmt::format("{}: damaged at offset {}: {}", file_.path.native(), offset, reason));
    ++tally_.errors;
  }

 private:
  KernelFile file_;
  const Visitor& visit_;
  const Log& log_;
  Tally& tally_;
};

}  // namespace

std::string_view name(FileForm form) {
  return form == FileForm::ring ? "ring" : form == FileForm::workspace ? "workspace" : "image";
}

std::optional<FileForm> form_of(Bytes file) {
  if (read_front<BlockHead>(file)) {
    const auto next = read_front<RecordHead>(file.subspan(sizeof(wire::BlockHead)));
    return next && next->type == RecordType::read_info ? FileForm::image : FileForm::ring;
  }
  return next_workspace_block(file, 0) < file.size() ? std::optional(FileForm::workspace) : std::nullopt;
}

void read_records(Bytes file, FileForm form, Sink& sink) {
  if (form == FileForm::workspace) return read_workspace(file, sink);
  if (form == FileForm::image) return read_image(file, sink);
  const BlockHead head = *read_front<BlockHead>(file);
  Decoder().walk({head.kind, head.core}, file.subspan(sizeof(wire::BlockHead)), sizeof(wire::BlockHead), sink);
}

std::string saved_file_name(CoreKind kind, std::uint32_t core) {
  return fmt::format("{}{}_{}{}", kKernelFilePrefix, name(kind), core, kKernelFileSuffix);
}

Result<Tally> visit_kernel_files(const std::filesystem::path& path, const Visitor& visit, const Log& log) {
  std::error_code unreadable;  // opening it will say so
  const bool is_tree = std::filesystem::is_directory(path, unreadable);
  Tally tally;
  const auto refuse = [&](const std::filesystem::path& file, std::string_view reason) {
    log(Severity::error, fmt::format("{}: {}", file.native(), reason));
    ++tally.errors;
  };
  std::vector<std::filesystem::path> files{path};
  if (is_tree) {
    files.clear();
    const auto report = [&](const Outcome& failed) { refuse(failed.path(), failed.reason()); };
    for (std::filesystem::path file : find_files(path, {}, report)) {
      if (file.extension() == kKernelFileSuffix) files.push_back(std::move(file));
    }
  }
  for (const std::filesystem::path& file : files) {
    if (is_tree && !is_kernel_file(file)) {
      log(Severity::warning, fmt::format("{}: passed over, because it is not a kernel file", file.native()));
      continue;
    }
    const auto mapped = MappedFile::open(file);
    const auto form = mapped ? form_of(mapped->bytes()) : std::nullopt;
    if (!form) {
      refuse(file,
             mapped ? "not a kernel file: no block head with a magic number at offset 16" : mapped.error().reason());
      continue;
    }
    ReportingSink sink({file, *form}, visit, log, tally);
    read_records(mapped->bytes(), *form, sink);
    ++tally.files;
  }
  if (tally.files + tally.errors == 0) return failure(Status::invalid_param, "{}: no kernel files", path.native());
  return tally;
}

bool is_kernel_file(const std::filesystem::path& path) {
  if (path.extension() != kKernelFileSuffix && path.extension() != ".img") return false;
  if (is_kernel_file_name(path.filename().native())) return true;
  const auto mapped = MappedFile::open(path);
  return mapped && form_of(mapped->bytes());
}

}  // namespace datadump::ring
