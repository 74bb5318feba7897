// The released path of this header.
#pragma once
#include "runtime/analysis/report/scan_report.hpp"
