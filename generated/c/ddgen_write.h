// Part of the library that C code from datadump-gen stands on: writing a message.
// A function that returns false has recorded why; each caller then adds its step of the path.
#ifndef DDGEN_WRITE_H
#define DDGEN_WRITE_H

#include "ddgen_read.h"

#if __STDC_HOSTED__
#include <string.h>
#else
void* memcpy(void* to, const void* from, size_t size);
void* memset(void* to, int byte, size_t size);
#endif

// Writes as much of a message as its buffer holds, and counts the rest.
struct ddgen_writer {
  uint8_t* buffer;
  size_t capacity;
  size_t position;
  ddgen_fault fault;
};

static inline bool ddgen_reject(ddgen_writer* out, int kind, size_t at, const char* name) {
  ddgen_set_fault(&out->fault, kind, at, name);
  return false;
}

static inline bool ddgen_inside(const ddgen_writer* out, const char* name) {
  ddgen_add_step(&out->fault, name, 0);
  return false;
}

static inline bool ddgen_inside_item(const ddgen_writer* out, size_t index) {
  ddgen_add_step(&out->fault, NULL, index);
  return false;
}

static inline bool ddgen_holds(const ddgen_writer* out, size_t at, size_t size) {
  return size > 0 && at <= out->capacity && size <= out->capacity - at;
}

// Returns where the bytes start. The position stops at SIZE_MAX, which no buffer holds.
static inline size_t ddgen_advance(ddgen_writer* out, size_t size) {
  const size_t start = out->position;
  out->position = size < SIZE_MAX - start ? start + size : SIZE_MAX;
  return start;
}

static inline void ddgen_put_bytes(ddgen_writer* out, const void* data, size_t size) {
  const size_t at = ddgen_advance(out, size);
  if (ddgen_holds(out, at, size)) memcpy(out->buffer + at, data, size);
}

// Returns where the zeros start.
static inline size_t ddgen_put_zeros(ddgen_writer* out, size_t size) {
  const size_t at = ddgen_advance(out, size);
  if (ddgen_holds(out, at, size)) memset(out->buffer + at, 0, size);
  return at;
}

// Sets bits of an integer that has been written.
static inline void ddgen_set_bits(ddgen_writer* out, size_t at, ddgen_format format, uint64_t bits) {
  if (!ddgen_holds(out, at, ddgen_size_of(format))) return;
  for (size_t rank = 0; rank < ddgen_size_of(format); ++rank, bits >>= 8) {
    uint8_t* const byte = out->buffer + at + ddgen_place_of(format, rank);
    *byte = (uint8_t)(*byte | bits);
  }
}

static inline void ddgen_put(ddgen_writer* out, ddgen_format format, uint64_t value) {
  ddgen_set_bits(out, ddgen_put_zeros(out, ddgen_size_of(format)), format, value);
}

// Puts a bit field, a length or a count into zeros that have been written, unless it is above `limit`.
static inline bool ddgen_patch(ddgen_writer* out, size_t at, ddgen_format format, unsigned shift, uint64_t limit,
                               uint64_t value) {
  if (value > limit) return ddgen_reject(out, DDGEN_DOES_NOT_FIT, at, NULL);
  ddgen_set_bits(out, at, format, value << shift);
  return true;
}

static inline bool ddgen_patch_signed(ddgen_writer* out, size_t at, ddgen_format format, unsigned shift, unsigned width,
                                      int64_t value) {
  if (ddgen_with_sign((uint64_t)value, width) != value) return ddgen_reject(out, DDGEN_DOES_NOT_FIT, at, NULL);
  ddgen_set_bits(out, at, format, ((uint64_t)value & UINT64_MAX >> (64 - width)) << shift);
  return true;
}

static inline uint64_t ddgen_max_of(ddgen_format format) { return UINT64_MAX >> (64 - 8 * ddgen_size_of(format)); }

