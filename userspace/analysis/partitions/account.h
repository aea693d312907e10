#pragma once

#include <deque>

#include "analysis/partitions/fetches.h"

namespace whylag::analysis {

// The client has gone back to one offset again and again.
struct Rewinds {
  void add(Instant now, Offset to, bool is_by_rebalance);
  [[nodiscard]] bool go_on(Instant now) const;

  Offset offset = 0;
  std::uint64_t count = 0;
  Interval time;
  bool are_by_rebalance = false;
  bool is_passed = false;    // by a commit, since the last
  bool are_sampled = false;  // from its memory, where most fall between two readings
};

// What is known of one consumer's progress through one partition.
struct Account {
  enum class Owner : std::uint8_t {
    this_process,
    in_doubt,  // a rebalance may have moved it, and it has not been seen since
    another,   // it is left in the client's fetch session, though the client says that it is not its own
    nobody,
  };
  struct Finished {
    Offset offset = 0;
    Instant time;
  };

  // As the client's own memory has it.
  struct InClient {
    std::optional<ClientHandle> client;
    std::optional<Offset> position;
    std::optional<Offset> end;
    Instant read_at;
    bool is_paused = false;
    Interval pause;  // the last
    std::int32_t fetch_epoch = 0;
  };

  void finish(const Record& record, const Work& work, std::optional<Instant> last_rebalance);
  void commit(Offset offset);
  [[nodiscard]] bool may_have_moved() const { return owner == Owner::in_doubt || owner == Owner::another; }
  // Where nothing else shows a seek. It comes before `in_client` has this position.
  void sample_position(Instant time, Offset position, bool do_records_wait);
  // From the last record taken before a rebalance to the first one after it, which may be the one being taken now.
  [[nodiscard]] Interval break_across(Instant rebalance_end, Instant now) const;

  Instant known_since;
  Owner owner = Owner::this_process;
  std::string member;  // to which it was assigned, if that was seen
  Fetches fetches;
  Rewinds rewinds;
  InClient in_client;
  std::int32_t partitions_of_topic = 0;  // by its client, or zero
  // The last position at which records were seen to wait, and since when they have.
  std::optional<Finished> waiting_at;

  // By a hook or by estimate.
  std::optional<Offset> finished_to;
  std::optional<Instant> last_taken;
  Duration usual_gap{};  // between records
  Instant progressed_at;
  std::optional<Tid> handler;
  Interval last_break;
  std::optional<Offset> lowest_in_hand;  // a bound, whatever the estimate

  std::optional<Offset> log_start;
  std::optional<Offset> committed;
  SocketId commit_connection{};
  std::deque<Finished> uncommitted;  // a sample, which begins with the oldest
};

}  // namespace whylag::analysis
