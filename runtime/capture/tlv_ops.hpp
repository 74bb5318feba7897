// The front end for dump infos in TLV form.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/capture/memory.hpp"
#include "runtime/capture/registry.hpp"
#include "schema/dump_info.hpp"

namespace datadump::capture {

// A validated copy of a dump info. Its operators get the TLV-headed file.
class TlvOps final : public OpSet {
 public:
  static constexpr LoadPolicy kLoadPolicy = LoadPolicy::replace;

  // Copies the blob before looking at it. A malformed one fails with datadump_parse_failed, or with
  // invalid_param if it has no whole header; a load that needs bases and has none, with not_supported.
  static Result<std::unique_ptr<const TlvOps>> read(const Memory& memory, std::uint64_t address, std::uint32_t size,
                                                    const std::optional<NanoBases>& bases);

  [[nodiscard]] info::Model::View model() const { return model_; }

  [[nodiscard]] std::size_t size() const override { return ops_.size(); }
  [[nodiscard]] TaskKey key(std::size_t index) const override;
  [[nodiscard]] Op op(std::size_t index) const override;

 private:
  TlvOps(std::unique_ptr<std::byte[]> blob, info::DumpInfo::View info, const std::optional<NanoBases>& bases);

  Outcome index_ops(ddgen::List<info::Op::Codec> ops);

  std::unique_ptr<std::byte[]> blob_;  // what the views borrow
  info::Model::View model_;
  std::vector<info::Op::View> ops_;
  std::string_view root_;
  std::string directory_;
  std::optional<NanoBases> bases_;
};

}  // namespace datadump::capture
