#include "tests/soak/resources.hpp"

#include <malloc.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <vector>

#include "tests/soak/heap.hpp"

namespace datadump::soak {
namespace {

std::int64_t entries_in(const char* directory) {
  return std::distance(std::filesystem::directory_iterator(directory), {});
}

std::int64_t resident_bytes() {
  ::malloc_trim(0);  // free pages that malloc keeps for later are not the program's
  std::int64_t mapped_pages = 0;
  std::int64_t resident_pages = 0;
  if (!(std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages)) {
    throw std::runtime_error("cannot read /proc/self/statm");
  }
  return resident_pages * ::sysconf(_SC_PAGESIZE);
}

Resources median_of(std::span<const Resources> window) {
  std::vector<Resources> sorted(window.begin(), window.end());
  Resources median;
  for (const auto field :
       {&Resources::resident_kib, &Resources::heap_kib, &Resources::descriptors, &Resources::threads}) {
    std::ranges::sort(sorted, {}, field);
    median.*field = sorted[sorted.size() / 2].*field;
  }
  return median;
}

}  // namespace

void steady_memory() {
  ::mallopt(M_MMAP_THRESHOLD, 128 << 10);
  ::prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
}

Resources sample_resources() {
  return {.resident_kib = resident_bytes() / 1024,
          .heap_kib = static_cast<std::int64_t>(heap_bytes() / 1024),
          .descriptors = entries_in("/proc/self/fd") - 1,  // one is the listing's own
          .threads = entries_in("/proc/self/task")};
}

Trend trend_of(std::span<const Resources> samples) {
  const std::size_t fifth = samples.size() / 5;
  return {median_of(samples.subspan(fifth, fifth)), median_of(samples.last(fifth))};
}

}  // namespace datadump::soak
