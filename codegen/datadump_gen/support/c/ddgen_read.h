// Part of the library that C code from datadump-gen stands on: checking bytes, and finding values in checked ones.
//
// A function that checks a value takes where it starts and where its container ends. It returns the position behind
// the value, or NULL once the reason is recorded; each caller then adds its step of the path.
#ifndef DDGEN_READ_H
#define DDGEN_READ_H

#include "ddgen.h"

#ifdef __GNUC__
#define DDGEN_COLD __attribute__((cold, noinline, unused)) static
#else
#define DDGEN_COLD static inline
#endif

// Numbers are put together from bytes, so neither the host's byte order nor alignment matters.

static inline uint8_t ddgen_u8(const uint8_t* at) { return at[0]; }
static inline uint16_t ddgen_u16le(const uint8_t* at) { return (uint16_t)((unsigned)at[1] << 8 | at[0]); }
static inline uint16_t ddgen_u16be(const uint8_t* at) { return (uint16_t)((unsigned)at[0] << 8 | at[1]); }
static inline uint32_t ddgen_u32le(const uint8_t* at) {
  return (uint32_t)at[3] << 24 | (uint32_t)at[2] << 16 | (uint32_t)at[1] << 8 | at[0];
}
static inline uint32_t ddgen_u32be(const uint8_t* at) {
  return (uint32_t)at[0] << 24 | (uint32_t)at[1] << 16 | (uint32_t)at[2] << 8 | at[3];
}
static inline uint64_t ddgen_u64le(const uint8_t* at) { return (uint64_t)ddgen_u32le(at + 4) << 32 | ddgen_u32le(at); }
static inline uint64_t ddgen_u64be(const uint8_t* at) { return (uint64_t)ddgen_u32be(at) << 32 | ddgen_u32be(at + 4); }

// The lowest `width` bits, in two's complement.
static inline int64_t ddgen_with_sign(uint64_t bits, unsigned width) {
  const uint64_t sign = (uint64_t)1 << (width - 1);
  return bits & sign ? -(int64_t)(~bits & (sign - 1)) - 1 : (int64_t)(bits & (sign - 1));
}

typedef union {
  uint32_t bits;
  float number;
} ddgen_f32;

typedef union {
  uint64_t bits;
  double number;
} ddgen_f64;

// The size of an integer, plus DDGEN_BIG if it is big-endian.
typedef enum {
  DDGEN_U8 = 1,
  DDGEN_U16LE = 2,
  DDGEN_U32LE = 4,
  DDGEN_U64LE = 8,
  DDGEN_BIG = 16,
  DDGEN_U16BE = 18,
  DDGEN_U32BE = 20,
  DDGEN_U64BE = 24
} ddgen_format;

static inline size_t ddgen_size_of(ddgen_format format) { return (size_t)format % DDGEN_BIG; }

// Where the byte of this rank stands, counted from the lowest.
static inline size_t ddgen_place_of(ddgen_format format, size_t rank) {
  return format > DDGEN_BIG ? ddgen_size_of(format) - 1 - rank : rank;
}

static inline uint64_t ddgen_load(const uint8_t* at, ddgen_format format) {
  uint64_t value = 0;
  for (size_t rank = ddgen_size_of(format); rank-- > 0;) value = value << 8 | at[ddgen_place_of(format, rank)];
  return value;
}

static inline size_t ddgen_left(const uint8_t* at, const uint8_t* end) { return (size_t)(end - at); }

// The bytes from `offset` to the next multiple of `boundary`.
static inline size_t ddgen_gap(size_t offset, size_t boundary) { return (boundary - offset % boundary) % boundary; }

// The CRC-32 of zlib and PNG, half a byte at a time: the table takes 64 bytes instead of 1,024.
static inline uint32_t ddgen_crc32(const uint8_t* at, const uint8_t* end) {
  static const uint32_t table[16] = {0x00000000, 0x1DB71064, 0x3B6E20C8, 0x26D930AC, 0x76DC4190, 0x6B6B51F4,
                                     0x4DB26158, 0x5005713C, 0xEDB88320, 0xF00F9344, 0xD6D6A3E8, 0xCB61B38C,
                                     0x9B64C2B0, 0x86D3D2D4, 0xA00AE278, 0xBDBDF21C};
  uint32_t crc = 0xFFFFFFFF;
  for (; at != end; ++at) {
    crc ^= *at;
    crc = table[crc % 16] ^ crc >> 4;
    crc = table[crc % 16] ^ crc >> 4;
  }
  return ~crc;
}

