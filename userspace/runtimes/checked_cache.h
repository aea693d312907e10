#pragma once

#include <map>
#include <optional>

#include "runtimes/native/memory.h"

namespace whylag::runtimes {

// Words of a process that stay the same for as long as something that was read from it is true.
class Witnesses {
 public:
  explicit Witnesses(const Memory& memory) : memory_(&memory) {}

  std::uint64_t read(Address address) { return words_.emplace_back(address, memory_->at(address)).second; }
  [[nodiscard]] bool agree() const {
    return std::ranges::all_of(words_, [this](const auto& word) { return memory_->at(word.first) == word.second; });
  }

 private:
  const Memory* memory_;
  std::vector<std::pair<Address, std::uint64_t>> words_;
};

// What was read at addresses that a runtime may free and use again. An entry serves a sample only once its witnesses
// have been heard since that sample was taken, which is once for all those that came out of the ring together.
// `weight_of(value)` is the bytes that a value holds.
template <typename Key, typename Value>
class CheckedCache {
 public:
  explicit CheckedCache(const Memory& memory) : memory_(&memory) {}

  // `read` takes the witnesses to add to, and gives an optional value.
  template <typename Read>
  std::optional<Value> find(const Key& key, Instant sampled, const Read& read) {
    const Instant now = std::chrono::steady_clock::now();
    if (const auto known = entries_.find(key); known != entries_.end()) {
      Entry& entry = known->second;
      if (entry.checked < sampled && entry.witnesses.agree()) entry.checked = now;
      if (entry.checked >= sampled) return entry.value;
    }
    Witnesses witnesses{*memory_};
    std::optional<Value> value = read(witnesses);
    if (!value || !witnesses.agree()) return std::nullopt;
    if (bytes_ > kMostBytes) clear();
    bytes_ += kEntryBytes + weight_of(*value);
    entries_.insert_or_assign(key, Entry{*value, std::move(witnesses), now});
    return value;
  }

  void clear() {
    entries_.clear();
    bytes_ = 0;
  }

 private:
  struct Entry {
    Value value;
    Witnesses witnesses;
    Instant checked;
  };
  static constexpr std::size_t kMostBytes = std::size_t{1} << 20U;
  static constexpr std::size_t kEntryBytes = 256;

  const Memory* memory_;
  std::map<Key, Entry> entries_;
  std::size_t bytes_ = 0;
};

}  // namespace whylag::runtimes
