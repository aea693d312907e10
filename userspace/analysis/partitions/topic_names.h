#pragma once

#include "analysis/bounds.h"

namespace whylag::analysis {

// The names of the topics that one process fetches by ID.
class TopicNames {
 public:
  void add(const TopicNamed& topic) {
    if (topic.id == topic.name || names_.size() >= kMostTopics || !names_.emplace(topic.id, topic.name).second) return;
    news_[topic.id] = topic.name;
    names_with_ids_.insert(topic.name);
  }
  void note_event_time(const std::string& topic, Instant time) {
    open_bounded(event_time_seen_, topic, kMostTopics) = time;
  }

  [[nodiscard]] const std::string& name_of(const std::string& topic) const {
    const std::string* name = is_topic_id(topic) ? find_in(names_, topic) : nullptr;
    return name != nullptr ? *name : topic;
  }
  [[nodiscard]] TopicPartition named(const TopicPartition& partition) const {
    return {name_of(partition.topic), partition.partition};
  }
  // By ID, the names that are new since the last call.
  std::map<std::string, std::string> take_news() { return std::exchange(news_, {}); }
  [[nodiscard]] bool has_id(const std::string& name) const { return names_with_ids_.contains(name); }
  [[nodiscard]] std::size_t size() const { return names_.size(); }
  // Its records have been seen, since then, to reach the broker long after their timestamps.
  [[nodiscard]] bool carries_event_time(const std::string& topic, Instant since) const {
    return std::ranges::any_of(event_time_seen_, [&](const auto& seen) {
      return seen.second >= since && name_of(seen.first) == name_of(topic);
    });
  }

 private:
  std::map<std::string, std::string> names_;
  std::map<std::string, std::string> news_;
  std::set<std::string> names_with_ids_;
  std::map<std::string, Instant> event_time_seen_;
};

// Gives the entries under a topic's ID its name. `merge` takes the entry that was there by name, and the one by ID.
template <typename Value, typename Merge>
void rename_topics(std::map<TopicPartition, Value>& entries, const TopicNames& topics, Merge merge) {
  for (auto entry = entries.begin(); entry != entries.end();) {
    const TopicPartition name = topics.named(entry->first);
    if (name != entry->first) merge(entries[name], std::move(entry->second));
    entry = name != entry->first ? entries.erase(entry) : std::next(entry);
  }
}

}  // namespace whylag::analysis
