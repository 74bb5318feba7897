#include "tests/helpers/allocations.hpp"

#include <cstdlib>
#include <new>

datadump::test::Allocations& datadump::test::allocations() {
  thread_local Allocations own;
  return own;
}

void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  datadump::test::Allocations& allocations = datadump::test::allocations();
  allocations.bytes += size;
  return allocations.count++ == allocations.fail_at ? nullptr : std::malloc(size == 0 ? 1 : size);
}

void* operator new(std::size_t size) {
  void* block = operator new(size, std::nothrow);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void* operator new[](std::size_t size) { return operator new(size); }
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*size*/) noexcept { std::free(block); }
void operator delete[](void* block) noexcept { std::free(block); }
void operator delete[](void* block, std::size_t /*size*/) noexcept { std::free(block); }
