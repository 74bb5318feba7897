// What the commands that read dumps have in common.
#pragma once

#include <string>
#include <vector>

#include "runtime/analysis/report/tensor_text.hpp"
#include "runtime/analysis/report/terminal.hpp"
#include "runtime/store/run.hpp"
#include "tools/cli/commands.hpp"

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

// For files that do not say what they hold.
class TypeFlags {
 public:
  // Without `with_shape`, for a command that has a --shape of its own.
  void declare(Flags& flags, bool with_shape = true);
  // With these two set.
  [[nodiscard]] Result<store::OpenOptions> open_options() const;

 private:
  std::string data_type_;
  std::string shape_;
};

// For the text of --shape.
Result<Shape> parse_shape(std::string_view text);

// Of an option that may be given several times.
Result<std::vector<store::NumberRange>> ranges_of(std::string_view option, const std::vector<std::string>& texts);

// Shows progress, and says what it skipped.
Result<store::Run> open_with_notes(const std::string& path, store::OpenOptions options);

// A command that takes one PATH, and filters.
class PathCommand : public Command {
 public:
  int run() override;

 protected:
  void declare_source(Flags& flags);
  virtual int run_on(const store::OpenOptions& options, const store::Filter& filter) = 0;

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] bool as_json() const { return json_; }

 private:
  std::string path_;
  FilterFlags filter_flags_;
  TypeFlags type_flags_;
  bool no_index_ = false;
  bool json_ = false;
};

// One that opens the whole run first.
class ListingCommand : public PathCommand {
 protected:
  int run_on(const store::OpenOptions& options, const store::Filter& filter) final;
  virtual int read(const store::Run& run, const store::Filter& filter) = 0;
};

}  // namespace datadump::cli
