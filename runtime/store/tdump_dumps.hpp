// The released path of this header.
#pragma once
#include "runtime/store/import/tdump_dumps.hpp"
