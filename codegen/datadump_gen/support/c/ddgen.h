// What a caller of C code from datadump-gen sees of its library: strings, bytes and errors. Freestanding C99.
// Every output directory has a copy, and one program may include several.
#ifndef DDGEN_H
#define DDGEN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Borrowed. Nothing says that the text is UTF-8, and no NUL ends it.
typedef struct {
  const char* data;
  size_t size;
} ddgen_string;

typedef struct {
  const uint8_t* data;
  size_t size;
} ddgen_bytes;

// The initialiser of a ddgen_string, from a string literal.
#define DDGEN_STRING(literal) \
  { "" literal, sizeof(literal) - 1 }

// What validate, parse and encode return.
enum {
  DDGEN_OK,
  DDGEN_TRUNCATED,        // the bytes end inside a part of fixed size
  DDGEN_OVERRUN,          // a length reaches past its container
  DDGEN_COUNT_TOO_LARGE,  // a count promises more items than the bytes could hold
  DDGEN_TRAILING_BYTES,   // a value does not fill its container
  DDGEN_WRONG_CONSTANT,
  DDGEN_WRONG_CHECKSUM,
  DDGEN_WRONG_COPY,
  DDGEN_OUT_OF_RANGE,
  DDGEN_UNKNOWN_ENUM,
  DDGEN_EMPTY,
  DDGEN_CHECK_FAILED,
  DDGEN_DUPLICATE_TAG,
  DDGEN_MISSING_TAG,
  DDGEN_REFUSED_TAG,
  DDGEN_UNKNOWN_TAG,
  DDGEN_MISPLACED_TAG,   // a tag that must be first or last is not
  DDGEN_NO_ALTERNATIVE,  // the selector of a union chooses none
  DDGEN_DOES_NOT_FIT,    // encoding only: a length, count, text or bit field is too large for its place
  DDGEN_UNEQUAL_COUNTS,  // encoding only: lists that share a count differ in length
  DDGEN_INNER_NUL,       // encoding only: a C string holds a NUL
  DDGEN_NO_ROOM,         // encoding only: the caller's buffer is too small
  DDGEN_UNEVEN_LENGTH    // encoding only: a value does not fill a whole number of its length's units
};

#define DDGEN_MAX_DEPTH 24  // the generator refuses schemas that nest deeper

// The first rule that a message breaks. A caller who wants only the kind passes NULL for it.
typedef struct {
  int kind;
  size_t offset;  // from the first byte of the message
  size_t depth;
  struct {
    const char* name;  // NULL for an index
    size_t index;
  } steps[DDGEN_MAX_DEPTH];  // of the path, innermost first
} ddgen_error;

// Such as "truncated", as in the manifest of the fixtures.
static inline const char* ddgen_error_name(int kind) {
  static const char* const names[] = {"ok",
                                      "truncated",
                                      "overrun",
                                      "count_too_large",
                                      "trailing_bytes",
                                      "wrong_constant",
                                      "wrong_checksum",
                                      "wrong_copy",
                                      "out_of_range",
                                      "unknown_enum",
                                      "empty",
                                      "check_failed",
                                      "duplicate_tag",
                                      "missing_tag",
                                      "refused_tag",
                                      "unknown_tag",
                                      "misplaced_tag",
                                      "no_alternative",
                                      "does_not_fit",
                                      "unequal_counts",
                                      "inner_nul",
                                      "no_room",
                                      "uneven_length"};
  return kind >= DDGEN_OK && kind <= DDGEN_UNEVEN_LENGTH ? names[kind] : "";
}

static inline size_t ddgen_append_text(char* text, size_t capacity, size_t length, const char* more) {
  for (; *more; ++more, ++length) {
    if (length + 1 < capacity) text[length] = *more;
  }
  return length;
}

// Writes a path such as "ops[3].inputs[0].size" as snprintf() would, and returns its whole length.
static inline size_t ddgen_error_path(const ddgen_error* error, char* text, size_t capacity) {
  size_t length = 0;
  for (size_t level = error->depth; level-- > 0;) {
    const char* step = error->steps[level].name;
    char brackets[3 * sizeof(size_t) + 3];
    if (!step) {
      char* first = brackets + sizeof(brackets);
      size_t index = error->steps[level].index;
      *--first = '\0';
      *--first = ']';
      do {
        *--first = "0123456789"[index % 10];
      } while ((index /= 10) > 0);
      *--first = '[';
      step = first;
    } else if (length > 0) {
      length = ddgen_append_text(text, capacity, length, ".");
    }
    length = ddgen_append_text(text, capacity, length, step);
  }
  if (capacity > 0) text[length < capacity ? length : capacity - 1] = '\0';
  return length;
}

// A position in a message, and the end of the container that it is in. Views and lists hold one; leave it to them.
typedef struct {
  const uint8_t* origin;  // the message's first byte
  const uint8_t* at;
  const uint8_t* end;
} ddgen_cursor;

typedef struct ddgen_reader ddgen_reader;
typedef struct ddgen_writer ddgen_writer;

#endif  // DDGEN_H
