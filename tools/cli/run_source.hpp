// What the commands that read dumps have in common.
#pragma once

#include <string>
#include <vector>

#include "runtime/store/run.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/terminal.hpp"

namespace datadump::cli {

class FilterFlags {
 public:
  void declare(Flags& flags);
  [[nodiscard]] Result<store::Filter> filter() const;

 private:
  store::Filter filter_;
  std::vector<std::string> steps_;
  std::vector<std::string> devices_;
  std::string side_;
};

// Of an option that may be given several times.
Result<std::vector<store::NumberRange>> ranges_of(std::string_view option, const std::vector<std::string>& texts);

// Shows progress, and says what it skipped.
Result<store::Run> open_with_notes(const std::string& path, store::OpenOptions options);

// A command that takes one PATH, and filters.
class RunReader : public Command {
 public:
  int run() override;

 protected:
  void declare_source(Flags& flags);
  [[nodiscard]] virtual store::IsUnremarkable skippable(const store::Filter& /*filter*/) const { return nullptr; }
  virtual int read(const store::Run& run, const store::Filter& filter) = 0;

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] bool as_json() const { return json_; }

 private:
  std::string path_;
  FilterFlags filter_flags_;
  bool no_index_ = false;
  bool json_ = false;
};

// Prints the command that turns the tensors of these operators, which are of one step, into .npy files.
void print_next_command(const std::string& run, std::initializer_list<const store::Dump*> dumps);

// A table whose rows begin with where a tensor belongs: its place, operator and slot.
Table tensor_table(std::initializer_list<std::string> more_headers);
std::vector<std::string> tensor_row(const store::Place& place, std::string_view op_name, std::string_view op_type,
                                    std::string slot, std::initializer_list<std::string> more_cells);
std::vector<std::string> tensor_row(const store::Dump& dump, const store::Tensor& tensor,
                                    std::initializer_list<std::string> more_cells);

}  // namespace datadump::cli
