// The sentences of a verdict.
#pragma once

#include <string>

#include "whylag/report.h"

namespace whylag::diagnosis {

// "waiting on postgres 10.2.3.4:5432"
std::string doing(const CauseTime& cause);
void append(std::string& text, const std::string& sentence);
// "postgres 10.2.3.4:5432"
std::string peer_of(const CauseTime& call);
// Which partition is furthest behind, and where the lag is heading.
std::string how_late(const ConsumerReport& consumer, const Thresholds& thresholds, std::optional<Trend> trend);
// "orders/0, orders/1 and orders/4"
std::string list_of(std::vector<TopicPartition> partitions);
std::string list_of(std::vector<std::string> names);
std::string tls_remedy(const Evidence& evidence);
std::string why_no_partitions(const Evidence& evidence);
std::string describe(const ProcessExited& exit);

}  // namespace whylag::diagnosis
