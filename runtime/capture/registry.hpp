#pragma once

#include <condition_variable>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "runtime/capture/op.hpp"

namespace datadump::capture {

// The operators of one load, in whatever form their front end keeps them. Immutable.
// Most are never dumped, so an Op is made only when it is asked for.
class OpSet {
 public:
  virtual ~OpSet() = default;

  [[nodiscard]] virtual std::size_t size() const = 0;
  [[nodiscard]] virtual TaskKey key(std::size_t index) const = 0;
  // The result borrows from this set.
  [[nodiscard]] virtual Op op(std::size_t index) const = 0;
};

enum class LoadPolicy {
  replace,  // drops the model's earlier loads, and whatever else is under each new key
  add,      // drops nothing: a key can have several operators
};

// Which operators to dump when a task completes. Safe to use from any thread; a lookup sees the table
// before or after a load, never between. A load or an unload costs what it adds or drops.
class Registry {
  struct Load;

 public:
  // The operators under one key, in load order. While it exists they stay valid, and unloading their
  // model does not return. It must not outlive the registry.
  class Lookup {
   public:
    Lookup(const Lookup&) = delete;
    Lookup& operator=(const Lookup&) = delete;
    ~Lookup();

    [[nodiscard]] std::size_t size() const { return found_.size(); }
    [[nodiscard]] Op op(std::size_t index) const;
    [[nodiscard]] std::optional<std::uint32_t> model_id(std::size_t index) const;

   private:
    friend class Registry;
    Lookup(Registry& registry, TaskKey key);

    struct Found {
      std::shared_ptr<const Load> load;
      std::size_t index;
    };

    Registry& registry_;
    std::vector<Found> found_;
  };

  // Returns how many keys it took from other models. They do not go back when this one is unloaded.
  // Operators of no model leave only by their keys. If it throws, nothing has changed.
  std::size_t load(std::optional<std::uint32_t> model_id, std::unique_ptr<const OpSet> ops, LoadPolicy policy);

  // Returns once no dump reads the model's memory any more, so the caller may free it. An unknown id is fine.
  void unload(std::uint32_t model_id);

  // Drops every operator, whoever loaded it, under `keys` and under each key that the model has.
  // Waits as unload() does. An unknown key is fine.
  void erase(std::span<const TaskKey> keys, std::optional<std::uint32_t> model_id);

  [[nodiscard]] Lookup find(TaskKey key) { return {*this, key}; }

 private:
  // The table is chained through entries that each load allocates in one piece, outside the lock.
  struct Entry {
    TaskKey key;
    Entry* next = nullptr;
    Entry** link = nullptr;  // what points at it, so that leaving costs the same however many share its key
    Load* owner = nullptr;   // null once the entry has left the table
  };
  using Loads = std::multimap<std::optional<std::uint32_t>, std::shared_ptr<Load>>;
  struct Load : std::enable_shared_from_this<Load> {
    std::optional<std::uint32_t> model_id;
    Loads::iterator position;
    std::uint64_t serial = 0;
    std::unique_ptr<const OpSet> ops;
    std::vector<Entry> entries;
    std::size_t entries_in_table = 0;
    std::shared_ptr<Load> next_dropped;
  };
  class Dropped;

  // All of these expect `mutex_` to be held.
  Entry** bucket(TaskKey key);
  void reserve(std::size_t entries);
  void chain(Entry& entry);
  void remove(Entry& entry);
  bool clear_key(TaskKey key, const Load* spared, Dropped& dropped);
  void drop_model(std::uint32_t model_id, const Load* except, Dropped& dropped);
  template <class Predicate>
  void wait_for_dumps(std::unique_lock<std::mutex>& lock, const Predicate& is_dropped);

  std::mutex mutex_;
  std::condition_variable lookup_ended_;
  std::vector<Entry*> buckets_ = std::vector<Entry*>(64);  // a power of two
  std::size_t entry_count_ = 0;
  Loads loads_;
  std::uint64_t last_serial_ = 0;
  std::vector<const Lookup*> lookups_;
};

}  // namespace datadump::capture
