#include "runtime/capture/registry.hpp"

#include <algorithm>
#include <bit>

namespace datadump::capture {

// Loads that have left the table. Declared before the lock, it frees them after the lock is released;
// and it needs no memory of its own, so a change of the table cannot fail half way.
class Registry::Dropped {
 public:
  Dropped() = default;
  Dropped(const Dropped&) = delete;
  Dropped& operator=(const Dropped&) = delete;
  ~Dropped() {
    while (first_) first_ = std::move(first_->next_dropped);
  }

  Loads::iterator take(Loads& loads, Loads::iterator position) {
    position->second->next_dropped = std::move(first_);
    first_ = std::move(position->second);
    return loads.erase(position);
  }

 private:
  std::shared_ptr<Load> first_;
};

Registry::Lookup::Lookup(Registry& registry, TaskKey key) : registry_(registry) {
  const std::lock_guard lock(registry.mutex_);
  for (const Entry* entry = *registry.bucket(key); entry != nullptr; entry = entry->next) {
    if (entry->key != key) continue;
    found_.push_back(
        {entry->owner->shared_from_this(), static_cast<std::size_t>(entry - entry->owner->entries.data())});
  }
  std::ranges::sort(found_, {}, [](const Found& each) { return std::pair(each.load->serial, each.index); });
  registry.lookups_.push_back(this);
}

Registry::Lookup::~Lookup() {
  const std::lock_guard lock(registry_.mutex_);
  std::erase(registry_.lookups_, this);
  registry_.lookup_ended_.notify_all();
}

Op Registry::Lookup::op(std::size_t index) const { return found_[index].load->ops->op(found_[index].index); }

std::optional<std::uint32_t> Registry::Lookup::model_id(std::size_t index) const {
  return found_[index].load->model_id;
}

std::size_t Registry::load(std::optional<std::uint32_t> model_id, std::unique_ptr<const OpSet> ops, LoadPolicy policy) {
  const auto load = std::make_shared<Load>();
  load->model_id = model_id;
  load->entries.reserve(ops->size());
  for (std::size_t i = 0, size = ops->size(); i < size; ++i)
    load->entries.push_back({ops->key(i), nullptr, nullptr, load.get()});
  load->ops = std::move(ops);

  Dropped dropped;
  const std::lock_guard lock(mutex_);
  reserve(entry_count_ + load->entries.size());
  if (!load->entries.empty()) load->position = loads_.emplace(model_id, load);
  // Nothing below allocates.
  load->serial = ++last_serial_;
  if (policy == LoadPolicy::replace && model_id) drop_model(*model_id, load.get(), dropped);
  std::size_t taken = 0;
  for (Entry& entry : load->entries) {
    if (policy == LoadPolicy::replace && clear_key(entry.key, load.get(), dropped)) ++taken;
    chain(entry);
    ++entry_count_;
    ++load->entries_in_table;
  }
  return taken;
}

void Registry::unload(std::uint32_t model_id) {
  Dropped dropped;
  std::unique_lock lock(mutex_);
  drop_model(model_id, nullptr, dropped);
  // A lookup may hold a load that was replaced long ago.
  wait_for_dumps(lock, [&](const Load& load, const Entry&) { return load.model_id == model_id; });
}

void Registry::erase(std::span<const TaskKey> keys, std::optional<std::uint32_t> model_id) {
  Dropped dropped;
  std::unique_lock lock(mutex_);
  for (const TaskKey key : keys) clear_key(key, nullptr, dropped);
  // Clearing a load's last key takes it out of `loads_`, and `dropped` keeps it alive.
  for (Loads::iterator each; model_id && (each = loads_.find(model_id)) != loads_.end();) {
    for (const Entry& entry : each->second->entries) {
      if (entry.owner != nullptr) clear_key(entry.key, nullptr, dropped);
    }
  }
  wait_for_dumps(lock, [](const Load&, const Entry& entry) { return entry.owner == nullptr; });
}

// A load that comes while this waits is not its concern.
template <class Predicate>
void Registry::wait_for_dumps(std::unique_lock<std::mutex>& lock, const Predicate& is_dropped) {
  const auto is_awaited = [&, newest = last_serial_](const Lookup::Found& found) {
    return found.load->serial <= newest && is_dropped(*found.load, found.load->entries[found.index]);
  };
  lookup_ended_.wait(lock, [&] {
    return std::ranges::none_of(lookups_,
                                [&](const Lookup* each) { return std::ranges::any_of(each->found_, is_awaited); });
  });
}

Registry::Entry** Registry::bucket(TaskKey key) {
  // Tasks are numbered in sequence, and stay so: a model's entries fall into neighbouring buckets.
  constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  const std::uint64_t rest = (std::uint64_t{key.context} << 40) ^ (std::uint64_t{key.thread} << 20) ^ key.stream;
  return &buckets_[(((rest * kGoldenRatio) >> 32) + key.task) & (buckets_.size() - 1)];
}

void Registry::reserve(std::size_t entries) {
  if (entries <= buckets_.size()) return;
  for (Entry* entry : std::exchange(buckets_, std::vector<Entry*>(std::bit_ceil(entries) * 2))) {
    while (entry != nullptr) chain(*std::exchange(entry, entry->next));
  }
}

void Registry::chain(Entry& entry) {
  entry.link = bucket(entry.key);
  entry.next = std::exchange(*entry.link, &entry);
  if (entry.next != nullptr) entry.next->link = &entry.next;
}

void Registry::remove(Entry& entry) {
  *entry.link = entry.next;
  if (entry.next != nullptr) entry.next->link = entry.link;
  --entry_count_;
  --std::exchange(entry.owner, nullptr)->entries_in_table;
}

// Removes every entry under `key`, and says whether one was of another load than `spared`. Any other load that is left
// without entries is dropped, or a model that is never unloaded would be kept for good.
bool Registry::clear_key(TaskKey key, const Load* spared, Dropped& dropped) {
  bool had_others = false;
  for (Entry* entry = *bucket(key); entry != nullptr; entry = entry->next) {
    if (entry->key != key) continue;
    const Load* loser = entry->owner;
    remove(*entry);
    if (loser == spared) continue;
    had_others = true;
    if (loser->entries_in_table == 0) dropped.take(loads_, loser->position);
  }
  return had_others;
}

void Registry::drop_model(std::uint32_t model_id, const Load* except, Dropped& dropped) {
  for (auto [each, last] = loads_.equal_range(model_id); each != last;) {
    if (each->second.get() == except) {
      ++each;
      continue;
    }
    for (Entry& entry : each->second->entries) {
      if (entry.owner != nullptr) remove(entry);
    }
    each = dropped.take(loads_, each);
  }
}

}  // namespace datadump::capture
