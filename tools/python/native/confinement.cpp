#include "tools/python/native/confinement.hpp"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace datadump::python {

void end_with(Ending ending) { ::_exit(static_cast<int>(ending)); }

#if defined(__x86_64__) || defined(__aarch64__)
namespace {

#ifdef __x86_64__
constexpr std::uint32_t kArchitecture = AUDIT_ARCH_X86_64;
auto& returned_value(ucontext_t& context) { return context.uc_mcontext.gregs[REG_RAX]; }
std::array<long long, 3> call_arguments(const ucontext_t& context) {
  const auto& registers = context.uc_mcontext.gregs;
  return {registers[REG_RDI], registers[REG_RSI], registers[REG_RDX]};
}
#else
constexpr std::uint32_t kArchitecture = AUDIT_ARCH_AARCH64;
auto& returned_value(ucontext_t& context) { return context.uc_mcontext.regs[0]; }
std::array<unsigned long long, 3> call_arguments(const ucontext_t& context) {
  const auto& registers = context.uc_mcontext.regs;
  return {registers[0], registers[1], registers[2]};
}
#endif

// A fifth argument, by which the filter knows a call that on_system_call() has looked at and makes itself.
constexpr std::uint32_t kIsLookedAt = 0x6c6f'6f6b;

struct AddressRange {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
};

// For the signal handlers.
std::vector<AddressRange> shared_ranges;
int first_own_descriptor = 0;  // those below it are inherited
volatile std::sig_atomic_t is_strict = 0;

void require(bool has_worked) {
  if (!has_worked) end_with(Ending::unconfined);
}

// To close them would make an operator fail that only prints.
void replace_descriptors(int result) {
  const int null = ::open("/dev/null", O_WRONLY);
  require(null >= 0);
  int highest = null;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd"))
    highest = std::max(highest, std::stoi(entry.path().filename()));
  for (int each = 0; each <= highest; ++each) require(each == result || ::dup2(null, each) == each);
  first_own_descriptor = highest + 1;
}

void protect_shared_memory() {
  std::ifstream file("/proc/self/maps");
  std::stringstream maps;  // whole, before any of it changes
  require(static_cast<bool>(maps << file.rdbuf()));
  for (std::string line; std::getline(maps, line);) {
    const std::size_t permissions = line.find(' ') + 1;
    if (line.at(permissions + 3) != 's') continue;
    const AddressRange range{std::stoull(line, nullptr, 16), std::stoull(line.substr(line.find('-') + 1), nullptr, 16)};
    const auto has = [&](const char* text) { return line.find(text) != std::string::npos; };
    // Even to read a device's register can change it.
    const bool is_device = has(" anon_inode:") || (has(" /dev/") && !has(" /dev/shm/") && !has(" /dev/zero"));
    const int protection = is_device ? PROT_NONE : PROT_READ | (line[permissions + 2] == 'x' ? PROT_EXEC : 0);
    void* const begin = reinterpret_cast<void*>(range.begin);
    require(::mprotect(begin, range.end - range.begin, protection) == 0);
    shared_ranges.push_back(range);
  }
}

bool touches_shared_memory(std::uintptr_t begin, std::uintptr_t size) {
  return std::ranges::any_of(shared_ranges,
                             [&](const AddressRange& each) { return each.begin < begin + size && begin < each.end; });
}

void on_fault(int signal, siginfo_t* info, void* /*context*/) {
  const bool is_shared = signal == SIGSEGV && touches_shared_memory(reinterpret_cast<std::uintptr_t>(info->si_addr), 1);
  end_with(is_shared ? Ending::wrote_shared_memory : Ending::crashed);
}

long result_or_errno(long result) { return result < 0 ? -errno : result; }

long refuse(Ending ending) {
  if (is_strict != 0) end_with(ending);
  return -EPERM;
}

// To read a pipe or a device takes the data from its other readers, and only a look at the path tells those from files.
long open_for_reading(int directory, const char* path, int flags) {
  if ((flags & (O_ACCMODE | O_CREAT | O_TRUNC)) != O_RDONLY) return refuse(Ending::reached_outside);
  struct stat status {};
  if (::fstatat(directory, path, &status, 0) != 0) return -errno;
  if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)) return refuse(Ending::reached_outside);
  const long opened = result_or_errno(::syscall(SYS_openat, directory, path, flags, 0, kIsLookedAt));
  if (opened < 0 || opened >= first_own_descriptor) return opened;
  // It got the number of an inherited one that has been closed, and the filter would not let it be read.
  const long moved = result_or_errno(::syscall(SYS_fcntl, opened, F_DUPFD, first_own_descriptor, 0, kIsLookedAt));
  ::close(static_cast<int>(opened));
  return moved;
}

