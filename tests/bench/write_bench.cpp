// Writing one operator's tensor file.
#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <stdexcept>

#include "runtime/capture/dumper.hpp"
#include "tests/bench/harness.hpp"

namespace datadump::bench {
namespace {

constexpr std::uint32_t kWrittenModelId = 1;

void write_bare(const std::string& temporary, const std::string& name, Bytes data) {
  const int file = ::open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  const bool written = ::write(file, data.data(), data.size()) == static_cast<ssize_t>(data.size());
  if (::close(file) != 0 || !written || std::rename(temporary.c_str(), name.c_str()) != 0) {
    throw std::runtime_error("cannot write " + name);
  }
}

// From the key to the file under its final name. `through_plugin` adds the software device's four
// wake-ups of threads, which say little about a real one.
void add_row(std::string_view size_text, std::size_t size, int pairs, bool through_plugin,
             std::optional<double> target) {
  add({.work = fmt::format("Write a {} op{}", size_text, through_plugin ? ", with the device's round trip" : ""),
       .baseline = "open, write, close, rename",
       .target = target,
       .pairs = pairs,
       .set_up = [=](const auto& measure) {
         const Pages tensor(size, Pages::Size::huge);
         const Buffer blob = one_op_load(kWrittenModelId, info::DumpData::tensor, DataType::float16, tensor.bytes());
         capture::Dumper dumper;
         const auto require = [](const Outcome& outcome) {
           if (!outcome) throw std::runtime_error(outcome.reason());
         };
         require(dumper.apply(address_of(blob.data()), static_cast<std::uint32_t>(blob.size())));
         load(blob);
         // Like a dump's, the baseline's names are new each time. They are made outside its time.
         std::string temporary;
         std::string name;
         int serial = 0;
         measure({.subject = [&] { through_plugin ? dump_through_plugin({}) : require(dumper.dump({})); },
                  .baseline = [&] { write_bare(temporary, name, tensor.bytes()); },
                  .tidy_up = empty_scratch,
                  .before_baseline =
                      [&] {
                        name = scratch() / fmt::format("bare.{}", ++serial);
                        temporary = name + ".tmp";
                      }});
         unload(kWrittenModelId);
       }});
}

}  // namespace

void add_write_rows() {
  add_row("4 KiB", std::size_t{4} << 10, 5001, false, 1.3);
  add_row("16 MiB", std::size_t{16} << 20, 101, false, 1.1);
  add_row("4 KiB", std::size_t{4} << 10, 5001, true, std::nullopt);
  add_row("16 MiB", std::size_t{16} << 20, 101, true, std::nullopt);
}

}  // namespace datadump::bench
