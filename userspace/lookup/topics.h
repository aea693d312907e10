#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "whylag/basics.h"

namespace whylag::lookup {

// The ID of each partition's member.
using Owners = std::map<TopicPartition, std::string>;

// Those that the consumer reads, and those that its group's members own. A group keeps its commits for days after it
// stops reading a topic, so they count only where nothing else can name the consumer's topics.
std::set<std::string> topics_of_interest(const std::vector<TopicPartition>& read, const std::optional<Owners>& owners,
                                         const std::map<TopicPartition, Offset>& commits);

}  // namespace whylag::lookup