// Views. These check nothing.

static inline ddgen_cursor ddgen_over(const void* bytes, size_t size) {
  const uint8_t* const start = bytes ? (const uint8_t*)bytes : (const uint8_t*)"";  // NULL stands for a failure
  return (ddgen_cursor){start, start, start + (bytes ? size : 0)};
}

static inline bool ddgen_is_over(ddgen_cursor cursor) { return cursor.at == cursor.end; }

static inline ddgen_cursor ddgen_after(ddgen_cursor cursor, uint64_t size) {
  cursor.at += (size_t)size;
  return cursor;
}

static inline ddgen_cursor ddgen_first(ddgen_cursor cursor, uint64_t size) {
  cursor.end = cursor.at + (size_t)size;
  return cursor;
}

// What a length at the cursor covers.
static inline ddgen_cursor ddgen_content(ddgen_cursor cursor, ddgen_format length) {
  return ddgen_first(ddgen_after(cursor, ddgen_size_of(length)), ddgen_load(cursor.at, length));
}

static inline ddgen_bytes ddgen_rest(ddgen_cursor cursor) {
  return (ddgen_bytes){cursor.at, ddgen_left(cursor.at, cursor.end)};
}

static inline ddgen_bytes ddgen_between(ddgen_cursor start, ddgen_cursor behind) {
  return (ddgen_bytes){start.at, ddgen_left(start.at, behind.at)};
}

static inline ddgen_string ddgen_text(ddgen_cursor cursor) {
  return (ddgen_string){(const char*)cursor.at, ddgen_left(cursor.at, cursor.end)};
}

// The bytes before the first NUL, or all.
static inline size_t ddgen_text_size(const uint8_t* at, const uint8_t* end) {
  size_t size = 0;
  while (at + size != end && at[size] != 0) ++size;
  return size;
}

static inline ddgen_string ddgen_text_to_nul(ddgen_cursor cursor) {
  return ddgen_text(ddgen_first(cursor, ddgen_text_size(cursor.at, cursor.end)));
}

static inline ddgen_cursor ddgen_after_all(ddgen_cursor cursor) { return ddgen_after(cursor, ddgen_rest(cursor).size); }

static inline ddgen_cursor ddgen_after_nul(ddgen_cursor cursor) {
  return ddgen_after(cursor, ddgen_text_size(cursor.at, cursor.end) + 1);
}

static inline ddgen_cursor ddgen_after_gap(ddgen_cursor cursor, size_t boundary) {
  return ddgen_after(cursor, ddgen_gap(ddgen_left(cursor.origin, cursor.at), boundary));
}

static inline ddgen_cursor ddgen_after_content(ddgen_cursor cursor, ddgen_format length) {
  cursor.at = ddgen_content(cursor, length).end;
  return cursor;
}

// Errors

typedef struct {
  int kind;
  ddgen_error* error;  // may be NULL
} ddgen_fault;

static inline ddgen_fault ddgen_no_fault(ddgen_error* error) {
  if (error) {
    error->kind = DDGEN_OK;
    error->offset = error->depth = 0;
  }
  return (ddgen_fault){DDGEN_OK, error};
}

DDGEN_COLD void ddgen_add_step(const ddgen_fault* fault, const char* name, size_t index) {
  ddgen_error* const error = fault->error;
  if (!error || error->depth == DDGEN_MAX_DEPTH) return;
  error->steps[error->depth].name = name;
  error->steps[error->depth++].index = index;
}

// Here and below, a `name` that is NULL adds no step.
DDGEN_COLD void ddgen_set_fault(ddgen_fault* fault, int kind, size_t offset, const char* name) {
  fault->kind = kind;
  if (!fault->error) return;
  fault->error->kind = kind;
  fault->error->offset = offset;
  if (name) ddgen_add_step(fault, name, 0);
}

