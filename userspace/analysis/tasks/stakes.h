#pragma once

#include "analysis/tasks/links.h"

namespace whylag::analysis {

// What a thread's wait means for the consumer that it works for.
enum class Stake : std::uint8_t {
  none,
  working,
  held,      // it has a record, and waits for something that may be counted elsewhere
  possible,  // it may be held, or idle
};

// `waker` is null if nothing is known of one.
Stake stake_of(const ThreadSpan& span, const ThreadLinks& thread, const ThreadLinks* waker, const Context& context);

// Of a thread whose stack shows it to be a worker. One with a backlog is never woken, and so has no links.
bool is_wait_in_its_work(const Occupation& what);

}  // namespace whylag::analysis
