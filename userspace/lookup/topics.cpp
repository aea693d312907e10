#include "lookup/topics.h"

#include "whylag/kafka_facts.h"

namespace whylag::lookup {

std::set<std::string> topics_of_interest(const std::vector<TopicPartition>& read, const std::optional<Owners>& owners,
                                         const std::map<TopicPartition, Offset>& commits) {
  std::set<std::string> topics;
  for (const TopicPartition& partition : read) topics.insert(partition.topic);
  const bool lacks_names = topics.empty() || std::erase_if(topics, is_topic_id) > 0;
  if (owners) {
    for (const auto& [partition, member] : *owners) topics.insert(partition.topic);
  } else if (lacks_names) {
    for (const auto& [partition, offset] : commits) topics.insert(partition.topic);
  }
  return topics;
}

}  // namespace whylag::lookup
