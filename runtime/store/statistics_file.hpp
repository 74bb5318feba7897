// The released path of this header.
#pragma once
#include "runtime/store/import/statistics_file.hpp"
