#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "schema/ddgen.hpp"

namespace datadump {

using ddgen::Buffer;
using ddgen::Bytes;

inline Bytes bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }
inline std::string_view text_of(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

// The protocols carry pointers, to data and to functions, as 64-bit numbers.
template <class T>
std::uint64_t address_of(T* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}
template <class T>
T* pointer_to(std::uint64_t address) {
  return reinterpret_cast<T*>(static_cast<std::uintptr_t>(address));
}

}  // namespace datadump
