// What fuzz.py adds to the generated libFuzzer targets: the C++ and the C codec must say the same of each input.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <string>

#include "c/ddgen.h"
#include "ddgen.hpp"

namespace datadump::fuzz {

using Target = int(const std::uint8_t* data, std::size_t size);
using Rewrite = int(const std::uint8_t* data, std::size_t size, std::uint8_t** written, std::size_t* written_size,
                    ddgen_error* error);

// An answer is "ok" and the encoding of what was parsed, or the kind, path and offset of the error.
template <class Message>
std::string cpp_answer(ddgen::Bytes bytes) {
  const auto view = Message::parse(bytes);
  if (!view)
    return std::string(name(view.error().kind())) + " " + view.error().path() + " " +
           std::to_string(view.error().offset());
  const ddgen::Buffer written = *encode(view->to_value());
  return "ok " + std::string(reinterpret_cast<const char*>(written.data()), written.size());
}

inline std::string c_answer(Rewrite* rewrite, const std::uint8_t* data, std::size_t size) {
  ddgen_error error;
  std::uint8_t* written = nullptr;
  std::size_t written_size = 0;
  if (rewrite(data, size, &written, &written_size, &error) == DDGEN_OK) {
    const std::string answer = "ok " + std::string(reinterpret_cast<const char*>(written), written_size);
    std::free(written);
    return answer;
  }
  std::string path(ddgen_error_path(&error, nullptr, 0), '\0');
  ddgen_error_path(&error, path.data(), path.size() + 1);
  return std::string(ddgen_error_name(error.kind)) + " " + path + " " + std::to_string(error.offset);
}

// With DATADUMP_FUZZ_ANSWERS set, prints each answer in hexadecimal, for the Python codec to be held against.
template <class Message, Target* kTarget, Rewrite* kRewrite>
int compare(const std::uint8_t* data, std::size_t size) {
  kTarget(data, size);
  const std::string cpp = cpp_answer<Message>(std::as_bytes(std::span(data, size)));
  const std::string c = c_answer(kRewrite, data, size);
  if (cpp != c) {
    std::fprintf(stderr, "the codecs differ\nC++: %s\nC:   %s\n", cpp.c_str(), c.c_str());
    std::abort();
  }
  static const bool is_asked = std::getenv("DATADUMP_FUZZ_ANSWERS") != nullptr;
  if (is_asked) {
    for (std::size_t i = 0; i < size; ++i) std::printf("%02x", data[i]);
    std::printf(":");
    for (const char character : cpp) std::printf("%02x", static_cast<unsigned char>(character));
    std::printf("\n");
  }
  return 0;
}

}  // namespace datadump::fuzz
