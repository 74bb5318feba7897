// Prints, assertions, tensors and timestamps from inside a kernel. Header-only C++20; there is nothing to link.
//
//   DATADUMP_KERNEL(scale) {
//     datadump::debug::Core core(launch);
//     DATADUMP_ASSERT(core, launch->input_count == 1, "got %u inputs\n", launch->input_count);
//     core.printf("%5.2f\n", 1.5);
//     core.tensor(0, launch->inputs[0]);
//     return 0;
//   }
//
// Where no host reads the rings, nothing is written.
#pragma once

#include <initializer_list>
#include <optional>
#include <tuple>
#include <vector>

#include "debug_rings.hpp"
#include "schema/kernel_abi.hpp"

// Defines an exported kernel, whose parameter is `launch`.
#define DATADUMP_KERNEL(name) \
  extern "C" [[gnu::visibility("default")]] std::uint32_t name(const ::datadump::kernel::Launch* launch)

// `where` is a Core, a VectorFunction or a Thread. A format and its arguments may follow the condition.
// If the condition is false, the host prints it and the kernel ends.
#define DATADUMP_ASSERT(where, condition, ...) \
  ((condition) ? void() : (where).fail({__FILE__, __LINE__, __func__, #condition} __VA_OPT__(, ) __VA_ARGS__))

namespace datadump::debug {

using ring::Position;

// Tells whoever loads the library to provide rings.
[[gnu::used, gnu::section(".ascend.meta")]] alignas(4) static constexpr ring::wire::Marker kMarker{
    ring::kMarkerType, ring::kMarkerLength, ring::kMarkerValue};
static_assert(std::string_view(ring::kMetaSection) == ".ascend.meta", "the attribute above needs a literal");

struct Assertion {
  const char* file;
  unsigned line;
  const char* function;
  const char* condition;
};

// Ends a kernel after a failed assertion. The device catches it.
struct Trap {};

template <class T>
constexpr DataType data_type_of() {
  using enum DataType;
  if constexpr (std::is_same_v<T, bool>) {
    return boolean;
  } else if constexpr (std::is_integral_v<T>) {
    constexpr std::array kSigned{int8, int16, int32, int64};
    constexpr std::array kUnsigned{uint8, uint16, uint32, uint64};
    return (std::is_signed_v<T> ? kSigned : kUnsigned)[std::countr_zero(sizeof(T))];
  } else {
    static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>, "name the DataType, and pass bytes");
    return std::is_same_v<T, float> ? float32 : float64;
  }
}

// What to show of a tensor: elements and their count, bytes and their type, or one of a launch's tensors.
struct Values {
  template <class T>
  Values(const T* elements, std::size_t count, std::initializer_list<std::int64_t> extents = {})
      : Values(data_type_of<T>(), elements, count * sizeof(T), extents) {}
  Values(DataType type, const void* start, std::size_t size, std::initializer_list<std::int64_t> extents = {})
      : data_type(type), data(static_cast<const std::byte*>(start), size), shape(ring::shape_info(extents)) {}
  Values(const kernel::Tensor& tensor)  // NOLINT(google-explicit-constructor)
      : Values(tensor.data_type, tensor.data, tensor.size) {
    shape = ring::shape_info(std::span(tensor.shape, tensor.rank));
  }

  DataType data_type;
  std::span<const std::byte> data;
  ring::wire::ShapeInfo shape;
};

namespace detail {

inline constexpr std::string_view kAssertion = "[ASSERT] %s:%u: %s: Assertion `%s' failed. ";
inline constexpr std::string_view kVectorAssertion = "[ASSERT] %s:%u: %s: Assertion '%s' failed. ";

[[noreturn]] inline void trap() {
#if __cpp_exceptions
  throw Trap{};
#else
  __builtin_trap();
#endif
}

inline ring::DataRecord<ring::wire::TensorInfo> tensor_record(std::uint32_t block, std::uint32_t tag,
                                                              const Values& values, Position position) {
  ring::wire::TensorInfo info{};
  if (position != Position::reg) {
    info.address = static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(values.data.data()));
  }
  info.data_type = static_cast<std::int32_t>(values.data_type);
  info.tag = tag;
  info.position = static_cast<std::uint16_t>(position);
  info.block = static_cast<std::uint16_t>(block);
  info.shape = values.shape;
  info.size = static_cast<std::uint32_t>(values.data.size());
  return {ring::RecordType::tensor, info, values.data};
}

}  // namespace detail

// One call of a kernel on one core. For one thread at a time.
class Core {
 public:
  explicit Core(const kernel::Launch* launch)
      : is_cube_(launch->core_type == kernel::CoreType::cube),
        ring_({launch->debug_ring, launch->debug_ring_size}, is_cube_ ? ring::CoreKind::aic : ring::CoreKind::aiv),
        index_(launch->block_index * launch->sub_block_count + launch->sub_block_index),
        count_(launch->block_count * launch->sub_block_count) {}

  // On a vector core, sub-blocks count as blocks.
  [[nodiscard]] std::uint32_t block_index() const { return index_; }
  [[nodiscard]] std::uint32_t block_count() const { return count_; }

  // The text starts with the core's kind and block. Integers are widened to 64 bits, so `%d` fits them all.
  template <class... Args>
  void printf(std::string_view format, const Args&... args) const {
    ring_.write(ring::print_record(ring::RecordType::print, origin(), {prefix(), format}, index_, count_, args...));
  }

  // `tag` is any number by which to know the tensor again.
  void tensor(std::uint32_t tag, const Values& values, Position position = Position::gm) {
    const auto record = detail::tensor_record(index_, tag, values, position);
    if (shape_) {
      ring_.write(ring::DataRecord<ring::wire::ShapeInfo>{ring::RecordType::shape, *shape_}, record);
    } else {
      ring_.write(record);
    }
    shape_.reset();
  }

  // For the next tensor, unless that has a shape of its own. The two arrive together or not at all.
  void shape(std::initializer_list<std::int64_t> extents) { shape_ = ring::shape_info(extents); }

  // Records the time, in nanoseconds, and the caller's address. Ids up to 0xFFF are Ascend C's own.
  [[gnu::noinline]] void timestamp(std::uint32_t id) {
    const std::uint64_t cycle = now();
    const auto pc = reinterpret_cast<std::uintptr_t>(__builtin_return_address(0));
    if (!has_timestamp_) write_timestamp(static_cast<std::uint32_t>(ring::TimestampId::wrap_first), entry_, pc);
    has_timestamp_ = true;
    write_timestamp(id, cycle, pc);
  }

  // Returns once the host has printed everything: call it before a line that may crash.
  void flush() const { ring_.flush(); }

  template <class... Args>
  [[noreturn]] void fail(const Assertion& at, std::string_view format = "\n", const Args&... args) const {
    ring_.write(ring::print_record(ring::RecordType::assertion, origin(), {prefix(), detail::kAssertion, format},
                                   index_, count_, at.file, at.line, at.function, at.condition, args...));
    flush();
    detail::trap();
  }

 private:
  friend class VectorFunction;

  static std::uint64_t now() {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  }
  [[nodiscard]] std::string_view prefix() const { return is_cube_ ? "[AIC Block %u/%u] " : "[AIV Block %u/%u] "; }
  [[nodiscard]] ring::wire::CorePrint origin() const { return {index_, {}}; }

  void write_timestamp(std::uint32_t id, std::uint64_t cycle, std::uint64_t pc) const {
    const ring::wire::TimestampInfo info{id, static_cast<std::uint16_t>(index_), 0, cycle, pc, entry_, {}};
    ring_.write(ring::DataRecord<ring::wire::TimestampInfo>{ring::RecordType::timestamp, info});
  }

  bool is_cube_;
  ring::CoreWriter ring_;
  std::uint32_t index_;
  std::uint32_t count_;
  std::uint64_t entry_ = now();
  bool has_timestamp_ = false;
  std::optional<ring::wire::ShapeInfo> shape_;
};

// The scope of a vector function. Its records are staged, 2,028 bytes at most, and reach the ring when it ends.
class VectorFunction {
 public:
  explicit VectorFunction(const Core& core) : core_(core), staging_(static_cast<std::uint16_t>(core.index_)) {}
  VectorFunction(const VectorFunction&) = delete;
  VectorFunction& operator=(const VectorFunction&) = delete;
  ~VectorFunction() { staging_.copy_to(core_.ring_); }

  template <class... Args>
  void printf(std::string_view format, const Args&... args) {
    staging_.write(ring::print_record(ring::RecordType::print, core_.origin(), {format}, args...));
  }

  void tensor(std::uint32_t tag, const Values& values, Position position = Position::ub) {
    staging_.write(detail::tensor_record(core_.index_, tag, values, position));
  }

  template <class... Args>
  [[noreturn]] void fail(const Assertion& at, std::string_view format = "\n", const Args&... args) {
    staging_.copy_to(core_.ring_);  // so that a full buffer cannot hide the assertion
    staging_.write(ring::print_record(ring::RecordType::assertion, core_.origin(), {detail::kVectorAssertion, format},
                                      at.file, at.line, at.function, at.condition, args...));
    staging_.copy_to(core_.ring_);
    core_.flush();
    detail::trap();
  }

 private:
  const Core& core_;
  ring::Staging staging_;
};

// A SIMT thread. Any number of them may print at once.
class Thread {
 public:
  Thread(const kernel::Launch* launch, std::uint32_t x, std::uint32_t y = 0, std::uint32_t z = 0)
      : ring_({launch->simt_ring, launch->simt_ring_size}), origin_{{launch->block_index, 0, 0}, {x, y, z}, {}} {}

  template <class... Args>
  void printf(std::string_view format, const Args&... args) const {
    ring_.write(ring::print_record(ring::RecordType::simt_print, origin_, {format}, args...));
  }

  // Prints for a warp: this thread and those after it in x. `arguments(lane)` returns a tuple.
  // The lanes' lines stay together.
  template <class Arguments>
  void warp_printf(std::uint32_t lanes, std::string_view format, const Arguments& arguments) const {
    ring::wire::ThreadPrint origin = origin_;
    const auto record = [&](const auto&... args) {
      return ring::print_record(ring::RecordType::simt_print, origin, {format}, args...);
    };
    using Record = decltype(std::apply(record, arguments(0U)));
    std::vector<Record> records;
    std::vector<decltype(arguments(0U))> tuples;  // the records borrow their strings, so these must not move
    records.reserve(lanes);
    tuples.reserve(lanes);
    for (std::uint32_t lane = 0; lane < lanes; ++lane, ++origin.thread[0]) {
      records.push_back(std::apply(record, tuples.emplace_back(arguments(lane))));
    }
    ring_.write_warp(std::span<const Record>(records));
  }

  template <class... Args>
  [[noreturn]] void fail(const Assertion& at, std::string_view format = "\n", const Args&... args) const {
    ring_.write(ring::print_record(ring::RecordType::simt_assertion, origin_, {detail::kAssertion, format}, at.file,
                                   at.line, at.function, at.condition, args...));
    ring_.flush();
    detail::trap();
  }

 private:
  ring::SimtWriter ring_;
  ring::wire::ThreadPrint origin_;
};

}  // namespace datadump::debug
