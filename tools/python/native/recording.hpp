// A subscriber that Python drives: its configuration, its steps, its messages and its report.
#pragma once

#include <map>
#include <memory>

#include "runtime/executor/subscriber.hpp"
#include "tools/python/native/boundary.hpp"

namespace datadump::python {

// For one thread at a time. What launches the operators derives from it.
class Recording {
 public:
  struct Options {
    std::optional<std::filesystem::path> directory;
    std::optional<std::filesystem::path> config_file;
    std::optional<std::string> config_text;  // the content of an acl.json; with neither, everything is dumped
    std::string model;
    std::uint32_t device = 0;
    std::map<std::string, std::string> settings;  // in place of the environment's
  };

  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  virtual ~Recording() = default;

  // Whether what is dumped depends on the operators before it in the step, so that steps cannot be mixed.
  [[nodiscard]] bool follows_order() const;

  void begin_step(std::optional<std::uint64_t> number) { subscriber_.begin_step(number); }
  virtual void end_step() { subscriber_.end_step(); }
  bool needs_tensors(std::uint32_t op) { return subscriber_.needs_tensors(executor::OperatorId{op}); }

  void mark_lost(std::string_view reason) { subscriber_.lose("the model", reason); }

  // Whether it is an error, and the text, of each since the last call.
  py::list take_messages();
  std::string finish();

 protected:
  Recording(const Options& options, std::shared_ptr<const capture::Memory> memory);
  // Switches dumping on, with `config_` as it is by then.
  void start(const Options& options);

  std::vector<std::pair<bool, std::string>> messages_;
  const capture::Settings settings_;
  executor::Subscriber subscriber_;
  executor::Config config_;

 private:
  Log log();
};

}  // namespace datadump::python
