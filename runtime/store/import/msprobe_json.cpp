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
#include <cmath>
#include <cstdio>
#include <memory>

#include "runtime/support/input_file.hpp"
#include "runtime/support/json_depth.hpp"
#include "runtime/support/utf8.hpp"

namespace datadump::store {
namespace {

// A key is compared with many words. As views, those of another length cost nothing.
using namespace std::string_view_literals;

// RapidJSON names the members of both handlers.
class DumpHandler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, DumpHandler> {
 public:
  DumpHandler(MsprobeFile kind, MsprobeVisitor& visitor) : kind_(kind), visitor_(visitor), levels_(kMaxJsonDepth + 1) {}

  bool Null() {
    if (levels_[depth_].key == "Max"sv) levels_[depth_].tensor.has_null_max = true;
    add_dimension(-1);
    return next();
  }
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
    if (level.key == "dtype"sv) level.tensor.dtype.assign(text, size);
    if (level.key == "type"sv)
      level.is_number =
          std::string_view(text, size).starts_with("float") || std::string_view(text, size).starts_with("int");
    if (depth_ == 1 && (level.key == "task"sv || level.key == "level"sv)) visitor_.has_task = true;
    add_dimension(-1);
    if (level.key == "data_name"sv) level.tensor.data_name.assign(text, size);
    return next();
  }
  bool Key(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    levels_[depth_].key.assign(text, size);
    return true;
  }

  bool StartArray() {
    if (levels_[depth_].key == "shape"sv) levels_[depth_].tensor.shape.emplace();
    return enter();
  }
  bool StartObject() { return enter(); }
  bool EndArray(rapidjson::SizeType /*count*/) { return leave(); }

  bool EndObject(rapidjson::SizeType /*count*/) {
    Level& level = levels_[depth_];
    MsprobeTensor& tensor = level.tensor;
    if (kind_ == MsprobeFile::values && level.is_number && level.value) {
      const bool is_real = std::holds_alternative<double>(*level.value);
      tensor = {
          .path = {}, .dtype = is_real ? "float64" : "int64", .shape = Shape(), .max = level.value, .min = level.value};
    }
    const bool may_be_tensor = is_in_entry() && (depth_ > kEntryDepth || kind_ == MsprobeFile::values);
    if (may_be_tensor && !tensor.dtype.empty() && tensor.shape) {
      for (std::size_t i = kEntryDepth; i < depth_; ++i) {
        if (i > kEntryDepth) tensor.path += '.';
        tensor.path += levels_[i].key.empty() ? std::to_string(levels_[i].index) : levels_[i].key.substr(0, kMaxKey);
      }
      entry_.tensors.push_back(std::move(tensor));
    }
    return leave();
  }

 private:
  static constexpr std::size_t kEntryDepth = 3;  // the document, `data`, an entry
  static constexpr std::size_t kMaxKey = 256;

  struct Level {
    std::string key;  // empty in an array
    std::size_t index = 0;
    MsprobeTensor tensor;
    bool is_number = false;  // it is {"type": "float", "value": 1.5} or the like
    std::optional<Number> value;
  };

  [[nodiscard]] bool is_in_entry() const { return depth_ >= kEntryDepth && levels_[1].key == "data"sv; }

  bool leave() {
    if (is_in_entry() && depth_ == kEntryDepth) {
      entry_.key = levels_[kEntryDepth - 1].key;
      visitor_.entry(entry_);
      entry_.tensors.clear();
      entry_.is_nan.reset();
    }
    return --depth_, next();
  }

  bool enter() {
    if (depth_ == kMaxJsonDepth) return false;
    Level& level = levels_[++depth_];
    level.key.clear();
    level.index = 0;
    level.tensor = {};
    level.is_number = false;
    level.value.reset();
    return true;
  }

  bool next() { return ++levels_[depth_].index, true; }

  bool number(Number value) {
    Level& level = levels_[depth_];
    if (level.key == "value"sv) level.value = value;
    if (level.key == "is_nan"sv && depth_ == kEntryDepth && kind_ == MsprobeFile::calls)
      entry_.is_nan = real_of(value) != 0;
    if (level.key == "Max"sv) level.tensor.max = value;
    if (level.key == "Min"sv) level.tensor.min = value;
    if (level.key == "Mean"sv) level.tensor.mean = real_of(value);
    if (level.key == "Norm"sv) level.tensor.norm = real_of(value);
    const double real = real_of(value);  // some writers of JSON spell 2 as 2.0
    const auto* whole = std::get_if<std::int64_t>(&value);
    add_dimension(whole != nullptr                                      ? *whole
                  : real == std::trunc(real) && std::abs(real) < 0x1p53 ? static_cast<std::int64_t>(real)
                                                                        : -1);
    return next();
  }

  // Does nothing outside a shape. What is no dimension is -1.
  void add_dimension(std::int64_t dimension) {
    if (!levels_[depth_].key.empty() || depth_ == 0 || levels_[depth_ - 1].key != "shape"sv) return;
    if (std::optional<Shape>& shape = levels_[depth_ - 1].tensor.shape) shape->push_back(dimension);
  }

  MsprobeFile kind_;
  MsprobeVisitor& visitor_;
  std::vector<Level> levels_;
  std::size_t depth_ = 0;
  MsprobeEntry entry_;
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
  constexpr std::uint64_t kStartSize = 4;
  auto regular = InputFile::open(path.c_str());
  const auto start = regular ? regular->read_text(std::min(regular->size(), kStartSize)) : regular.error();
  const auto unmarked = start ? eight_bit_text(*start) : start.error();
  if (!unmarked) return unmarked.error();
  const std::unique_ptr<std::FILE, CloseStream> file(std::fopen(path.c_str(), "rbe"));
  if (!file) return read_failure(errno, path);
  std::vector<char> buffer(std::size_t{64} << 10);
  rapidjson::FileReadStream stream(file.get(), buffer.data(), buffer.size());
  while (stream.Tell() < start->size() - unmarked->size()) stream.Take();
  constexpr unsigned kFlags = rapidjson::kParseNanAndInfFlag | rapidjson::kParseValidateEncodingFlag;
  const rapidjson::ParseResult parsed = rapidjson::Reader().Parse<kFlags>(stream, handler);
  if (parsed.Code() == rapidjson::kParseErrorStringInvalidEncoding) return not_utf8_at(parsed.Offset());
  if (parsed.Code() == rapidjson::kParseErrorTermination)
    return refuse(ProblemKind::too_large, "its JSON nests deeper than {} levels", kMaxJsonDepth);
  if (!parsed.IsError()) return {};
  return refuse(ProblemKind::damaged, "its JSON is damaged or cut short at byte {}: {}", parsed.Offset(),
                rapidjson::GetParseError_En(parsed.Code()));
}

}  // namespace

Outcome read_msprobe_entries(const std::string& path, MsprobeFile kind, MsprobeVisitor& visitor) {
  return stream_json(path, DumpHandler(kind, visitor));
}

Outcome read_msprobe_stacks(const std::string& path, const StackHandler::Visit& visit) {
  return stream_json(path, StackHandler(visit));
}

}  // namespace datadump::store
