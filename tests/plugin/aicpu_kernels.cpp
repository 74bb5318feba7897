// An operator library. It declares the context functions as such libraries do, and links against nothing.
#include "tests/plugin/aicpu_kernels.hpp"

#include <unistd.h>

#include <cstring>
#include <map>
#include <sstream>
#include <stdexcept>

#pragma GCC visibility push(default)

namespace aicpu {
struct aicpuContext_t {
  std::uint32_t device, ts;
  std::int32_t pid;
  std::uint32_t vf;
};
enum CtxType { kDefault, kProfiling, kDebug };
int aicpuGetContext(aicpuContext_t*);
int aicpuSetContext(aicpuContext_t*);
int GetTaskAndStreamId(std::uint64_t&, std::uint32_t&);
std::uint32_t GetBlockIdx();
std::uint32_t GetBlockNum();
int GetAicpuRunMode(std::uint32_t&);
int InitTaskMonitorContext(std::uint32_t);
int SetAicpuThreadIndex(std::uint32_t);
std::uint32_t GetAicpuThreadIndex();
int SetOpname(const std::string&);
int GetOpname(std::uint32_t, std::string&);
int SetThreadLocalCtx(const std::string&, const std::string&);
int GetThreadLocalCtx(const std::string&, std::string&);
int RemoveThreadLocalCtx(const std::string&);
const std::map<std::string, std::string>& GetAllThreadCtxInfo(CtxType, std::uint32_t);
void AicpuSetDfxInfo(std::uint64_t);
}  // namespace aicpu

namespace {

datadump::test::KernelParameter read_parameter(const void* bytes) {
  datadump::test::KernelParameter parameter{};
  std::memcpy(&parameter, bytes, sizeof(parameter));
  return parameter;
}

template <class... Values>
void note(const void* parameter, Values... values) {
  std::ostringstream line;
  ((line << ' ' << values), ...);
  read_parameter(parameter).probe->seen.push_back(line.str().substr(1));
}

}  // namespace

extern "C" {

std::uint32_t AicpuGetBlockIdx();
std::uint32_t AicpuGetBlockNum();
std::uint32_t AicpuGetStreamId();
std::uint64_t AicpuGetTaskId();
int SetThreadCtxInfo(aicpu::CtxType, const std::string&, const std::string&);
int GetThreadCtxInfo(aicpu::CtxType, const std::string&, std::string&);
int RemoveThreadCtxInfo(aicpu::CtxType, const std::string&);
std::int32_t AicpuGetDfxInfo(std::uint64_t*);

// Counts up in the arguments, which all blocks share.
std::uint32_t Count(void* bytes) {
  auto parameter = read_parameter(bytes);
  note(bytes, "block", AicpuGetBlockIdx(), "of", AicpuGetBlockNum(), "value", parameter.value++);
  std::memcpy(bytes, &parameter, sizeof(parameter));
  return aicpu::GetBlockIdx() == parameter.probe->failing_block ? 1234 : 0;
}

std::uint32_t RunCpuKernelWithBlock(void* bytes, const std::uint32_t* block) {
  note(bytes, "block", block[1], "of", block[0], "context", aicpu::GetBlockIdx(), aicpu::GetBlockNum());
  return 0;
}

std::uint32_t ExpectNoArguments(void* bytes) { return bytes == nullptr ? 0 : 1; }

std::uint32_t Throw(void* /*bytes*/) { throw std::runtime_error("out of cheese"); }

std::uint32_t Linger(void* bytes) {
  read_parameter(bytes).probe->started.set_value();
  read_parameter(bytes).probe->may_return.get_future().wait();
  return 0;
}

std::uint32_t DescribeContext(void* bytes) {
  aicpu::aicpuContext_t context{};
  std::uint64_t task = 0;
  std::uint32_t stream = 0;
  std::uint32_t mode = 0;
  std::string op;
  const int failures = aicpu::aicpuGetContext(&context) + aicpu::GetTaskAndStreamId(task, stream) +
                       aicpu::GetAicpuRunMode(mode) + aicpu::GetOpname(aicpu::GetAicpuThreadIndex(), op);
  note(bytes, "device", context.device, context.ts, context.vf, context.pid == ::getpid() ? "here" : "elsewhere",
       "task", task, AicpuGetTaskId(), "stream", stream, AicpuGetStreamId(), "mode", mode, op);
  return failures;
}

// Returns the number of the first expectation that fails.
std::uint32_t ExerciseContext(void* /*bytes*/) {
  using namespace aicpu;
  std::string text;
  std::uint64_t dfx = 0;
  aicpuContext_t context{9, 8, 7, 6};
  const std::vector<bool> holds{
      InitTaskMonitorContext(0) == 1 && InitTaskMonitorContext(8) == 0,
      SetAicpuThreadIndex(5) == 0 && GetAicpuThreadIndex() == 5,
      SetOpname("mine") == 0 && GetOpname(5, text) == 0 && text == "mine",
      GetOpname(6, text) == 0 && text == "null",
      SetThreadLocalCtx("k", "v") == 0 && GetThreadLocalCtx("k", text) == 0 && text == "v",
      RemoveThreadLocalCtx("k") == 0 && GetThreadLocalCtx("k", text) == 1 && SetThreadLocalCtx("", "v") == 1,
      SetThreadCtxInfo(kDebug, "k", "d") == 0 && GetThreadCtxInfo(kDebug, "k", text) == 0 && text == "d",
      GetThreadCtxInfo(kProfiling, "k", text) == 1 && GetAllThreadCtxInfo(kDebug, 5).size() == 1,
      RemoveThreadCtxInfo(kDebug, "k") == 0 && GetAllThreadCtxInfo(kDebug, 5).empty(),
      AicpuGetDfxInfo(&dfx) != 0,
      (AicpuSetDfxInfo(44), AicpuGetDfxInfo(&dfx) == 0 && dfx == 44),
      aicpuSetContext(&context) == 0 && aicpuGetContext(&(context = {})) == 0 && context.vf == 6};
  for (std::uint32_t i = 0; i < holds.size(); ++i) {
    if (!holds[i]) return 100 + i;
  }
  return 0;
}

}  // extern "C"

#pragma GCC visibility pop
