// Fetches name a topic by its ID and most commits by its name, while Metadata, which gives both, may be minutes away.
// A name is given to an ID only if their offsets fit each other and nothing else.
#pragma once

#include "analysis/partitions/accounts.h"

namespace whylag::analysis {

// From the accounts that only commits and assignments have opened.
std::vector<TopicNamed> infer_topic_names(const Accounts::Map& accounts, const TopicNames& known);
// A record that a hook names is the one that was fetched with the same partition, offset and timestamp.
std::vector<TopicNamed> infer_topic_names(const Record& taken, const Accounts::Map& all, const InFlight& in_flight);
std::vector<TopicNamed> infer_topic_names(const LookedUp& found, const Accounts::Map& all, const TopicNames& known);

}  // namespace whylag::analysis
