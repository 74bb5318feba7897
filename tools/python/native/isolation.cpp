// Calls a Python function in a confined copy of the process, of which the program notices nothing.
//
// fork() would run the hooks of the program and of its libraries, some of which stop their threads. It would also send
// the program SIGCHLD, and give a wait() of its own our child. A bare clone does none of that. In return, the child
// must itself deal with the locks and the pools of the threads that it lacks.
#include <dlfcn.h>
#include <link.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <string_view>
#include <vector>

#include "tools/python/native/boundary.hpp"
#include "tools/python/native/confinement.hpp"

namespace datadump::python {
namespace {

using Microseconds = std::chrono::microseconds;

// As fork(), but the child ends without a signal, and begins with all of them blocked.
pid_t clone_quietly() {
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  const auto child = static_cast<pid_t>(::syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L));
  if (child != 0) ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return child;
}

// Another thread may have been inside malloc, whose lock then stays taken. Only a new child can help that.
void require_usable_heap(Microseconds patience) {
  sigset_t alarm;
  ::sigemptyset(&alarm);
  ::sigaddset(&alarm, SIGALRM);
  std::signal(SIGALRM, [](int) { end_with(Ending::heap_locked); });
  const itimerval when{.it_interval = {}, .it_value = {patience.count() / 1'000'000, patience.count() % 1'000'000}};
  ::setitimer(ITIMER_REAL, &when, nullptr);
  ::sigprocmask(SIG_UNBLOCK, &alarm, nullptr);
#ifdef __GLIBC__
#if __GLIBC_PREREQ(2, 33)
  static_cast<void>(::mallinfo2());  // it takes the lock of each arena
#else
  static_cast<void>(::mallinfo());
#endif
#endif
  ::sigprocmask(SIG_BLOCK, &alarm, nullptr);
}

// What a kernel leaves unwritten is then the same in each run, and is not taken for chance.
void zero_new_memory() {
#ifdef M_PERTURB
  ::mallopt(M_PERTURB, 0xff);  // new memory gets its complement
#endif
}

// OpenMP, MKL and OpenBLAS would wait for their workers. torch.set_num_threads() would too, to end those of its pool.
void compute_on_one_thread() {
  constexpr std::array kLibraries{"omp", "blas", "mkl", "torch_cpu"};
  constexpr std::array kSetters{"omp_set_num_threads",         "MKL_Set_Num_Threads_Local",
                                "openblas_set_num_threads",    "scipy_openblas_set_num_threads",
                                "openblas_set_num_threads64_", "scipy_openblas_set_num_threads64_"};
  std::vector<const char*> paths;
  const auto collect = [](dl_phdr_info* library, std::size_t /*size*/, void* all) {
    static_cast<std::vector<const char*>*>(all)->push_back(library->dlpi_name);
    return 0;
  };
  ::dl_iterate_phdr(collect, &paths);
  for (const char* path : paths) {
    const std::string_view name = std::string_view(path).substr(std::string_view(path).rfind('/') + 1);
    if (std::ranges::none_of(kLibraries, [&](const char* part) { return name.find(part) != name.npos; })) continue;
    void* const library = ::dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) continue;
    for (const char* setter : kSetters) {
      if (void* const found = ::dlsym(library, setter)) reinterpret_cast<void (*)(int)>(found)(1);
    }
  }
}

// No exception may take the child back into the program.
[[noreturn]] void run_as_child(const py::function& work, int result, double seconds, Microseconds patience) noexcept {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  require_usable_heap(patience);
  confine(result, seconds);
  compute_on_one_thread();
  PyOS_AfterFork_Child();  // it runs the program's hooks for a child, whose failures are not the work's
  zero_new_memory();
  end_at_forbidden_calls();
  end_with(PyObject_CallNoArgs(work.ptr()) != nullptr ? Ending::finished : Ending::crashed);
}

// Without the GIL meanwhile. Ctrl-C ends the child, and throws.
Ending wait_for(pid_t child) {
  int status = 0;
  const auto is_interrupted = [&] {
    const py::gil_scoped_release others_may_run;
    return ::waitpid(child, &status, __WALL) < 0 && errno == EINTR;
  };
  while (is_interrupted()) {
    if (PyErr_CheckSignals() == 0) continue;
    const py::error_already_set raised;
    ::kill(child, SIGKILL);
    while (is_interrupted()) continue;
    throw py::error_already_set(raised);
  }
  if (WIFSIGNALED(status)) return WTERMSIG(status) == SIGKILL ? Ending::timed_out : Ending::crashed;
  const auto ending = static_cast<Ending>(WEXITSTATUS(status));
  return Ending::finished <= ending && ending <= Ending::crashed ? ending : Ending::crashed;
}

// Of what `work` does, only its writes to the descriptor `result` last.
Ending run_isolated(const py::function& work, int result, double seconds) {
  using namespace std::chrono_literals;
  const py::module_ imports = py::module_::import("_imp");
  for (Microseconds patience = 50ms; patience < 2s; patience += patience / 4) {
    imports.attr("acquire_lock")();  // as os.fork() does, and PyOS_AfterFork_Child() expects
    const pid_t child = clone_quietly();
    if (child == 0) run_as_child(work, result, seconds, patience);
    imports.attr("release_lock")();
    if (child < 0) break;
    if (const Ending ending = wait_for(child); ending != Ending::heap_locked) return ending;
  }
  return Ending::unconfined;
}

}  // namespace

void bind_isolation(py::module_& module) {
  py::enum_<Ending>(module, "Ending")
      .value("finished", Ending::finished)
      .value("unconfined", Ending::unconfined)
      .value("reached_outside", Ending::reached_outside)
      .value("wrote_shared_memory", Ending::wrote_shared_memory)
      .value("drew_entropy", Ending::drew_entropy)
      .value("crashed", Ending::crashed)
      .value("timed_out", Ending::timed_out);
  module.def("run_isolated", &run_isolated);
}

}  // namespace datadump::python
