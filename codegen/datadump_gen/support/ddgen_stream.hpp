// Part of the library that code from datadump-gen stands on: moving through bytes.
//
// Every schema type has a codec, a class of static members:
//   View, Value          the borrowing and the owning form
//   kMinSize, kFixed     the least size on the wire, and whether it is the only one
//   validate(Reader&)    checks one value and steps over it; false once the Error is filled in
//   view(Cursor)         the value that starts at the cursor  } only for bytes that have been
//   skip(Cursor)         the cursor behind it                 } validated: these check nothing
//   own(View)            a Value that no longer refers to the bytes
//   write(Writer&, const Value&)
#ifndef DDGEN_STREAM_HPP
#define DDGEN_STREAM_HPP

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <vector>

#include "ddgen_error.hpp"

namespace ddgen {

using Bytes = std::span<const std::byte>;
using Buffer = std::vector<std::byte>;

template <class T>
[[nodiscard]] constexpr Exact exact(T value) {
  return static_cast<Exact>(value);
}

// The CRC-32 of zlib and PNG.
[[nodiscard]] inline std::uint32_t crc32(Bytes bytes) {
  static constexpr auto kTable = [] {
    std::array<std::uint32_t, 256> table{};
    for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
      table[byte] = byte;
      for (int bit = 0; bit < 8; ++bit) table[byte] = (table[byte] >> 1) ^ (0xEDB88320 * (table[byte] & 1));
    }
    return table;
  }();
  std::uint32_t crc = 0xFFFFFFFF;
  for (const std::byte byte : bytes) crc = kTable[(crc ^ std::to_integer<std::uint32_t>(byte)) & 0xFF] ^ (crc >> 8);
  return ~crc;
}

// A position in a message, and the end of the container that the position is in.
struct Cursor {
  const std::byte* origin = nullptr;  // the message's first byte
  const std::byte* at = nullptr;
  const std::byte* end = nullptr;

  [[nodiscard]] static Cursor over(Bytes bytes) { return {bytes.data(), bytes.data(), bytes.data() + bytes.size()}; }

  [[nodiscard]] std::size_t offset() const { return static_cast<std::size_t>(at - origin); }
  [[nodiscard]] std::size_t remaining() const { return static_cast<std::size_t>(end - at); }
  [[nodiscard]] Cursor after(std::uint64_t size) const { return {origin, at + static_cast<std::size_t>(size), end}; }
  [[nodiscard]] Cursor before(std::size_t size) const { return {origin, at - size, end}; }
  [[nodiscard]] Cursor first(std::uint64_t size) const { return {origin, at, after(size).at}; }
  [[nodiscard]] Bytes rest() const { return {at, end}; }
  [[nodiscard]] Bytes until(Cursor later) const { return {at, later.at}; }
};

// Walks untrusted bytes. A member that returns false has recorded why.
class Reader {
 public:
  Reader(Cursor cursor, Error& error) : cursor_(cursor), error_(&error) {}

  [[nodiscard]] Cursor cursor() const { return cursor_; }
  [[nodiscard]] std::size_t remaining() const { return cursor_.remaining(); }

  [[nodiscard]] bool need(std::size_t size) const {
    return size <= remaining() || fail({.kind = ErrorKind::truncated, .found = remaining(), .wanted = size}, cursor_);
  }

  [[nodiscard]] bool skip(std::size_t size) {
    if (!need(size)) return false;
    cursor_.at += size;
    return true;
  }

  template <class Codec>
  [[nodiscard]] bool field(const char* name) {
    return Codec::validate(*this) || within(name);
  }

  // A field whose length an earlier field gave.
  template <class Codec>
  [[nodiscard]] bool field(const char* name, std::uint64_t length) {
    return bounded<Codec>(length, cursor_) || within(name);
  }

  // A value that fills the next `length` bytes. The length itself was read at `source`.
  // `count` is that of an earlier field, for a codec that needs one.
  template <class Codec, class... Count>
  [[nodiscard]] bool bounded(std::uint64_t length, Cursor source, Count... count) {
    if (length > remaining()) return fail({.kind = ErrorKind::overrun, .found = remaining(), .wanted = length}, source);
    const Cursor value = cursor_.first(length);
    cursor_.at = value.end;
    return fills<Codec>(value, count...);
  }

