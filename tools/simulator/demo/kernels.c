// The kernels of a transformer block, for float32 and float16, written as a user would write them.
// Like an NPU they compute in float32 and round when they store. Blocks share out the output's rows.
#include <math.h>

#include "schema/kernel_abi.h"

#define KERNEL __attribute__((visibility("default"))) uint32_t

enum { kDone = 0, kWrongArguments = 1 };

static float from_half(uint16_t half) {
  const int exponent = (half >> 10) & 0x1F;
  const float mantissa = (float)(half & 0x3FF);
  float magnitude = exponent == 0 ? ldexpf(mantissa, -24) : ldexpf(mantissa + 1024, exponent - 25);
  if (exponent == 0x1F) magnitude = mantissa == 0 ? INFINITY : NAN;
  return (half & 0x8000) != 0 ? -magnitude : magnitude;
}

// Rounds to nearest, ties to even. From 65520 up, that gives infinity.
static uint16_t to_half(float value) {
  const int sign = signbit(value) ? 0x8000 : 0;
  const float magnitude = fabsf(value);
  if (isnan(value)) return 0x7E00;
  if (magnitude >= 65520) return (uint16_t)(sign | 0x7C00);
  const int exponent = magnitude < 0x1p-14F ? -14 : ilogbf(magnitude);
  return (uint16_t)(sign | (((exponent + 14) << 10) + (int)rintf(ldexpf(magnitude, 10 - exponent))));
}

static int64_t rows(const DatadumpTensor* matrix) { return matrix->shape[0]; }
static int64_t columns(const DatadumpTensor* matrix) { return matrix->shape[1]; }

static float get(const DatadumpTensor* matrix, int64_t row, int64_t column) {
  const int64_t index = row * columns(matrix) + column;
  if (matrix->data_type == DATADUMP_DATA_TYPE_FLOAT16) return from_half(((const uint16_t*)matrix->data)[index]);
  return ((const float*)matrix->data)[index];
}

static void put(const DatadumpTensor* matrix, int64_t row, int64_t column, float value) {
  const int64_t index = row * columns(matrix) + column;
  if (matrix->data_type == DATADUMP_DATA_TYPE_FLOAT16) {
    ((uint16_t*)matrix->data)[index] = to_half(value);
  } else {
    ((float*)matrix->data)[index] = value;
  }
}

static bool is_matrix(const DatadumpTensor* tensor) {
  return tensor->rank == 2 &&
         (tensor->data_type == DATADUMP_DATA_TYPE_FLOAT16 || tensor->data_type == DATADUMP_DATA_TYPE_FLOAT32);
}

// Whether there are this many inputs and one output, all matrices, the first input as tall as the output.
static bool takes_matrices(const DatadumpLaunch* launch, uint32_t inputs) {
  if (launch->input_count != inputs || launch->output_count != 1 || !is_matrix(launch->outputs)) return false;
  for (uint32_t i = 0; i < inputs; ++i) {
    if (!is_matrix(&launch->inputs[i])) return false;
  }
  return rows(launch->inputs) == rows(launch->outputs);
}

static bool is_elementwise(const DatadumpLaunch* launch, uint32_t inputs) {
  if (!takes_matrices(launch, inputs)) return false;
  const DatadumpTensor* last = &launch->inputs[inputs - 1];
  return columns(launch->inputs) == columns(launch->outputs) && columns(last) == columns(launch->outputs) &&
         rows(last) == rows(launch->outputs);
}

static uint32_t multiply(const DatadumpLaunch* launch, bool transposed) {
  if (!takes_matrices(launch, 2)) return kWrongArguments;
  const DatadumpTensor *a = &launch->inputs[0], *b = &launch->inputs[1], *out = launch->outputs;
  if (columns(a) != b->shape[transposed] || columns(out) != b->shape[!transposed]) return kWrongArguments;
  for (int64_t row = launch->block_index; row < rows(out); row += launch->block_count) {
    for (int64_t column = 0; column < columns(out); ++column) {
      float sum = 0;
      for (int64_t k = 0; k < columns(a); ++k)
        sum += get(a, row, k) * (transposed ? get(b, column, k) : get(b, k, column));
      put(out, row, column, sum);
    }
  }
  return kDone;
}

