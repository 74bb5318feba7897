#include "runtime/store/checksum.hpp"

#include "runtime/format/pack_reader.hpp"

namespace datadump::store {

Outcome Checksum::verify() const {
  if (is_verified_) return {};
  const auto file = InputFile::open(file_->c_str());
  const Outcome checked = file ? pack::check_bytes(*file, offset_, size_, hash_) : file.error();
  if (!checked) return checked.in(*file_);
  is_verified_ = true;
  return {};
}

}  // namespace datadump::store
