#pragma once

#include "analysis/context.h"
#include "analysis/partitions/end_offsets.h"

namespace whylag::analysis {

// The records that a client has handed over, by how its positions move from one reading of its memory to the next.
class Positions {
 public:
  struct Taken {
    // A timestamp that was not read is the latest that the record can have, so lateness is never invented.
    std::vector<RecordTaken> records;
    std::vector<KafkaFact> batches;  // those of several records, as the wire would have shown them
    bool has_timestamp = false;
    // Some had no timestamp of their own, and the client is known to have been kept from them.
    bool may_have_waited_unseen = false;
  };

  Taken follow(Instant time, const ClientState& state, const Context& context);

 private:
  struct Partition {
    std::optional<Offset> position;
    EndOffsets ends;
    bool is_newly_assigned = false;  // and no record has been taken from it since
  };

  // Returns whether all had their own timestamps.
  static bool take(const ClientState& state, const ClientState::Partition& read, const Partition& known,
                   const Clocks& clocks, Taken& taken);

  std::map<TopicPartition, Partition> partitions_;
  bool has_read_ = false;
};

}  // namespace whylag::analysis
