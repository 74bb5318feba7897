// The released path of this header.
#pragma once
#include "runtime/analysis/report/compare_job.hpp"