  // A value that fills `container`. The reader does not move.
  template <class Codec, class... Count>
  [[nodiscard]] bool fills(Cursor container, Count... count) const {
    Reader inner(container, *error_);
    return Codec::validate(inner, count...) &&
           (inner.remaining() == 0 ||
            fail({.kind = ErrorKind::trailing_bytes, .found = inner.remaining()}, inner.cursor_));
  }

  template <class Codec>
  [[nodiscard]] bool checksum(const char* name, Bytes covered) {
    return derived<Codec>(name, ErrorKind::wrong_checksum, crc32(covered));
  }

  // A number that follows from earlier fields.
  template <class Codec>
  [[nodiscard]] bool derived(const char* name, ErrorKind kind, Exact wanted) {
    const Cursor at = cursor_;
    if (!field<Codec>(name)) return false;
    const Problem problem{.kind = kind, .found = Codec::view(at), .wanted = wanted};
    return problem.found == problem.wanted || fail(problem, at) || within(name);
  }

  [[nodiscard]] bool check(const char* name, bool holds, Cursor start) const {
    return holds || fail({.kind = ErrorKind::check_failed, .subject = name}, start);
  }

  // These three return false, so that they can end a chain of `||`.
  [[nodiscard]] bool fail(const Problem& problem, Cursor at) const {
    error_->set(problem, at.offset());
    return false;
  }
  [[nodiscard]] bool within(const char* name) const {
    if (name != nullptr) error_->add_step(name, 0);
    return false;
  }
  [[nodiscard]] bool within_item(std::size_t index) const {
    error_->add_step(nullptr, index);
    return false;
  }

 private:
  Cursor cursor_;
  Error* error_;
};

// Writes as much of a message as its buffer holds, and counts the rest. With no buffer it only measures.
class Writer {
 public:
  Writer(std::span<std::byte> buffer, Error& error)
      : buffer_(buffer.data()), capacity_(buffer.size()), error_(&error) {}

  [[nodiscard]] std::size_t position() const { return position_; }

  bool append(Bytes bytes) {
    if (!bytes.empty() && holds(position_ + bytes.size())) std::memcpy(buffer_ + position_, bytes.data(), bytes.size());
    position_ += bytes.size();
    return true;
  }

  // Returns where the zeros start.
  std::size_t zeros(std::size_t size) {
    if (size > 0 && holds(position_ + size)) std::memset(buffer_ + position_, 0, size);
    return std::exchange(position_, position_ + size);
  }

  template <class Int>
  bool put(typename Int::Value value) {
    if (holds(position_ + Int::kMinSize)) Int::store(buffer_ + position_, value);
    position_ += Int::kMinSize;
    return true;
  }

  // Sets bits of the integer at `at`, or fails if `value` is above `limit`.
  template <class Int>
  [[nodiscard]] bool patch(std::size_t at, Exact value, unsigned shift = 0,
                           std::uint64_t limit = std::numeric_limits<typename Int::Value>::max()) {
    if (value < 0 || value > limit) {
      return fail({.kind = ErrorKind::does_not_fit, .found = value, .wanted = value < 0 ? 0 : limit}, at);
    }
    if (holds(at + Int::kMinSize)) {
      const std::uint64_t bits = static_cast<std::uint64_t>(value) << shift;
      Int::store(buffer_ + at, static_cast<typename Int::Value>(Int::load(buffer_ + at) | bits));
    }
    return true;
  }

  template <class Codec>
  [[nodiscard]] bool field(const char* name, const typename Codec::Value& value) {
    return Codec::write(*this, value) || within(name);
  }

  // Lists that share a count must have as many items as the first of them.
  [[nodiscard]] bool as_many(const char* name, std::size_t count, const char* first, std::size_t wanted) const {
    return count == wanted ||
           fail({.kind = ErrorKind::unequal_counts, .found = count, .wanted = wanted, .subject = first}, position_) ||
           within(name);
  }

  // Writes a body, then puts its length plus `bias`, in units, into the zeros at `length_at`, as patch() does.
  template <class Int, std::uint64_t kUnit = 1, class Body>
  [[nodiscard]] bool measured(std::size_t length_at, std::uint64_t bias, const Body& body, unsigned shift = 0,
                              std::uint64_t limit = std::numeric_limits<typename Int::Value>::max()) {
    const std::size_t start = position_;
    if (!body()) return false;
    const std::uint64_t total = position_ - start + bias;
    if (total % kUnit == 0) return patch<Int>(length_at, total / kUnit, shift, limit);
    return fail({.kind = ErrorKind::uneven_length, .found = total, .wanted = kUnit}, length_at);
  }

