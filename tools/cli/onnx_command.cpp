#include "tools/cli/onnx_command.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "tools/cli/commands.hpp"
#include "tools/cli/own_files.hpp"

namespace datadump::cli {

int run_onnx_command(std::vector<std::string> arguments) {
  const std::filesystem::path script = own_file("datadump/datadump-onnx.py", "tools/python/datadump-onnx.py");
  if (!exists(script))
    return fail(fmt::format("this datadump was built without its Python package, which `{}` needs", arguments[0]));
  const char* chosen = std::getenv("DATADUMP_PYTHON");
  arguments.insert(arguments.begin(), {chosen != nullptr && *chosen != '\0' ? chosen : "python3", script});

  std::vector<char*> words;
  words.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) words.push_back(argument.data());
  words.push_back(nullptr);
  ::execvp(words[0], words.data());
  return fail(fmt::format("cannot start {}: {}; DATADUMP_PYTHON names another Python", words[0], errno_text(errno)));
}

}  // namespace datadump::cli
