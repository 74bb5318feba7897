// The generated C codecs as a filter, like cpp_codec.cpp. Each line of input is a message's name and its bytes in
// hexadecimal. The answer is "ok" and the bytes that encoding its views gives, or the kind, path and offset of the
// error.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ddgen.h"

typedef int Rewrite(const uint8_t* data, size_t size, uint8_t** written, size_t* written_size, ddgen_error* error);

// messages.h has a line MESSAGE(name, function) for each.
#define MESSAGE(name, function) Rewrite function;
#include "messages.h"
#undef MESSAGE

static Rewrite* find(const char* wanted) {
#define MESSAGE(name, function) \
  if (strcmp(name, wanted) == 0) return function;
#include "messages.h"
  abort();
}

static void answer(Rewrite* rewrite, const char* hex) {
  const size_t size = strcspn(hex, "\n") / 2;
  uint8_t* const block = malloc(size + 1);
  uint8_t* const data = block + 1;  // at an odd address, and with nothing behind it
  for (size_t i = 0; i < size; ++i) {
    const char digits[] = {hex[2 * i], hex[2 * i + 1], '\0'};
    data[i] = (uint8_t)strtoul(digits, NULL, 16);
  }
  ddgen_error error;
  uint8_t* written = NULL;
  size_t written_size = 0;
  if (rewrite(data, size, &written, &written_size, &error) == DDGEN_OK) {
    printf("ok ");
    for (size_t i = 0; i < written_size; ++i) printf("%02x", written[i]);
    printf("\n");
  } else {
    char path[400];
    ddgen_error_path(&error, path, sizeof(path));
    printf("%s %s%sat byte %zu\n", ddgen_error_name(error.kind), path, *path ? " " : "", error.offset);
  }
  free(written);
  free(block);
}

int main(void) {
  static char line[1 << 20];
  while (fgets(line, sizeof(line), stdin)) {
    char* const space = strchr(line, ' ');
    *space = '\0';
    answer(find(line), space + 1);
  }
  return 0;
}
