// Dumps, to and from the tables of the index.
#pragma once

#include <optional>
#include <string_view>

#include "runtime/store/dump.hpp"
#include "schema/run_index_generated.h"

namespace datadump::store {

// `file_name` is that of the dump's file, as it was meant to be.
flatbuffers::Offset<fb::Dump> to_entry(flatbuffers::FlatBufferBuilder& builder, const Dump& dump,
                                       std::string_view file_name);
Dump from_entry(const fb::Dump& entry, const FilePath& file, std::string_view file_name);
Statistics from_entry(const fb::Statistics& field);

// Whether the entry may hide damage in its file, which must then be read.
inline bool is_unchecked(const fb::Dump& entry) {
  return entry.kind() == fb::FileKind::statistics && !entry.is_checked_whole();
}

// An absent string is empty.
inline std::string_view text_in(const flatbuffers::String* text) {
  return text != nullptr ? std::string_view(text->c_str(), text->size()) : std::string_view();
}

}  // namespace datadump::store
