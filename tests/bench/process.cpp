#include "tests/bench/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <stdexcept>

namespace datadump::bench {

double run_process(const std::vector<std::string>& command, int status) {
  // A child's peak begins at the size of its parent, so GNU time, which is small, is the parent.
  const std::string report = std::filesystem::temp_directory_path() / ("datadump-peak-" + std::to_string(::getpid()));
  std::vector<const char*> words{"time", "--quiet", "--format=%M", "--output", report.c_str()};
  for (const std::string& word : command) words.push_back(word.c_str());
  words.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  int result = posix_spawnp(&child, words[0], &actions, nullptr, const_cast<char**>(words.data()), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (result != 0 || ::waitpid(child, &result, 0) < 0 || !WIFEXITED(result) || WEXITSTATUS(result) != status) {
    throw std::runtime_error(command[0] + " did not exit with status " + std::to_string(status));
  }
  double kib = 0;
  std::ifstream(report) >> kib;
  std::filesystem::remove(report);
  return kib / 1024;
}

}  // namespace datadump::bench
