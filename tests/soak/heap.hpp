#pragma once

#include <cstddef>

namespace datadump::soak {

// What the program and the plugin have from operator new and have not deleted. Under a sanitizer, from malloc too.
std::size_t heap_bytes();

}  // namespace datadump::soak
