// An operator library in C++14, for either ABI of std::string. A kernel returns the line of the first check that fails.
#include <cstdint>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>

#pragma GCC visibility push(default)

namespace aicpu {
enum CtxType : std::int32_t { kDefault, kProfiling, kDebug };
std::uint32_t GetAicpuThreadIndex();
int SetOpname(const std::string&);
int GetOpname(std::uint32_t, std::string&);
int SetThreadLocalCtx(const std::string&, const std::string&);
int GetThreadLocalCtx(const std::string&, std::string&);
int RemoveThreadLocalCtx(const std::string&);
const std::map<std::string, std::string>& GetAllThreadCtxInfo(CtxType, std::uint32_t);
int RegisterEventCallback(std::uint32_t, std::uint32_t, std::function<void(void*)>, bool);
int DoEventCallback(std::uint32_t, std::uint32_t, void*);
}  // namespace aicpu

namespace {

// Every length is written over every other, in a string of its own and in one that shares its bytes with a copy.
template <class Set, class Get>
std::uint32_t pass_strings(Set set, Get get) {
  const std::initializer_list<std::string> texts{"", "short", std::string(100000, 'x'), std::string("a\0b", 3)};
  for (const std::string& text : texts) {
    for (const std::string& before : texts) {
      std::string shared = before;
      std::string own(before.data(), before.size());
      if (set(text) != 0 || get(shared) != 0 || get(own) != 0) return __LINE__;
      if (shared != text || own != text) return __LINE__;
      if ((shared += "!") != text + "!" || own != text) return __LINE__;
    }
  }
  return 0;
}

}  // namespace

extern "C" {

int SetThreadCtxInfo(aicpu::CtxType, const std::string&, const std::string&);
int GetThreadCtxInfo(aicpu::CtxType, const std::string&, std::string&);
int RemoveThreadCtxInfo(aicpu::CtxType, const std::string&);

std::uint32_t CppNames(void* /*arguments*/) {
  using namespace aicpu;
  std::string name;
  if (GetOpname(GetAicpuThreadIndex(), name) != 0 || name != "CppNames") return __LINE__;
  if (const auto line =
          pass_strings(SetOpname, [](std::string& text) { return GetOpname(GetAicpuThreadIndex(), text); }))
    return line;
  if (const auto line = pass_strings([](const std::string& text) { return SetThreadLocalCtx("key", text); },
                                     [](std::string& text) { return GetThreadLocalCtx("key", text); })) {
    return line;
  }
  if (SetThreadLocalCtx("", "value") != 1 || RemoveThreadLocalCtx("key") != 0) return __LINE__;
  return GetThreadLocalCtx("key", name) == 1 && name == "CppNames" ? 0 : __LINE__;
}

// It leaves an entry for ReadsTable.
std::uint32_t CNames(void* /*arguments*/) {
  using namespace aicpu;
  const auto& all = GetAllThreadCtxInfo(kDebug, GetAicpuThreadIndex());
  if (const auto line = pass_strings([](const std::string& text) { return SetThreadCtxInfo(kDebug, "key", text); },
                                     [](std::string& text) { return GetThreadCtxInfo(kDebug, "key", text); })) {
    return line;
  }
  if (SetThreadCtxInfo(kDebug, "empty", "") != 0 || all.size() != 2) return __LINE__;
  return RemoveThreadCtxInfo(kDebug, "key") == 0 && all.size() == 1 ? 0 : __LINE__;
}

std::uint32_t ReadsTable(void* /*arguments*/) {
  auto copy = aicpu::GetAllThreadCtxInfo(aicpu::kDebug, aicpu::GetAicpuThreadIndex());
  return copy.size() == 1 && (copy["empty"] += "!") == "!" ? 0 : __LINE__;
}

std::uint32_t Callbacks(void* /*arguments*/) {
  const std::string captured(100, 'x');
  std::string seen;
  if (aicpu::RegisterEventCallback(
          1, 2, [captured](void* to) { *static_cast<std::string*>(to) = captured; }, true) != 0)
    return __LINE__;
  if (aicpu::DoEventCallback(1, 2, &seen) != 0 || seen != captured) return __LINE__;
  if (aicpu::RegisterEventCallback(
          1, 2, [](void*) { throw std::runtime_error("in a callback"); }, true) != 0)
    return __LINE__;
  return aicpu::DoEventCallback(1, 2, nullptr) == 1 ? 0 : __LINE__;
}

std::uint32_t Throws(void* /*arguments*/) { throw std::runtime_error("out of cheese"); }
std::uint32_t ThrowsNumber(void* /*arguments*/) { throw 7; }
std::uint32_t RunsOutOfMemory(void* /*arguments*/) { throw std::bad_alloc(); }

}  // extern "C"

#pragma GCC visibility pop
