// A model of a few operators whose outputs a test sets, dumped under some settings.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <map>

#include "runtime/store/run.hpp"
#include "runtime/store/tensor_reader.hpp"
#include "tests/helpers/catch.hpp"
#include "tests/helpers/models.hpp"

namespace datadump::test {

// Lets a test act before each write. It may be called from the buffer's thread.
struct WatchedDisk : capture::FileSystem {
  std::function<int()> before_write = [] { return 0; };  // returns an errno or 0
  std::size_t bytes_per_write = SIZE_MAX;
  std::optional<std::int64_t> free;

  std::int64_t write(int descriptor, std::span<const iovec> pieces) override {
    if (const int error = before_write()) return -error;
    if (bytes_per_write == SIZE_MAX) return FileSystem::write(descriptor, pieces);
    const iovec part{pieces[0].iov_base, std::min(pieces[0].iov_len, bytes_per_write)};
    return FileSystem::write(descriptor, std::span(&part, 1));
  }
  std::int64_t free_space(const std::string& path) override { return free ? *free : FileSystem::free_space(path); }
};

// By step and task.
using Outputs = std::map<std::pair<std::uint64_t, std::uint32_t>, std::string>;

struct LongRunRig {
  // Task i has an output of sizes[i] bytes.
  LongRunRig(capture::Settings settings, const std::vector<std::size_t>& sizes,
             info::DumpData data = info::DumpData::tensor)
      : rig({.files = disk, .settings = settings}) {
    for (const std::size_t size : sizes) tensors.emplace_back(size, '\0');
    std::vector<info::Op> ops;
    for (const std::string& tensor : tensors) {
      info::Output described = output(bytes_of(tensor));
      described.shape = {std::ssize(tensor)};
      ops.push_back(op({described}, static_cast<std::uint32_t>(ops.size())));
    }
    info::DumpInfo message = load_of(std::move(ops), data);
    message.model.step_id_address = address_of(&step);
    rig.load(message);
  }

  // Fills the output with `value`. If that succeeds, it is added to `dumped`.
  Outcome dump(std::uint32_t task, std::uint64_t value) {
    for (std::size_t i = 0; i < tensors[task].size(); ++i)
      tensors[task][i] = static_cast<char>((value >> i % 4 * 8) + i / 4);
    Outcome outcome = rig.dumper.dump({2, task});
    if (outcome) dumped[{step, task}] = tensors[task];
    return outcome;
  }
  Outcome unload() { return rig.apply(*encode(unload_of())); }

  std::shared_ptr<WatchedDisk> disk = std::make_shared<WatchedDisk>();
  std::vector<std::string> tensors;
  std::uint64_t step = 0;
  Outputs dumped;
  DumperRig rig;
};

struct ReadBack {
  explicit ReadBack(const std::string& path = "dump") {
    const auto run = store::open_run(path);
    if (!run) {
      errors = run.error().reason();
      return;
    }
    is_cut_short = run->is_cut_short;
    errors = fmt::to_string(fmt::join(run->errors, "\n"));
    notes = fmt::to_string(fmt::join(run->notes, "\n"));
    for (const store::Dump& dump : run->dumps) {
      const store::Tensor& tensor = dump.tensors.at(0);
      const auto reader = store::TensorReader::open(tensor, store::stored_layout(tensor));
      Buffer bytes;
      const Outcome read = reader ? reader->read(0, reader->layout().count(), bytes) : reader.error();
      if (read) outputs[{*dump.place->step, *dump.task_id}] = text_of(bytes);
      if (!read) errors += read.reason();
    }
  }

  [[nodiscard]] bool has_all_of(const Outputs& wanted) const { return std::ranges::includes(outputs, wanted); }

  Outputs outputs;
  std::string errors;
  std::string notes;
  bool is_cut_short = false;
};

inline std::uint64_t bytes_under(const std::string& directory) {
  std::uint64_t bytes = 0;
  for (const std::string& file : files_under(directory))
    bytes += std::filesystem::file_size(std::filesystem::path(directory) / file);
  return bytes;
}

inline constexpr capture::Settings kPack{.store = capture::Store::pack};

}  // namespace datadump::test
