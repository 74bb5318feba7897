#include "tests/soak/heap.hpp"

#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

#if DATADUMP_SANITIZED

extern "C" [[gnu::visibility("default")]] std::size_t __sanitizer_get_current_allocated_bytes();

std::size_t datadump::soak::heap_bytes() { return __sanitizer_get_current_allocated_bytes(); }

#else

// Counted here, since malloc's own figure includes the freed blocks that it keeps for each thread.
namespace {
std::atomic<std::size_t> live_bytes = 0;
}  // namespace

std::size_t datadump::soak::heap_bytes() { return live_bytes; }

void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  void* block = std::malloc(std::max<std::size_t>(size, 1));
  live_bytes.fetch_add(::malloc_usable_size(block), std::memory_order_relaxed);
  return block;
}

void* operator new(std::size_t size) {
  if (void* block = operator new(size, std::nothrow)) return block;
  throw std::bad_alloc();
}

[[gnu::noinline]] void operator delete(void* block) noexcept {
  live_bytes.fetch_sub(::malloc_usable_size(block), std::memory_order_relaxed);
  std::free(block);
}

void operator delete(void* block, std::size_t /*size*/) noexcept { operator delete(block); }

#endif