static inline bool ddgen_put_count(ddgen_writer* out, ddgen_format format, size_t count) {
  return ddgen_patch(out, ddgen_put_zeros(out, ddgen_size_of(format)), format, 0, ddgen_max_of(format), count);
}

static inline uint64_t ddgen_written_since(const ddgen_writer* out, size_t at) { return out->position - at; }

// Fills in the length at `at` with what has been written behind it.
static inline bool ddgen_close_length(ddgen_writer* out, size_t at, ddgen_format format) {
  return ddgen_patch(out, at, format, 0, ddgen_max_of(format), ddgen_written_since(out, at + ddgen_size_of(format)));
}

// `size` is the room of the text, or 0 for the text and one NUL.
static inline bool ddgen_put_cstring(ddgen_writer* out, ddgen_string text, size_t size) {
  if (size > 0 && text.size > size) return ddgen_reject(out, DDGEN_DOES_NOT_FIT, out->position, NULL);
  for (size_t i = 0; i < text.size; ++i) {
    if (text.data[i] == '\0') return ddgen_reject(out, DDGEN_INNER_NUL, out->position, NULL);
  }
  ddgen_put_bytes(out, text.data, text.size);
  ddgen_put_zeros(out, size > 0 ? size - text.size : 1);
  return true;
}

static inline void ddgen_put_checksum(ddgen_writer* out, ddgen_format format, size_t start, size_t stop) {
  const bool is_there = ddgen_holds(out, start, stop - start);
  ddgen_put(out, format, is_there ? ddgen_crc32(out->buffer + start, out->buffer + stop) : 0);
}

static inline void ddgen_put_copy(ddgen_writer* out, ddgen_format format, size_t source) {
  ddgen_put(out, format,
            ddgen_holds(out, source, ddgen_size_of(format)) ? ddgen_load(out->buffer + source, format) : 0);
}

static inline ddgen_writer ddgen_start(void* buffer, size_t capacity, ddgen_error* error) {
  return (ddgen_writer){(uint8_t*)buffer, buffer ? capacity : 0, 0, ddgen_no_fault(error)};
}

// `size` may be NULL.
static inline bool ddgen_finish(ddgen_writer* out, size_t* size) {
  if (size) *size = out->position;
  return (out->position <= out->capacity && out->position != SIZE_MAX) || ddgen_reject(out, DDGEN_NO_ROOM, 0, NULL);
}

// Setters

// Where a number is: `width` bits, from `shift` on, of the integer at `offset`.
typedef struct {
  const char* name;
  size_t offset;
  ddgen_format format;
  unsigned shift;
  unsigned width;
} ddgen_place;

// Writes nothing, and reports `kind`, or that the place is not within the bytes.
static inline int ddgen_keep(ddgen_place place, int kind, size_t size, ddgen_error* error) {
  ddgen_fault fault = ddgen_no_fault(error);
  if (size < place.offset + ddgen_size_of(place.format)) {
    ddgen_set_fault(&fault, DDGEN_TRUNCATED, 0, NULL);
  } else if (kind != DDGEN_OK) {
    ddgen_set_fault(&fault, kind, place.offset, place.name);
  }
  return fault.kind;
}

static inline int ddgen_overwrite(ddgen_place place, uint64_t value, void* bytes, size_t size, ddgen_error* error) {
  const int kind = ddgen_keep(place, DDGEN_OK, bytes ? size : 0, error);
  if (kind != DDGEN_OK) return kind;
  uint8_t* const at = (uint8_t*)bytes + place.offset;
  const uint64_t own = UINT64_MAX >> (64 - place.width) << place.shift;
  uint64_t word = (ddgen_load(at, place.format) & ~own) | (value << place.shift & own);
  for (size_t rank = 0; rank < ddgen_size_of(place.format); ++rank, word >>= 8) {
    at[ddgen_place_of(place.format, rank)] = (uint8_t)word;
  }
  return DDGEN_OK;
}

#endif  // DDGEN_WRITE_H
