// The released path of this header.
#pragma once
#include "runtime/analysis/export/merge_views.hpp"