// Checks

struct ddgen_reader {
  const uint8_t* origin;
  ddgen_fault fault;
};

typedef struct {
  const uint8_t* start;
  const uint8_t* value;
  const uint8_t* value_end;
} ddgen_frame;

static inline const uint8_t* ddgen_refuse(ddgen_reader* in, int kind, const uint8_t* at, const char* name) {
  ddgen_set_fault(&in->fault, kind, ddgen_left(in->origin, at), name);
  return NULL;
}

static inline const uint8_t* ddgen_within(const ddgen_reader* in, const char* name) {
  if (name) ddgen_add_step(&in->fault, name, 0);
  return NULL;
}

static inline const uint8_t* ddgen_within_item(const ddgen_reader* in, const char* name, size_t index) {
  ddgen_add_step(&in->fault, NULL, index);
  return ddgen_within(in, name);
}

static inline const uint8_t* ddgen_skip(ddgen_reader* in, const uint8_t* at, const uint8_t* end, size_t size) {
  return size <= ddgen_left(at, end) ? at + size : ddgen_refuse(in, DDGEN_TRUNCATED, at, NULL);
}

// Numbers without a rule, which their size alone checks.
static inline const uint8_t* ddgen_skip_items(ddgen_reader* in, const uint8_t* at, const uint8_t* end, size_t count,
                                              size_t size) {
  const size_t fitting = ddgen_left(at, end) / size;
  if (count <= fitting) return at + count * size;
  ddgen_refuse(in, DDGEN_TRUNCATED, at + fitting * size, NULL);
  return ddgen_within_item(in, NULL, fitting);
}

static inline const uint8_t* ddgen_skip_repeated(ddgen_reader* in, const uint8_t* at, const uint8_t* end, size_t size) {
  return ddgen_left(at, end) % size == 0 ? end : ddgen_skip_items(in, at, end, SIZE_MAX, size);
}

static inline bool ddgen_overruns(const uint8_t* at, const uint8_t* end, uint64_t length) {
  return length > ddgen_left(at, end);
}

// For the result of a check, when the value must reach to `end`.
static inline const uint8_t* ddgen_fills(ddgen_reader* in, const uint8_t* behind, const uint8_t* end) {
  return !behind || behind == end ? behind : ddgen_refuse(in, DDGEN_TRAILING_BYTES, behind, NULL);
}

// A 128-bit integer in two's complement, for the few conditions that 64 bits cannot hold.

typedef struct {
  uint64_t high;
  uint64_t low;
} ddgen_wide;

static inline ddgen_wide ddgen_unsigned(uint64_t value) { return (ddgen_wide){0, value}; }
static inline ddgen_wide ddgen_signed(int64_t value) {
  return (ddgen_wide){value < 0 ? UINT64_MAX : 0, (uint64_t)value};
}

static inline ddgen_wide ddgen_add(ddgen_wide a, ddgen_wide b) {
  return (ddgen_wide){a.high + b.high + (a.low + b.low < a.low), a.low + b.low};
}

static inline ddgen_wide ddgen_subtract(ddgen_wide a, ddgen_wide b) {
  return (ddgen_wide){a.high - b.high - (a.low < b.low), a.low - b.low};
}

static inline ddgen_wide ddgen_multiply(ddgen_wide a, ddgen_wide b) {
  const uint64_t half = 0xFFFFFFFF;
  const uint64_t first = (a.low >> 32) * (b.low & half) + ((a.low & half) * (b.low & half) >> 32);
  const uint64_t second = (a.low & half) * (b.low >> 32) + (first & half);
  const uint64_t carried = (a.low >> 32) * (b.low >> 32) + (first >> 32) + (second >> 32);
  return (ddgen_wide){a.high * b.low + a.low * b.high + carried, a.low * b.low};
}

// Below, at or above 0, as `a` is to `b`.
static inline int ddgen_compare(ddgen_wide a, ddgen_wide b) {
  if (a.high != b.high) return (int64_t)a.high < (int64_t)b.high ? -1 : 1;
  return (a.low > b.low) - (a.low < b.low);
}

#endif  // DDGEN_READ_H
