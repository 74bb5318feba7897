// The C codec as firmware would use it. Returns the line of the first promise that is broken, as C99 and as C++17.
#include <errno.h>
#include <string.h>

#include "datadump_info_dump_info_fixtures.h"
#include "dump_info.h"
#include "measures.h"
#include "queue_entries.h"
#include "records.h"
#include "schema_features.h"
#include "status.h"

#define EXPECT(holds) \
  if (!(holds)) return __LINE__

static uint8_t buffer[256];
static ddgen_error error;

static bool is_error(int result, int kind, const char* path, size_t offset) {
  char text[64];
  ddgen_error_path(&error, text, sizeof(text));
  return result == kind && error.kind == kind && strcmp(text, path) == 0 && error.offset == offset;
}

static int write_and_read_dump_info(void) {
  static const int64_t shape[] = {2, -1};
  static DatadumpInfoInput input;
  input.has_shape = true;
  input.shape.items = shape;
  input.shape.count = 2;
  static DatadumpInfoOp op;
  const ddgen_string name = DDGEN_STRING("Add");
  op.name = op.type = name;
  op.has_inputs = true;
  op.inputs.items = &input;
  op.inputs.count = 1;
  static DatadumpInfoDumpInfo info;
  info.has_ops = true;
  info.ops.items = &op;
  info.ops.count = 1;

  size_t size = 0;
  EXPECT(datadump_info_dump_info_encode(&info, buffer, sizeof(buffer), &size, NULL) == DDGEN_OK && size == 199);
  DatadumpInfoDumpInfoView view;
  EXPECT(datadump_info_dump_info_parse(buffer, size, &view, NULL) == DDGEN_OK);
  DatadumpInfoDumpInfoOpsList ops;
  DatadumpInfoOpView seen;
  ddgen_string text;
  EXPECT(!datadump_info_dump_info_get_dump_path(view, &text));
  EXPECT(datadump_info_dump_info_get_ops(view, &ops) && ops.count == 1);
  EXPECT(datadump_info_dump_info_next_ops(&ops, &seen) && !datadump_info_dump_info_next_ops(&ops, &seen));
  EXPECT(datadump_info_op_get_name(seen).data == (const char*)buffer + 53);

  input.address_type = 9;
  EXPECT(is_error(datadump_info_dump_info_encode(&info, buffer, sizeof(buffer), &size, &error), DDGEN_UNKNOWN_ENUM,
                  "ops[0].inputs[0].address_type", 87));
  char cut[6];
  EXPECT(ddgen_error_path(&error, cut, sizeof(cut)) == 29 && strcmp(cut, "ops[0") == 0);
  return 0;
}

// The same refusals as in generated_code_test.cpp.
static int refuse_what_cannot_be_written(void) {
  static DatadumpQueueSqe sqe;
  sqe.task.ai_core.kernel_address = (uint64_t)1 << 48;
  EXPECT(is_error(datadump_queue_sqe_encode(&sqe, buffer, 64, NULL, &error), DDGEN_DOES_NOT_FIT,
                  "ai_core.kernel_address", 32));
  sqe.header.type = 9;
  EXPECT(is_error(datadump_queue_sqe_encode(&sqe, buffer, 64, NULL, &error), DDGEN_NO_ALTERNATIVE, "task", 8));

  static FeaturesSheet sheet;
  static FeaturesLabel labels[3];
  sheet.labels.items = labels;
  sheet.labels.count = 3;
  EXPECT(is_error(features_sheet_encode(&sheet, buffer, 64, NULL, &error), DDGEN_DOES_NOT_FIT, "labels", 19));
  sheet.labels.count = 1;
  const ddgen_string long_text = DDGEN_STRING("sixsix");
  labels[0].text = long_text;
  EXPECT(is_error(features_sheet_encode(&sheet, buffer, 64, NULL, &error), DDGEN_DOES_NOT_FIT, "labels[0].text", 20));
  const ddgen_string with_nul = DDGEN_STRING("a\0");
  labels[0].text = with_nul;
  EXPECT(is_error(features_sheet_encode(&sheet, buffer, 64, NULL, &error), DDGEN_INNER_NUL, "labels[0].text", 20));
  sheet.corners.count = 1;
  EXPECT(is_error(features_sheet_encode(&sheet, buffer, 64, NULL, &error), DDGEN_UNEQUAL_COUNTS, "corners", 0));
  return 0;
}

