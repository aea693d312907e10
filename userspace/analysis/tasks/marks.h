#pragma once

#include "analysis/recent_share.h"
#include "analysis/work.h"

namespace whylag::analysis {

// What it means when an application tells its client that a record is dealt with. Some do so before the work, some
// after it, and some only for the last record of a batch.
class Marks {
 public:
  struct Meaning {
    bool is_finished = false;
    // With those since the last mark, of which `passed_over` is an estimate.
    bool ends_batch = false;
    std::vector<Record> passed_over = {};
    bool is_next = false;
    Instant last_marked_at = {};  // in its partition
  };

  // `follows_work`: it comes as work ends, or long after the record came.
  Meaning on_marked(Instant time, ClientHandle marker, const Record& record, bool follows_work);

  [[nodiscard]] bool empty() const { return last_.empty(); }
  [[nodiscard]] bool are_of_batches() const { return batches_.weight() >= 2 && batches_.is_majority(); }
  // It passes over more offsets than a transaction's marker takes.
  [[nodiscard]] bool leaps(ClientHandle marker, const Record& record) const;
  // Most of them leap, and nothing has shown what became of the records in between.
  [[nodiscard]] bool leave_gaps() const { return gaps_.weight() >= 2 && gaps_.is_majority(); }
  // Whether a record may be finished, though no mark has said so.
  [[nodiscard]] bool may_be_finished(const TopicPartition& partition, Offset offset) const;

 private:
  struct Mark {
    Offset offset = 0;
    Instant time;
    std::optional<WallTime> timestamp;
    ClientHandle marker{};
  };

  std::map<TopicPartition, Mark> last_;
  RecentShare batches_;  // of the records, those that one task marked together, or alone after such a batch
  RecentShare gaps_;
  Instant last_batch_at_ = Instant::min();
};

}  // namespace whylag::analysis
