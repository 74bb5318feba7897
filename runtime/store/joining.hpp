// The released path of this header.
#pragma once
#include "runtime/store/import/joining.hpp"
