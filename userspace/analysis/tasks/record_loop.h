#pragma once

#include <map>
#include <vector>

#include "analysis/work.h"

namespace whylag::analysis {

// An application's loop over the records of one poll. A loop that does next to nothing with each may only be copying
// them, so such records are not finished until a later one takes real work, or the next poll comes.
class RecordLoop {
 public:
  // Those of the poll, if its return was seen.
  explicit RecordLoop(std::vector<Record> returned);

  // False for a record that an earlier loop has finished.
  [[nodiscard]] bool is_unfinished(const Record& record) const;
  // Takes the work on one record, and returns the works that are now known to be finished.
  std::vector<Work> add(Work work, bool is_real_work);
  // The works withheld so far, taken as finished.
  std::vector<Work> release();

  // Makes the work that follows the loop hold all that is unfinished.
  void fill_remainder(Work& work);
  [[nodiscard]] std::vector<Record> unfinished() const;

 private:
  using Key = std::pair<TopicPartition, Offset>;
  static Key key_of(const Record& record) { return {record.partition, record.offset}; }

  bool is_poll_known_;
  std::map<Key, Record> unfinished_;
  std::vector<Work> withheld_;
  std::vector<Record> finished_;
};

}  // namespace whylag::analysis
