// What a verdict says of the peer that it blames: which operation, which errors, and whether it is the network.
#pragma once

#include "whylag/report.h"

namespace whylag::diagnosis {

void explain_calls(Verdict& verdict, const CauseTime& call, const ConsumerReport& consumer);
// These two say nothing unless a peer's errors are behind the sleeps, or the retries.
void explain_backoff(Verdict& verdict, const ConsumerReport& consumer);
void explain_retries(Verdict& verdict, const ConsumerReport& consumer);

// Whether the way to a broker explains what seemed to be the broker's delay, or nobody's.
bool is_link_at_fault(const ConsumerReport& consumer, const CauseTime& delivery, const Thresholds& thresholds,
                      Duration window);
void explain_link_to_brokers(Verdict& verdict, const ConsumerReport& consumer, const Thresholds& thresholds,
                             Duration window);

}  // namespace whylag::diagnosis