// The filter sends here what it does not allow, and what it cannot decide.
void on_system_call(int /*signal*/, siginfo_t* info, void* untyped_context) {
  auto& context = *static_cast<ucontext_t*>(untyped_context);
  const auto [first, second, third] = call_arguments(context);
  const int saved_errno = errno;
  long result = 0;
  switch (info->si_syscall) {
    case SYS_openat:
      result =
          open_for_reading(static_cast<int>(first), reinterpret_cast<const char*>(second), static_cast<int>(third));
      break;
    case SYS_mprotect:
      result = touches_shared_memory(first, second)
                   ? refuse(Ending::wrote_shared_memory)
                   : result_or_errno(::syscall(SYS_mprotect, first, second, third, 0, kIsLookedAt));
      break;
    case SYS_getrandom:  // Python's own hook for forks draws some
      if (is_strict != 0) end_with(Ending::drew_entropy);
      result = result_or_errno(::syscall(SYS_getrandom, first, second, third, 0, kIsLookedAt));
      break;
    case SYS_tgkill: result = refuse(third == SIGABRT ? Ending::crashed : Ending::reached_outside); break;
    default: result = refuse(Ending::reached_outside);
  }
  returned_value(context) = result;
  errno = saved_errno;
}

void handle_signals() {
  sigset_t handled;
  ::sigemptyset(&handled);
  for (const int signal : {SIGSYS, SIGSEGV, SIGBUS, SIGILL, SIGFPE}) {
    struct sigaction action {};
    action.sa_sigaction = signal == SIGSYS ? on_system_call : on_fault;
    action.sa_flags = SA_SIGINFO;
    require(::sigaction(signal, &action, nullptr) == 0);
    ::sigaddset(&handled, signal);
  }
  require(::sigprocmask(SIG_UNBLOCK, &handled, nullptr) == 0);
}

void die_after(double seconds) {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGKILL;
  timer_t timer{};
  const itimerspec when{.it_interval = {}, .it_value = {.tv_sec = static_cast<time_t>(seconds) + 1, .tv_nsec = 0}};
  require(::timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 && ::timer_settime(timer, 0, &when, nullptr) == 0);
}

// A seccomp program. The first rule that fits decides, and a call that none fits goes to on_system_call().
class SystemCallFilter {
 public:
  SystemCallFilter() {
    load(offsetof(seccomp_data, arch));
    jump(BPF_JEQ, kArchitecture, 1, 0);
    give(SECCOMP_RET_KILL_PROCESS);
  }

  void allow(std::initializer_list<std::uint32_t> calls) { decide(calls, SECCOMP_RET_ALLOW); }
  void fail(std::initializer_list<std::uint32_t> calls, std::uint32_t error) {
    decide(calls, SECCOMP_RET_ERRNO | error);
  }

  // `test` compares the low half of an argument with `value`.
  void allow_if(std::uint32_t call, std::size_t argument, std::uint16_t test, std::uint32_t value) {
    load(offsetof(seccomp_data, nr));
    jump(BPF_JEQ, call, 0, 3);
    load(offsetof(seccomp_data, args) + argument * sizeof(std::uint64_t));
    jump(test, value, 0, 1);
    give(SECCOMP_RET_ALLOW);
  }

