#include "tools/bench/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <stdexcept>

namespace datadump::bench {

double run_process(const std::vector<std::string>& command, int status) {
  std::ofstream("/proc/self/clear_refs") << 5;  // or the child would start with this process's peak
  std::vector<char*> words(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) words[i] = const_cast<char*>(command[i].c_str());
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  int result = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  rusage usage{};
  if (result != 0 || ::wait4(child, &result, 0, &usage) < 0 || !WIFEXITED(result) || WEXITSTATUS(result) != status) {
    throw std::runtime_error(command[0] + " did not exit with status " + std::to_string(status));
  }
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

}  // namespace datadump::bench