static int refuse_what_has_no_measure(void) {
  static MeasuresOption option;
  option.value.data = buffer;
  option.value.size = 5;
  EXPECT(is_error(measures_option_encode(&option, buffer + 8, 64, NULL, &error), DDGEN_UNEVEN_LENGTH, "", 1));
  static MeasuresJump jump;
  jump.offset = -2049;
  EXPECT(is_error(measures_jump_encode(&jump, buffer, 64, NULL, &error), DDGEN_DOES_NOT_FIT, "offset", 0));
  return 0;
}

static int set_in_place(void) {
  uint8_t wanted[64];
  for (int filler = 0; filler <= 0xFF; filler += 0xFF) {
    memset(buffer, filler, 64);
    memset(wanted, filler, 64);
    wanted[1] ^= 0x04;
    wanted[52] ^= 0x01;
    EXPECT(datadump_queue_sqe_header_set_post_p(buffer, 64, filler == 0, NULL) == DDGEN_OK);
    EXPECT(datadump_queue_ai_core_sqe_set_dump_marker(buffer, 64, filler == 0, NULL) == DDGEN_OK);
    EXPECT(memcmp(buffer, wanted, 64) == 0);
  }
  EXPECT(is_error(datadump_queue_ai_core_sqe_set_qos(buffer, 64, 16, &error), DDGEN_DOES_NOT_FIT, "qos", 20));
  EXPECT(is_error(measures_jump_set_step(buffer, 64, -4, &error), DDGEN_OUT_OF_RANGE, "step", 0));
  EXPECT(is_error(datadump_info_op_set_task_type(buffer, 64, 9, &error), DDGEN_UNKNOWN_ENUM, "task_type", 12));
  EXPECT(is_error(datadump_queue_ai_core_sqe_set_dump_marker(buffer, 55, true, &error), DDGEN_TRUNCATED, "", 0));
  EXPECT(memcmp(buffer, wanted, 64) == 0);

  memset(buffer, 0xAA, 16);
  EXPECT(measures_jump_set_step(buffer, 16, -3, NULL) == DDGEN_OK);
  EXPECT(measures_jump_set_scale(buffer, 16, 1.5F, NULL) == DDGEN_OK);
  EXPECT(memcmp(buffer, "\xAA\xAB\xDA\xAA\xAA\xAA\xAA\xAA\xAA\xAA\xAA\xAA\x3F\xC0\0\0", 16) == 0);
  return 0;
}

static int map_statuses(void) {
  EXPECT(datadump_to_runtime_error(DATADUMP_STATUS_NO_MEMORY) == DATADUMP_RUNTIME_ERROR_MEMORY_ALLOCATION);
  EXPECT(datadump_to_runtime_error(999) == DATADUMP_RUNTIME_ERROR_AICPU_INTERNAL_ERROR);
  EXPECT(datadump_runtime_error_describe(DATADUMP_RUNTIME_ERROR_DRV_ERR)->public_code == 507899);
  EXPECT(!datadump_runtime_error_describe(DATADUMP_RUNTIME_ERROR_STREAM_NULL)->has_public_code);
  EXPECT(strcmp(datadump_status_name(DATADUMP_STATUS_OK), "ok") == 0 && !datadump_status_name(999));
  int32_t code = 0;
  EXPECT(records_to_errno(RECORDS_STATUS_NO_MEMORY, &code) && code == ENOMEM && !records_to_errno(9, &code));
  return 0;
}

static int pass_fixtures(void) {
  EXPECT(datadump_info_dump_info_validate(NULL, 0, NULL) == DDGEN_TRUNCATED);
  for (size_t i = 0; i < DATADUMP_INFO_DUMP_INFO_FIXTURE_COUNT; ++i) {
    const DatadumpInfoDumpInfoFixture* const fixture = &datadump_info_dump_info_fixtures[i];
    const int kind = datadump_info_dump_info_validate(fixture->data, fixture->size, &error);
    EXPECT(strcmp(ddgen_error_name(kind), fixture->error ? fixture->error : "ok") == 0);
    EXPECT(is_error(kind, kind, fixture->error ? fixture->path : "", fixture->offset));
  }
  return 0;
}

int main(void) {
  int line = write_and_read_dump_info();
  if (!line) line = refuse_what_cannot_be_written();
  if (!line) line = refuse_what_has_no_measure();
  if (!line) line = set_in_place();
  if (!line) line = map_statuses();
  return line ? line : pass_fixtures();
}
