#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "runtime/capture/file_system.hpp"
#include "runtime/capture/sink.hpp"
#include "runtime/support/descriptor.hpp"

namespace datadump::capture {

// Passes records on, and leaves a mark (see format/mark.hpp) beside the steps of each model that loses one. A model
// whose records wait in a buffer has a mark too, until flush(): that one is for a process that is killed.
//
// The disk is full just when a mark is needed. So a mark takes no block, an inode is set aside for it, it goes into a
// parent if its directory cannot be made, and one that still fails is tried again with each later record.
class MarkingSink final : public Sink {
 public:
  MarkingSink(std::unique_ptr<Sink> inner, FileSystem& files) : inner_(std::move(inner)), files_(files) {}

  Outcome expect(const Record& record) override;
  void give_up(const Record& record, const Outcome& why) override;
  Result<std::optional<std::string>> store(Record record) override;
  Outcome flush() override;
  [[nodiscard]] Usage usage() const override { return inner_->usage(); }

 private:
  struct Mark {
    std::string path;
    Descriptor file;
  };
  struct Loss {
    Record record;  // only its place and its time
    std::string text;
    std::string stand_in = {};  // the path of its mark in a parent directory
  };

  // All of these expect `mutex_` to be held.
  void add_loss(Record place, std::string_view reason);
  void mark_losses();
  bool mark(Loss& loss);
  std::string create(const std::string& path, std::string_view text);

  const std::unique_ptr<Sink> inner_;
  FileSystem& files_;

  std::mutex mutex_;
  std::map<std::string, std::string> marks_of_losses_;  // their paths by directory; empty while in `unmarked_`
  std::vector<Loss> unmarked_;
  std::map<std::string, Mark> waiting_;  // by directory
  std::optional<Descriptor> spare_;      // a file without a name; absent until a record has been stored
};

}  // namespace datadump::capture
