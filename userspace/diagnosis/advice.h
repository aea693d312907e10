#pragma once

#include "whylag/report.h"

namespace whylag::diagnosis {

struct HotPartition {
  TopicPartition partition;
  double share = 0;
};
// One that carries most of what is produced to the consumer's partitions, and far more than its part.
std::optional<HotPartition> find_hot_partition(const ConsumerReport& consumer);

// Completes a verdict that blames a cause: what more the evidence says of it, what to change, whether more consumers
// would help, and when the lag will be gone.
void advise(Verdict& verdict, const CauseTime& cause, const ConsumerReport& consumer, const Thresholds& thresholds,
            Duration window);

}  // namespace whylag::diagnosis
