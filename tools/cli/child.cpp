#include "tools/cli/child.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "runtime/support/descriptor.hpp"
#include "runtime/support/refuse.hpp"

namespace datadump::cli {
namespace {

// Not those that stop and continue a job, which a shell must see this process take too.
sigset_t signals_to_pass_on() {
  sigset_t signals;
  ::sigfillset(&signals);
  for (const int each : {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT}) ::sigdelset(&signals, each);
  return signals;
}

// Nothing says whether a signal was sent to a process or to its group, as Ctrl-C is. A second member knows.
class Witness {
 public:
  Witness() {
    std::array<int, 2> ends{-1, -1};
    ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
    socket_ = Descriptor(ends[0]);
    const Descriptor other(ends[1]);
    if (::fork() != 0) return;
    socket_ = Descriptor();
    for (char signal = 0; ::read(other.get(), &signal, 1) == 1;) {
      constexpr timespec kPatience{0, 20'000'000};
      sigset_t wanted;
      ::sigemptyset(&wanted), ::sigaddset(&wanted, signal);
      const char has_it = ::sigtimedwait(&wanted, nullptr, &kPatience) == signal ? 1 : 0;
      ::send(other.get(), &has_it, 1, MSG_NOSIGNAL);
    }
    ::_exit(0);
  }

  [[nodiscard]] bool has_had(int signal) const {
    auto word = static_cast<char>(signal);
    return ::send(socket_.get(), &word, 1, MSG_NOSIGNAL) == 1 && ::read(socket_.get(), &word, 1) == 1 && word != 0;
  }

 private:
  Descriptor socket_;
};

}  // namespace

Result<int> run_child(std::vector<std::string> command) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  const sigset_t signals = signals_to_pass_on();
  sigset_t before;
  ::sigprocmask(SIG_BLOCK, &signals, &before);
  const auto on_child = std::signal(SIGCHLD, SIG_DFL);  // if it is ignored, there is no status to wait for
  const Witness witness;

  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return refuse("cannot start {}: {}", words[0], errno_text(errno));
  const Descriptor failure(ends[0]);
  const pid_t child = ::fork();
  int error = errno;
  if (child == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    std::signal(SIGCHLD, on_child);
    ::sigprocmask(SIG_SETMASK, &before, nullptr);
    ::execvp(words[0], words.data());
    error = errno;
    ::_exit(::write(ends[1], &error, sizeof error) > 0 ? 1 : 2);
  }
  ::close(ends[1]);
  if (child < 0 || ::read(failure.get(), &error, sizeof error) > 0)
    return refuse("cannot start {}: {}", words[0], errno_text(error));

  int status = 0;
  while (::waitpid(child, &status, WNOHANG) == 0) {
    const int signal = ::sigwaitinfo(&signals, nullptr);
    if (signal > 0 && signal != SIGCHLD && !witness.has_had(signal)) ::kill(child, signal);
  }
  return status;
}

int end_as(int status) {
  if (!WIFSIGNALED(status)) return WEXITSTATUS(status);
  constexpr rlimit kNoCore{0, 0};  // it would replace the program's
  ::setrlimit(RLIMIT_CORE, &kNoCore);
  const int signal = WTERMSIG(status);
  sigset_t own;
  ::sigemptyset(&own), ::sigaddset(&own, signal);
  std::signal(signal, SIG_DFL);
  ::sigprocmask(SIG_UNBLOCK, &own, nullptr);
  std::raise(signal);
  return 128 + signal;
}

}  // namespace datadump::cli
