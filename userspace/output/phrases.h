// Parts of a report in words, for every format that people read.
#pragma once

#include <string>

#include "whylag/report.h"

namespace whylag::output {

// "postgres 10.2.3.4:5432"
std::string subject_of(const CauseTime& entry);
// "call postgres 10.2.3.4:5432"
std::string label_of(const CauseTime& entry);
// Those of the largest three that have a twentieth of the time.
std::string main_causes(const Causes& causes);
std::string describe_background(const Causes& background);
// The records that wait in the consumer's own partitions.
std::string lag_of(const std::vector<PartitionLag>& partitions);
// "orders/3 @8811504"
std::string offsets_of(const SlowWork& work);
// Its innermost frames.
std::string describe(const Stack& stack, std::size_t most_frames);
std::string identity_of(const ConsumerReport& consumer, Duration window);
std::string coverage_of(const ConsumerReport& consumer, const ProbeHealth& probe);
std::string in_capitals(State state);

// Longest away from polling first. None where the only one adds nothing to the consumer's own time.
std::vector<TaskReport> tasks_to_show(const ConsumerReport& consumer);
std::string last_poll_of(const TaskReport& task);
// Its partitions, and the line at which it is held up.
std::string whereabouts_of(const TaskReport& task);

}  // namespace whylag::output
