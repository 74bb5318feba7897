// An operator library. It declares the context functions as such libraries do, and links against nothing.
#include "tests/plugin/aicpu_kernels.hpp"

#include <unistd.h>

#include <cstring>
#include <functional>
#include <map>
#include <sstream>
#include <stdexcept>
#include <thread>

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

struct aicpuProfContext_t {
  std::uint64_t before_run, submitted, scheduled;
  std::uint32_t kernel_type;
};
enum AicpuDvppChlType : std::uint32_t { kVpc, kVdec, kNoType };
int SetTaskAndStreamId(std::uint64_t, std::uint32_t);
int SetBlockIdxAndBlockNum(std::uint32_t, std::uint32_t);
int aicpuSetProfContext(const aicpuProfContext_t&);
const aicpuProfContext_t& aicpuGetProfContext();
int SetAicpuRunMode(std::uint32_t);
std::uint32_t GetUniqueVfId();
void SetUniqueVfId(std::uint32_t);
bool IsCustAicpuSd();
void SetCustAicpuSdFlag(bool);
void GetSqeId(std::uint32_t, std::uint32_t&, std::uint32_t&);
int RegisterEventCallback(std::uint32_t, std::uint32_t, std::function<void(void*)>, bool);
int DoEventCallback(std::uint32_t, std::uint32_t, void*);
int UnRegisterCallback(std::uint32_t, std::uint32_t);
int InitStreamDvppChannel(std::uint32_t, AicpuDvppChlType, int);
int UnInitStreamDvppChannel(std::uint32_t, AicpuDvppChlType);
int GetStreamDvppChannelId(std::uint32_t, AicpuDvppChlType);
int GetCurTaskDvppChannelId(AicpuDvppChlType);
void SetStreamDvppBuffBychlType(AicpuDvppChlType, std::uint64_t, std::uint8_t*);
void SetStreamDvppBuffByStreamId(AicpuDvppChlType, std::uint32_t, std::uint64_t, std::uint8_t*);
void GetDvppBufAndLenBychlType(AicpuDvppChlType, std::uint8_t**, std::uint64_t*);
void GetDvppBufAndLenByStreamId(std::uint32_t, AicpuDvppChlType, std::uint8_t**);
}  // namespace aicpu

namespace {

datadump::test::KernelParameter read_parameter(const void* bytes) {
  datadump::test::KernelParameter parameter{};
  std::memcpy(&parameter, bytes, sizeof(parameter));
  return parameter;
}

template <class... Values>
void note(const void* parameter, const Values&... values) {
  std::ostringstream line;
  ((line << ' ' << values), ...);
  read_parameter(parameter).probe->seen.push_back(line.str().substr(1));
}

// 100 and the number of the first expectation that fails, or 0.
std::uint32_t first_failure(const std::vector<bool>& holds) {
  for (std::uint32_t i = 0; i < holds.size(); ++i) {
    if (!holds[i]) return 100 + i;
  }
  return 0;
}

template <class Check>
bool on_another_thread(Check check) {
  bool holds = false;
  std::thread([&] { holds = check(); }).join();
  return holds;
}

bool takes_ids(std::uint32_t count, std::uint32_t expected) {
  std::uint32_t start = 0;
  std::uint32_t end = 0;
  aicpu::GetSqeId(count, start, end);
  return start == expected && end == expected + count;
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

std::uint32_t ExerciseContext(void* /*bytes*/) {
  using namespace aicpu;
  std::string text;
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
      aicpuSetContext(&context) == 0 && aicpuGetContext(&(context = {})) == 0 && context.vf == 6};
  return first_failure(holds);
}

std::uint32_t ExerciseProcessContext(void* /*bytes*/) {
  using namespace aicpu;
  std::uint64_t number = 0;
  std::uint32_t mode = 0;
  std::uint8_t byte = 0;
  std::uint8_t* buffer = nullptr;
  const auto count = [](void* counter) { ++*static_cast<std::uint8_t*>(counter); };
  const auto comes_back = [&](void* counter) { RegisterEventCallback(1, 3, count, true), count(counter); };
  return first_failure({
      AicpuGetDfxInfo(&number) == 1 && AicpuGetDfxInfo(nullptr) == -1,
      (AicpuSetDfxInfo(44), on_another_thread([&] { return AicpuGetDfxInfo(&number) == 0 && number == 44; })),
      SetTaskAndStreamId(70, 8) == 0 && AicpuGetTaskId() == 70 && AicpuGetStreamId() == 8,
      SetBlockIdxAndBlockNum(2, 3) == 0 && GetBlockIdx() == 2 && GetBlockNum() == 3,
      aicpuSetProfContext({1, 2, 3, 4}) == 0 && aicpuGetProfContext().scheduled == 3 &&
          aicpuGetProfContext().kernel_type == 4,
      on_another_thread([] { return aicpuGetProfContext().scheduled == 0 && AicpuGetTaskId() == 0; }),
      GetUniqueVfId() == 0 && !IsCustAicpuSd() && SetAicpuRunMode(1) == 0,
      (SetUniqueVfId(9), SetCustAicpuSdFlag(true),
       on_another_thread([] { return GetUniqueVfId() == 9 && IsCustAicpuSd(); })),
      on_another_thread([&] { return GetAicpuRunMode(mode) == 0 && mode == 1; }),
      takes_ids(5, 0x80000000) && takes_ids(0x7FFFFFF0, 0x80000005) && takes_ids(16, 0x80000000),
      DoEventCallback(1, 2, &byte) == 1 && RegisterEventCallback(1, 2, count, false) == 0,
      RegisterEventCallback(1, 2, count, true) == 1 && DoEventCallback(1, 2, &byte) + DoEventCallback(1, 2, &byte) == 0,
      UnRegisterCallback(1, 2) + UnRegisterCallback(1, 2) == 0 && DoEventCallback(1, 2, &byte) == 1 && byte == 2,
      RegisterEventCallback(1, 3, comes_back, true) == 0 && DoEventCallback(1, 3, &byte) == 0,
      DoEventCallback(1, 3, &byte) == 0,
      DoEventCallback(1, 3, &byte) == 1 && byte == 4,
      (SetStreamDvppBuffBychlType(kVpc, 1, &byte), GetCurTaskDvppChannelId(kVpc) == -1),
      InitStreamDvppChannel(8, kVpc, 5) == 5 && InitStreamDvppChannel(8, kVpc, 6) == 5 &&
          GetCurTaskDvppChannelId(kVpc) == 5,
      InitStreamDvppChannel(8, kNoType, 5) == -1 && GetStreamDvppChannelId(8, kVdec) == -1 &&
          GetStreamDvppChannelId(9, kVpc) == -1,
      (SetStreamDvppBuffByStreamId(kVpc, 8, 7, &byte), GetDvppBufAndLenBychlType(kVpc, &buffer, &number),
       buffer == &byte && number == 7),
      (GetDvppBufAndLenByStreamId(9, kVpc, &buffer), buffer == &byte),
      (SetStreamDvppBuffBychlType(kVpc, 0, nullptr), GetDvppBufAndLenByStreamId(8, kVpc, &buffer), buffer == nullptr),
      UnInitStreamDvppChannel(8, kVpc) == 5,
      UnInitStreamDvppChannel(8, kVpc) == -1,
  });
}

}  // extern "C"

#pragma GCC visibility pop