  template <class Int, class Body>
  [[nodiscard]] bool sized(const Body& body) {
    return measured<Int>(zeros(Int::kMinSize), 0, body);
  }

  template <class Int>
  void checksum(std::size_t begin, std::size_t end) {
    put<Int>(holds(end) ? crc32({buffer_ + begin, end - begin}) : 0);
  }

  // Writes the integer at `source` once more.
  template <class Int>
  void copy(std::size_t source) {
    put<Int>(holds(source + Int::kMinSize) ? Int::load(buffer_ + source) : 0);
  }

  [[nodiscard]] bool fail(const Problem& problem, std::size_t at) const {
    error_->set(problem, at);
    return false;
  }
  [[nodiscard]] bool within(const char* name) const { return Reader({}, *error_).within(name); }
  [[nodiscard]] bool within_item(std::size_t index) const { return Reader({}, *error_).within_item(index); }

 private:
  [[nodiscard]] bool holds(std::size_t end) const { return capacity_ > 0 && end <= capacity_; }

  std::byte* buffer_;
  std::size_t capacity_;
  std::size_t position_ = 0;
  Error* error_;
};

// Flattening lets the compiler keep a Reader or a Writer in registers through the whole message.
// Under a sanitizer it would only make the build slow.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define DDGEN_FLATTEN
#else
#define DDGEN_FLATTEN [[gnu::flatten]]
#endif

template <class Codec>
[[gnu::noinline]] DDGEN_FLATTEN Result<typename Codec::View> parse(Bytes bytes) {
  Error error;
  const Cursor start = Cursor::over(bytes);
  if (!Reader(start, error).fills<Codec>(start)) return error;
  return Codec::view(start);
}

template <class Codec>
DDGEN_FLATTEN Result<std::size_t> measure(const typename Codec::Value& value) {
  Error error;
  Writer counter({}, error);
  if (!Codec::write(counter, value)) return error;
  return counter.position();
}

// The parser reads what was written, so that the encoder cannot accept anything that the parser refuses,
// and both give the same error. After a failure the buffer's content means nothing.
template <class Codec>
[[gnu::noinline]] DDGEN_FLATTEN Result<std::size_t> encode_into(std::span<std::byte> buffer,
                                                                const typename Codec::Value& value) {
  Error error;
  Writer writer(buffer, error);
  if (!Codec::write(writer, value)) return error;
  const std::size_t size = writer.position();
  if (size > buffer.size()) {
    error.set({.kind = ErrorKind::no_room, .found = buffer.size(), .wanted = size}, 0);
    return error;
  }
  const auto parsed = Codec::Value::parse(buffer.first(size));
  if (!parsed) return parsed.error();
  return size;
}

template <class Codec>
Result<Buffer> encode(const typename Codec::Value& value) {
  const auto size = measure<Codec>(value);
  if (!size) return size.error();
  Buffer buffer(*size);
  const auto written = encode_into<Codec>(buffer, value);
  if (!written) return written.error();
  return buffer;
}

// What parse() gives for a buffer that would not outlive the call: a view, together with the bytes that it borrows.
template <class View>
class Owning : public View {
 public:
  Owning(View view, Buffer bytes) : View(std::move(view)), bytes_(std::move(bytes)) {}  // moving keeps their address
  Owning(Owning&&) noexcept = default;
  Owning& operator=(Owning&&) noexcept = default;

 private:
  Buffer bytes_;
};

template <class View>
Result<Owning<View>> owning(Result<View> parsed, Buffer&& bytes) {
  if (!parsed) return parsed.error();
  return Owning<View>(*std::move(parsed), std::move(bytes));
}

// Copies a fixed-size entry out of memory that someone else may be changing, then checks the copy.
template <class Message>
Result<Message> load(std::span<const std::byte, Message::Codec::kMinSize> slot) {
  std::array<std::byte, Message::Codec::kMinSize> copy{};
  std::copy(slot.begin(), slot.end(), copy.begin());
  const auto view = Message::parse(copy);
  if (!view) return view.error();
  return view->to_value();
}

}  // namespace ddgen

#endif  // DDGEN_STREAM_HPP
