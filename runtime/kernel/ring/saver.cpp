#include "runtime/kernel/ring/saver.hpp"

#include <ctime>

#include <fmt/chrono.h>

#include "runtime/kernel/ring/kernel_file.hpp"
#include "runtime/support/text.hpp"

namespace datadump::ring {

Result<Kinds> Kinds::parse(std::string_view list) {
  Kinds kinds;
  if (list.empty()) return kinds;
  for (const std::string_view word : split(list, ',')) {
    if (word == "all") {
      kinds = all();
    } else if (word == "printf") {
      kinds.prints = true;
    } else if (word == "tensor") {
      kinds.tensors = true;
    } else if (word == "assert") {
      kinds.assertions = true;
    } else if (word == "timestamp") {
      kinds.timestamps = true;
    } else {
      return failure(Status::invalid_param, "'{}' is not one of all, printf, tensor, assert and timestamp", word);
    }
  }
  return kinds;
}

bool Kinds::keeps(RecordType type) const {
  switch (type) {
    case RecordType::print:
    case RecordType::aicpu_print:
    case RecordType::simt_print: return prints;
    case RecordType::tensor:
    case RecordType::shape: return tensors;
    case RecordType::assertion:
    case RecordType::simt_assertion: return assertions;
    case RecordType::timestamp: return timestamps;
    case RecordType::dropped: return prints || tensors || assertions || timestamps;
    default: return others;
  }
}

void Saver::collect(const Record& record) {
  if (kinds_.keeps(record.type)) collected_.insert(collected_.end(), record.raw.begin(), record.raw.end());
}

void Saver::append_to_file_of(const BlockHead& head) {
  if (outcome_ && !collected_.empty()) outcome_ = append(head).with_status(Status::datadump_write_file_failed);
  collected_.clear();
}

// Two runs in one second must not share a directory, so the later one takes the next second.
Outcome Saver::make_directory() {
  std::error_code error;
  std::filesystem::create_directories(dump_path_, error);
  for (std::time_t time = std::time(nullptr); !error && directory_.empty(); ++time) {
    std::tm local{};
    ::localtime_r(&time, &local);
    const auto path = dump_path_ / fmt::format("{:%Y%m%d%H%M%S}", local);
    if (std::filesystem::create_directory(path, error)) directory_ = path;
  }
  if (!error) return {};
  return failure(Status::datadump_write_file_failed, "cannot save debug records in {}: {}", dump_path_.native(),
                 error.message())
      .of_file(dump_path_.native(), ProblemKind::unwritable);
}

Outcome Saver::append(const BlockHead& head) {
  if (directory_.empty()) {
    if (Outcome made = make_directory(); !made) return made;
  }
  const std::filesystem::path path = directory_ / saved_file_name(head.kind, head.core);
  auto file = files_.find(path.filename());
  if (file == files_.end()) {
    auto created = OutputFile::create_in_place(path);
    if (!created) return created.error().in("cannot write " + path.native());
    file = files_.emplace(path.filename(), std::move(*created)).first;
    const Buffer first = *encode(head);
    collected_.insert(collected_.begin(), first.begin(), first.end());
  }
  return file->second.write(collected_);
}

}  // namespace datadump::ring
