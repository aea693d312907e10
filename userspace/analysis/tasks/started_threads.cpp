#include "analysis/tasks/started_threads.h"

namespace whylag::analysis {

StartedThreads::Lifetime StartedThreads::on_started(Instant time, Instant fed_at, std::uint64_t records) {
  // A library that is first used for a record may start several threads of its own.
  const bool has_record_of_its_own = ++records_given_out_ <= records || last_started_ < fed_at;
  last_started_ = time;
  if (!has_record_of_its_own) return Lifetime::not_started_for_record;
  for_records_ = std::min(for_records_ + 1, kFewestToTell);
  const bool is_the_rule = ended_with_record_.weight() >= kFewestToTell && ended_with_record_.is_majority();
  return is_the_rule ? Lifetime::one_record : Lifetime::unknown;
}

void StartedThreads::forget_old(Instant now) {
  if (last_started_ < now - kRecentPast) for_records_ = 0;
}

}  // namespace whylag::analysis
