#include "runtime/store/import/msprobe_json.hpp"

// RapidJSON 1.1.0 adds to a null pointer to see whether its empty stack has room.
#ifdef __clang__
#pragma clang attribute push(__attribute__((no_sanitize("pointer-overflow"))), apply_to = function)
#endif
#include <rapidjson/error/en.h>
#include <rapidjson/filereadstream.h>
#include <rapidjson/reader.h>
#ifdef __clang__
#pragma clang attribute pop
#endif

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>

#include "runtime/support/input_file.hpp"
#include "runtime/support/json_depth.hpp"

namespace datadump::store {
namespace {

// RapidJSON names the members of both handlers.
class DumpHandler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, DumpHandler> {
 public:
  using Visit = std::function<void(const std::string&, std::vector<MsprobeTensor>&)>;
  explicit DumpHandler(const Visit& visit) : visit_(visit), levels_(kMaxJsonDepth + 1) {}

  bool Default() { return next(); }
  bool Bool(bool value) { return number(std::uint64_t{value}); }
  bool Int(int value) { return number(std::int64_t{value}); }
  bool Uint(unsigned value) { return number(std::int64_t{value}); }
  bool Int64(std::int64_t value) { return number(value); }
  bool Uint64(std::uint64_t value) {
    return value <= INT64_MAX ? Int64(static_cast<std::int64_t>(value)) : number(value);
  }
  bool Double(double value) { return number(value); }

  bool String(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    Level& level = levels_[depth_];
    if (level.key == "dtype") level.tensor.dtype.assign(text, size);
    if (level.key == "data_name") level.tensor.data_name.assign(text, size);
    return next();
  }
  bool Key(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    levels_[depth_].key.assign(text, size);
    return true;
  }

  bool StartArray() {
    if (levels_[depth_].key == "shape") levels_[depth_].tensor.shape.emplace();
    return enter();
  }
  bool StartObject() { return enter(); }
  bool EndArray(rapidjson::SizeType /*count*/) { return --depth_, next(); }

  bool EndObject(rapidjson::SizeType /*count*/) {
    MsprobeTensor& tensor = levels_[depth_].tensor;
    const bool is_in_data = depth_ >= kEntryDepth && levels_[1].key == "data";
    if (is_in_data && depth_ > kEntryDepth && !tensor.dtype.empty() && tensor.shape) {
      for (std::size_t i = kEntryDepth; i < depth_; ++i) {
        if (i > kEntryDepth) tensor.path += '.';
        tensor.path += levels_[i].key.empty() ? std::to_string(levels_[i].index) : levels_[i].key.substr(0, kMaxKey);
      }
      tensors_.push_back(std::move(tensor));
    }
    if (is_in_data && depth_ == kEntryDepth) {
      visit_(levels_[kEntryDepth - 1].key, tensors_);
      tensors_.clear();
    }
    return --depth_, next();
  }

 private:
  static constexpr std::size_t kEntryDepth = 3;  // the document, `data`, an entry
  static constexpr std::size_t kMaxKey = 256;

  struct Level {
    std::string key;  // empty in an array
    std::size_t index = 0;
    MsprobeTensor tensor;
  };

  bool enter() {
    if (depth_ == kMaxJsonDepth) return false;
    Level& level = levels_[++depth_];
    level.key.clear();
    level.index = 0;
    level.tensor = {};
    return true;
  }

  bool next() { return ++levels_[depth_].index, true; }

  bool number(Number value) {
    Level& level = levels_[depth_];
    if (level.key == "Max") level.tensor.max = value;
    if (level.key == "Min") level.tensor.min = value;
    if (level.key == "Mean") level.tensor.mean = real_of(value);
    if (level.key == "Norm") level.tensor.norm = real_of(value);
    if (level.key.empty() && depth_ > 0 && levels_[depth_ - 1].key == "shape") {
      const auto* dimension = std::get_if<std::int64_t>(&value);
      std::optional<Shape>& shape = levels_[depth_ - 1].tensor.shape;
      if (shape) shape->push_back(dimension != nullptr ? *dimension : -1);
    }
    return next();
  }

  const Visit& visit_;
  std::vector<Level> levels_;
  std::size_t depth_ = 0;
  std::vector<MsprobeTensor> tensors_;
};

// {"<n>": [[keys], [frames]]}
class StackHandler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, StackHandler> {
 public:
  using Visit = std::function<void(const std::vector<std::string>&, const std::vector<std::string>&)>;
  explicit StackHandler(const Visit& visit) : visit_(visit) {}

  bool StartObject() { return ++depth_ <= kMaxJsonDepth; }
  bool StartArray() { return ++depth_ <= kMaxJsonDepth; }
  bool EndObject(rapidjson::SizeType /*count*/) { return --depth_, true; }
  bool String(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    if (depth_ == kListDepth && list_ < lists_.size()) lists_[list_].emplace_back(text, size);
    return true;
  }
  bool EndArray(rapidjson::SizeType /*count*/) {
    if (depth_ == kListDepth) ++list_;
    if (depth_-- == kListDepth - 1) {
      visit_(lists_[0], lists_[1]);
      lists_ = {};
      list_ = 0;
    }
    return true;
  }

 private:
  static constexpr std::size_t kListDepth = 3;

  const Visit& visit_;
  std::size_t depth_ = 0;
  std::size_t list_ = 0;
  std::array<std::vector<std::string>, 2> lists_;
};

struct CloseStream {
  void operator()(std::FILE* stream) const { std::fclose(stream); }
};

template <class Handler>
Outcome stream_json(const std::string& path, Handler handler) {
  if (const auto regular = InputFile::open(path.c_str()); !regular) return regular.error();
  const std::unique_ptr<std::FILE, CloseStream> file(std::fopen(path.c_str(), "rbe"));
  if (!file) return read_failure(errno, path);
  std::vector<char> buffer(std::size_t{64} << 10);
  rapidjson::FileReadStream stream(file.get(), buffer.data(), buffer.size());
  for (const char byte : {'\xEF', '\xBB', '\xBF'}) {  // an editor's byte order mark
    if (stream.Peek() == byte) stream.Take();
  }
  const rapidjson::ParseResult parsed = rapidjson::Reader().Parse<rapidjson::kParseNanAndInfFlag>(stream, handler);
  if (parsed.Code() == rapidjson::kParseErrorTermination)
    return refuse(ProblemKind::too_large, "its JSON nests deeper than {} levels", kMaxJsonDepth);
  if (!parsed.IsError()) return {};
  return refuse(ProblemKind::damaged, "its JSON is damaged or cut short at byte {}: {}", parsed.Offset(),
                rapidjson::GetParseError_En(parsed.Code()));
}

}  // namespace

Outcome read_msprobe_dump(const std::string& path, const DumpHandler::Visit& visit) {
  return stream_json(path, DumpHandler(visit));
}

Outcome read_msprobe_stacks(const std::string& path, const StackHandler::Visit& visit) {
  return stream_json(path, StackHandler(visit));
}

}  // namespace datadump::store
