// Parses the PNG file on stdin, tells its size on stderr, and encodes it again to stdout.
#include <cstdio>

#include "png.hpp"

int main() {
  ddgen::Buffer file;
  for (int byte = 0; (byte = std::getchar()) != EOF;) file.push_back(static_cast<std::byte>(byte));

  const auto image = png::Png::parse(file);
  const auto copy = image ? encode(image->to_value()) : image.error();
  if (!copy) {
    std::fprintf(stderr, "%s\n", copy.error().message().c_str());
    return 1;
  }
  std::fprintf(stderr, "%ux%u\n", image->header().width(), image->header().height());
  return std::fwrite(copy->data(), 1, copy->size(), stdout) == copy->size() ? 0 : 1;
}
