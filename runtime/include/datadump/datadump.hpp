// The library's interface, installed as <datadump/datadump.hpp>. docs/install.md shows how to link it.
#pragma once

// Without the headers, this is the only error.
#if __cplusplus < 202002L || (defined(__clang__) ? __clang_major__ < 14 : __GNUC__ < 11)
#error "datadump needs -std=c++20, and gcc 11 or clang 14"
#else

// Writing: from an executor, or through a plugin.
#include "plugin/loader.hpp"
#include "runtime/executor/acl_json.hpp"
#include "runtime/executor/subscriber.hpp"

// Reading.
#include "runtime/store/run.hpp"
#include "runtime/store/tensor_array.hpp"
#include "runtime/store/tensor_reader.hpp"

// Finding the operator.
#include "runtime/analysis/report/report.hpp"
#include "runtime/analysis/report/scan_report.hpp"
#include "runtime/commands/compare_job.hpp"
#include "runtime/commands/convert.hpp"
#include "runtime/commands/summaries.hpp"

#endif