KERNEL matmul(const DatadumpLaunch* launch) { return multiply(launch, false); }
KERNEL matmul_transposed(const DatadumpLaunch* launch) { return multiply(launch, true); }

typedef void RowFunction(const DatadumpLaunch* launch, int64_t row);

static uint32_t for_own_rows(const DatadumpLaunch* launch, uint32_t inputs, RowFunction* compute) {
  if (!is_elementwise(launch, inputs)) return kWrongArguments;
  for (int64_t row = launch->block_index; row < rows(launch->outputs); row += launch->block_count) compute(launch, row);
  return kDone;
}

static void add_row(const DatadumpLaunch* launch, int64_t row) {
  for (int64_t i = 0; i < columns(launch->outputs); ++i) {
    put(launch->outputs, row, i, get(&launch->inputs[0], row, i) + get(&launch->inputs[1], row, i));
  }
}

static void gelu_row(const DatadumpLaunch* launch, int64_t row) {
  for (int64_t i = 0; i < columns(launch->outputs); ++i) {
    const float x = get(launch->inputs, row, i);
    put(launch->outputs, row, i, x * (1 + erff(x / sqrtf(2))) / 2);
  }
}

static void softmax_row(const DatadumpLaunch* launch, int64_t row) {
  const DatadumpTensor* in = launch->inputs;
  const float scale = *(const float*)launch->tiling_data;
  float peak = -INFINITY;
  float sum = 0;
  for (int64_t i = 0; i < columns(in); ++i) peak = fmaxf(peak, get(in, row, i));
  for (int64_t i = 0; i < columns(in); ++i) sum += expf(scale * (get(in, row, i) - peak));
  for (int64_t i = 0; i < columns(in); ++i) put(launch->outputs, row, i, expf(scale * (get(in, row, i) - peak)) / sum);
}

// The variance is the sum of squares over `divisor`.
static void normalise_row(const DatadumpLaunch* launch, int64_t row, int64_t divisor) {
  const DatadumpTensor* in = launch->inputs;
  const float count = (float)columns(in);
  float mean = 0;
  float variance = 0;
  for (int64_t i = 0; i < columns(in); ++i) mean += get(in, row, i) / count;
  for (int64_t i = 0; i < columns(in); ++i) variance += powf(get(in, row, i) - mean, 2) / (float)divisor;
  for (int64_t i = 0; i < columns(in); ++i)
    put(launch->outputs, row, i, (get(in, row, i) - mean) / sqrtf(variance + 1e-5F));
}

static void layer_norm_row(const DatadumpLaunch* launch, int64_t row) {
  normalise_row(launch, row, columns(launch->inputs));
}

// The demo's bug: it takes the variance of a sample, as many a library does by default.
static void wrong_layer_norm_row(const DatadumpLaunch* launch, int64_t row) {
  normalise_row(launch, row, columns(launch->inputs) - 1);
}

KERNEL add(const DatadumpLaunch* launch) { return for_own_rows(launch, 2, add_row); }
KERNEL gelu(const DatadumpLaunch* launch) { return for_own_rows(launch, 1, gelu_row); }
KERNEL layer_norm(const DatadumpLaunch* launch) { return for_own_rows(launch, 1, layer_norm_row); }
KERNEL wrong_layer_norm(const DatadumpLaunch* launch) { return for_own_rows(launch, 1, wrong_layer_norm_row); }

// The tiling data is one float32, by which the input is scaled.
KERNEL softmax(const DatadumpLaunch* launch) {
  return launch->tiling_size == sizeof(float) ? for_own_rows(launch, 1, softmax_row) : kWrongArguments;
}
