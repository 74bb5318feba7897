#include "runtime/kernel/ring/printf.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>

#include "runtime/kernel/ring/producer/debug_records.hpp"

namespace datadump::ring {
namespace {

constexpr int kDefaultPrecision = 6;

std::optional<std::string_view> string_at(Bytes bytes, std::size_t slot) {
  const std::uint64_t offset = ddgen::U64::load(&bytes[slot]);
  if (offset >= bytes.size() - slot) return std::nullopt;
  const std::string_view rest = text_of(bytes.subspan(slot + offset));
  const std::size_t end = rest.find('\0');
  return end == std::string_view::npos ? std::nullopt : std::optional(rest.substr(0, end));
}

// %[flags][width][.precision][length]letter
struct Conversion {
  bool left = false;
  bool plus = false;
  bool space = false;
  bool alternate = false;
  bool zeros = false;
  int width = 0;
  int precision = -1;  // none
  int bits = 64;
  char letter = '\0';
};

enum class Kind : std::uint8_t { unknown, integer, real, string, character, count };

constexpr auto kKinds = [] {
  std::array<Kind, 256> kinds{};
  for (const unsigned char letter : std::string_view("diuxXop")) kinds[letter] = Kind::integer;
  for (const unsigned char letter : std::string_view("fFeEgGaA")) kinds[letter] = Kind::real;
  kinds['s'] = Kind::string;
  kinds['c'] = Kind::character;
  kinds['n'] = Kind::count;
  return kinds;
}();

Kind kind_of(char letter) { return kKinds[static_cast<unsigned char>(letter)]; }

// Walks over a format and its slots together.
class Scanner {
 public:
  Scanner(std::string_view format, Bytes slots) : rest_(format), slots_(slots) {}

  [[nodiscard]] std::string_view rest() const { return rest_; }

  std::string_view take_literal() {
    const std::string_view literal{rest_.begin(), std::ranges::find(rest_, '%')};
    rest_.remove_prefix(literal.size());
    return literal;
  }

  // Nothing if a width or precision is missing or too large.
  std::optional<Conversion> take_conversion() {
    rest_.remove_prefix(1);
    Conversion conversion;
    if (!rest_.empty() && kind_of(rest_.front()) != Kind::unknown) {  // as most are
      conversion.letter = rest_.front();
      rest_.remove_prefix(1);
      return conversion;
    }
    while (take('-', conversion.left) || take('+', conversion.plus) || take(' ', conversion.space) ||
           take('#', conversion.alternate) || take('0', conversion.zeros)) {
    }
    const std::int64_t width = take_number();
    const std::int64_t precision = take('.') ? take_number() : -1;
    if (take('h')) conversion.bits = take('h') ? 8 : 16;
    while (take('l') || take('L') || take('z') || take('j') || take('t')) {
    }
    if (!rest_.empty()) {
      conversion.letter = rest_.front();
      rest_.remove_prefix(1);
    }
    if (width < -kMaxFieldWidth || width > kMaxFieldWidth || precision > kMaxFieldWidth) {
      take_slot();  // so that the conversions after it get their own
      return std::nullopt;
    }
    conversion.left |= width < 0;
    conversion.width = static_cast<int>(std::abs(width));
    conversion.precision = precision < 0 ? -1 : static_cast<int>(precision);
    return conversion;
  }

  // The slot's offset.
  std::optional<std::size_t> take_slot() {
    if (slot_ + kSlotSize >= slots_.size()) return std::nullopt;
    return slot_ += kSlotSize;
  }

 private:
  bool take(char wanted) {
    if (!rest_.starts_with(wanted)) return false;
    rest_.remove_prefix(1);
    return true;
  }
  bool take(char wanted, bool& flag) { return take(wanted) && (flag = true); }

  std::int64_t take_number() {
    constexpr std::int64_t kUnusable = kMaxFieldWidth + 1;
    if (take('*')) {
      const auto slot = take_slot();
      return slot ? ddgen::I64::load(&slots_[*slot]) : kUnusable;
    }
    std::int64_t number = 0;
    for (; !rest_.empty() && rest_.front() >= '0' && rest_.front() <= '9'; rest_.remove_prefix(1)) {
      number = std::min(number * 10 + (rest_.front() - '0'), kUnusable);
    }
    return number;
  }