  void install() {
    give(SECCOMP_RET_TRAP);
    const sock_fprog program{static_cast<std::uint16_t>(code_.size()), code_.data()};
    require(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
            ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
  }

 private:
  void decide(std::initializer_list<std::uint32_t> calls, std::uint32_t action) {
    load(offsetof(seccomp_data, nr));
    for (const std::uint32_t call : calls) {
      jump(BPF_JEQ, call, 0, 1);
      give(action);
    }
  }
  void load(std::size_t offset) {
    code_.push_back({BPF_LD | BPF_W | BPF_ABS, 0, 0, static_cast<std::uint32_t>(offset)});
  }
  void jump(std::uint16_t test, std::uint32_t value, std::uint8_t if_true, std::uint8_t if_false) {
    code_.push_back({static_cast<std::uint16_t>(BPF_JMP | BPF_K | test), if_true, if_false, value});
  }
  void give(std::uint32_t action) { code_.push_back({BPF_RET | BPF_K, 0, 0, action}); }

  std::vector<sock_filter> code_;
};

void filter_system_calls() {
  SystemCallFilter filter;
  // Its own memory. Other advice, such as MADV_REMOVE, can reach what lies behind a mapping.
  filter.allow({SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mincore, SYS_get_mempolicy});
  filter.allow_if(SYS_mprotect, 4, BPF_JEQ, kIsLookedAt);
  for (const std::uint32_t advice : {MADV_DONTNEED, MADV_FREE, MADV_HUGEPAGE, MADV_NOHUGEPAGE})
    filter.allow_if(SYS_madvise, 2, BPF_JEQ, advice);

  // Its own threads. A filter cannot see the flags of clone3, and without that the C library calls clone.
  filter.allow({SYS_futex, SYS_set_robust_list, SYS_rseq, SYS_membarrier, SYS_sched_yield, SYS_rt_sigprocmask,
                SYS_rt_sigaction, SYS_rt_sigreturn, SYS_sigaltstack, SYS_restart_syscall, SYS_nanosleep,
                SYS_clock_nanosleep, SYS_exit, SYS_exit_group});
  filter.allow_if(SYS_clone, 0, BPF_JSET, CLONE_THREAD);
  filter.fail({SYS_clone3}, ENOSYS);

  // Questions.
  filter.allow({SYS_getpid,
                SYS_getppid,
                SYS_gettid,
                SYS_getuid,
                SYS_geteuid,
                SYS_getgid,
                SYS_getegid,
                SYS_getcpu,
                SYS_sched_getaffinity,
                SYS_sched_getparam,
                SYS_sched_getscheduler,
                SYS_uname,
                SYS_sysinfo,
                SYS_getrusage,
                SYS_times,
                SYS_clock_gettime,
                SYS_clock_getres,
                SYS_gettimeofday,
                SYS_getcwd,
                SYS_fstat,
                SYS_newfstatat,
                SYS_statx,
                SYS_statfs,
                SYS_fstatfs,
                SYS_faccessat,
                SYS_readlinkat});
  filter.allow_if(SYS_prlimit64, 2, BPF_JEQ, 0);
  filter.allow_if(SYS_getrandom, 4, BPF_JEQ, kIsLookedAt);
#ifdef __x86_64__
  filter.allow({SYS_stat, SYS_lstat, SYS_access, SYS_readlink, SYS_time, SYS_arch_prctl});  // the last, for AMX
#endif

  // Files. What can be written is /dev/null, or the result.
  filter.allow({SYS_write, SYS_writev, SYS_pwrite64, SYS_fsync, SYS_fdatasync, SYS_lseek, SYS_getdents64, SYS_close});
  for (const std::uint32_t call : {SYS_openat, SYS_fcntl}) filter.allow_if(call, 4, BPF_JEQ, kIsLookedAt);
  for (const std::uint32_t call : {SYS_read, SYS_readv, SYS_pread64})
    filter.allow_if(call, 0, BPF_JGE, static_cast<std::uint32_t>(first_own_descriptor));
  for (const std::uint32_t command : {F_GETFD, F_SETFD, F_GETFL}) filter.allow_if(SYS_fcntl, 1, BPF_JEQ, command);

  // Hints and probes, which libraries do without.
  filter.fail({SYS_madvise, SYS_fadvise64, SYS_mbind, SYS_set_mempolicy, SYS_sched_setaffinity, SYS_prctl}, EINVAL);
  filter.fail({SYS_ioctl}, ENOTTY);
  filter.install();
}

}  // namespace

void confine(int result, double seconds) {
  try {
    die_after(seconds);
    protect_shared_memory();
    replace_descriptors(result);
    handle_signals();
    require(::prctl(PR_SET_DUMPABLE, 0) == 0);
    filter_system_calls();
  } catch (const std::exception&) {  // /proc is not there
    end_with(Ending::unconfined);
  }
}

void end_at_forbidden_calls() { is_strict = 1; }

#else

void confine(int /*result*/, double /*seconds*/) { end_with(Ending::unconfined); }
void end_at_forbidden_calls() {}

#endif

}  // namespace datadump::python
