#pragma once

#include "analysis/tasks/workers.h"

namespace whylag::analysis {

// What a pool's commits say of the records that it has finished.
class PoolCommits {
 public:
  PoolCommits(Accountant& books, Workers& workers) : books_(books), workers_(workers) {}

  // Records that were fetched before whylag came show only in the commits. True if this one passed any.
  bool count_unseen_records(Instant now, const Committed& committed);
  // The accounts have yet to hear of it.
  void on_commit(Instant now, const Committed& committed, bool is_hooked, bool is_poller_followed);

  // It moves on, and is still short of the first fetch that was seen. Some applications commit one offset short.
  [[nodiscard]] bool leaves_unseen_records(const Committed& committed) const;
  // Most pass a record whose call is outstanding.
  [[nodiscard]] bool are_early() const { return early_.weight() > 2 && early_.is_majority(); }

 private:
  [[nodiscard]] bool passes_open_call(const std::map<TopicPartition, Offset>& limits) const;

  Accountant& books_;
  Workers& workers_;
  std::map<TopicPartition, Offset> unseen_counted_to_;
  RecentShare early_;
};

}  // namespace whylag::analysis
