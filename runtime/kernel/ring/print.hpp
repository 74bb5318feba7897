// What `datadump kernel print` and `datadump show` make of kernel files.
#pragma once

#include <cstdio>

#include "runtime/kernel/ring/kernel_file.hpp"
#include "runtime/kernel/ring/text.hpp"

namespace datadump::ring {

// Writes a kernel's text and flushes it: byte for byte, unless `out` is a terminal.
void write_kernel_text(std::FILE* out, std::string_view text);

// The host's text. A tensor that it leaves out is a warning.
Result<Tally> print_kernel_files(const std::filesystem::path& path, Types types, std::FILE* out, const Log& log);

// Every record with its offset, its type and who wrote it.
Result<Tally> list_records(const std::filesystem::path& path, std::FILE* out, const Log& log);
Result<Tally> list_records_as_json(const std::filesystem::path& path, std::FILE* out, const Log& log);

}  // namespace datadump::ring
