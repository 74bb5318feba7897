// The released path of this header.
#pragma once
#include "runtime/analysis/dataflow/graph.hpp"