  std::string_view rest_;
  Bytes slots_;
  std::size_t slot_ = 0;
};

// Pads what was appended since `start` to the width. Zeros go in at `digits`, behind a sign or 0x.
inline void pad(std::string& text, std::size_t start, const Conversion& conversion,
                std::optional<std::size_t> digits = {}) {
  if (text.size() >= start + conversion.width) return;
  const std::size_t missing = start + conversion.width - text.size();
  const bool with_zeros = conversion.zeros && !conversion.left && digits;
  text.insert(with_zeros ? *digits : conversion.left ? text.size() : start, missing, with_zeros ? '0' : ' ');
}

void append_sign(std::string& text, const Conversion& conversion, bool negative) {
  if (negative || conversion.plus || conversion.space) text += negative ? '-' : conversion.plus ? '+' : ' ';
}

void capitalize(std::string& text, std::size_t start) {
  for (char& each : std::span(text).subspan(start)) {
    if (each >= 'a' && each <= 'z') each = static_cast<char>(each - 'a' + 'A');
  }
}

void append_integer(std::string& text, const Conversion& conversion, std::uint64_t slot) {
  const char letter = conversion.letter;
  const std::size_t start = text.size();
  const int unused = 64 - conversion.bits;
  std::uint64_t magnitude = slot << unused >> unused;
  if (letter == 'd' || letter == 'i') {
    const std::int64_t value = static_cast<std::int64_t>(slot << unused) >> unused;
    magnitude = value < 0 ? 0 - static_cast<std::uint64_t>(value) : value;
    append_sign(text, conversion, value < 0);
  }
  const int base = letter == 'x' || letter == 'X' || letter == 'p' ? 16 : letter == 'o' ? 8 : 10;
  if (base == 16 && magnitude != 0 && (conversion.alternate || letter == 'p')) text += "0x";

  const std::size_t digits = text.size();
  std::array<char, 22> buffer{};
  const char* end = std::to_chars(buffer.begin(), buffer.end(), magnitude, base).ptr;
  const auto count = magnitude == 0 ? 0 : static_cast<int>(end - buffer.data());
  int least = conversion.precision < 0 ? 1 : conversion.precision;
  if (base == 8 && conversion.alternate) least = std::max(least, count + 1);
  if (least > count) text.append(least - count, '0');
  text.append(buffer.data(), count);
  if (letter == 'X') capitalize(text, start);
  pad(text, start, conversion, conversion.precision < 0 ? std::optional(digits) : std::nullopt);
}

// With a negative precision, as many digits as it takes.
void append_digits(std::string& text, double value, std::chars_format style, int precision) {
  std::array<char, kMaxFieldWidth + 320> buffer;  // the largest double has 309 digits before its point
  char* end = precision < 0 ? std::to_chars(buffer.begin(), buffer.end(), value, style).ptr
                            : std::to_chars(buffer.begin(), buffer.end(), value, style, precision).ptr;
  text.append(buffer.data(), end - buffer.data());
}

// `%#g`, which keeps its trailing zeros: the exponent, after rounding, picks the style.
void append_significant(std::string& text, double value, int significant) {
  const std::size_t start = text.size();
  append_digits(text, value, std::chars_format::scientific, significant - 1);
  const int exponent = std::stoi(text.substr(text.rfind('e') + 1));
  if (exponent < -4 || exponent >= significant) return;
  text.resize(start);
  append_digits(text, value, std::chars_format::fixed, significant - 1 - exponent);
}

void append_magnitude(std::string& text, const Conversion& conversion, char style, double value) {
  const std::size_t start = text.size();
  const int precision = conversion.precision < 0 ? kDefaultPrecision : conversion.precision;
  if (style == 'a') {
    append_digits(text, value, std::chars_format::hex, conversion.precision);
  } else if (style != 'g') {
    append_digits(text, value, style == 'e' ? std::chars_format::scientific : std::chars_format::fixed, precision);
  } else if (conversion.alternate) {
    append_significant(text, value, std::max(precision, 1));
  } else {
    append_digits(text, value, std::chars_format::general, precision);
  }
  if (conversion.alternate && text.find('.', start) == std::string::npos) {
    text.insert(std::min(text.find(style == 'a' ? 'p' : 'e', start), text.size()), 1, '.');
  }
}

void append_float(std::string& text, const Conversion& conversion, std::uint64_t slot) {
  // A float leaves the upper half 0. The doubles that do so are below 1e-313.
  const double value =
      slot >> 32 == 0 ? std::bit_cast<float>(static_cast<std::uint32_t>(slot)) : std::bit_cast<double>(slot);
  const auto style = static_cast<char>(conversion.letter | ('a' - 'A'));
  const std::size_t start = text.size();
  append_sign(text, conversion, std::signbit(value));
  std::optional<std::size_t> digits;
  if (std::isfinite(value)) {
    if (style == 'a') text += "0x";
    digits = text.size();
    append_magnitude(text, conversion, style, std::abs(value));
  } else {
    text += std::isnan(value) ? "nan" : "inf";
  }
  if (conversion.letter != style && style != 'f') capitalize(text, start);
  pad(text, start, conversion, digits);
}

}  // namespace

Result<Message> Message::parse(Bytes bytes) {
  const auto view = PrintText::parse(bytes);
  if (!view) return Outcome(Status::invalid_param, view.error().message());
  return Message(bytes, (view->slots().size() + 1) * kSlotSize, view->format());
}

Outcome Message::append_to(std::string& text) const {
  const std::size_t size_before = text.size();
  Scanner scanner(format_, bytes_.first(slots_end_));
  for (text += scanner.take_literal(); !scanner.rest().empty(); text += scanner.take_literal()) {
    const std::string_view from = scanner.rest();
    const auto conversion = scanner.take_conversion();
    const char letter = conversion ? conversion->letter : '\0';
    const Kind kind = kind_of(letter);
    const auto slot = kind != Kind::unknown ? scanner.take_slot() : std::nullopt;
    const std::size_t start = text.size();
    if (letter == '%') {
      text += '%';
    } else if (!slot || kind == Kind::count) {  // `%n` has an argument, but never an effect
      text += from.substr(0, from.size() - scanner.rest().size());
    } else if (kind == Kind::string) {
      const auto string = string_at(bytes_, *slot);
      if (!string) {
        text.resize(size_before);
        return failure(Status::invalid_param, "argument {} is not a string inside it", *slot / kSlotSize);
      }
      text += string->substr(0, conversion->precision < 0 ? string->size() : conversion->precision);
      pad(text, start, *conversion);
    } else if (kind == Kind::character) {
      text += static_cast<char>(bytes_[*slot]);
      pad(text, start, *conversion);
    } else if (kind == Kind::integer) {
      append_integer(text, *conversion, ddgen::U64::load(&bytes_[*slot]));
    } else {
      append_float(text, *conversion, ddgen::U64::load(&bytes_[*slot]));
    }
  }
  return {};
}

void append_fixed(std::string& text, double value) {
  append_digits(text, std::isnan(value) ? std::abs(value) : value, std::chars_format::fixed, kDefaultPrecision);
}

}  // namespace datadump::ring
