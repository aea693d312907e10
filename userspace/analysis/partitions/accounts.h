// Question 1: is it late?
#pragma once

#include "analysis/partitions/account.h"
#include "analysis/partitions/in_flight.h"
#include "analysis/partitions/rounds.h"

namespace whylag::analysis {

// One consumer's account of each of its partitions. Every kind of evidence only tightens their bounds.
class Accounts {
 public:
  using Map = std::map<TopicPartition, Account>;

  Accounts(Context& context, InFlight& in_flight) : context_(context), in_flight_(in_flight) {}

  void on_fetching(Instant time, const KafkaFact& fact, const Fetching& fetching, Totals& totals);
  void on_fetched(Instant time, const Fetched& fetched);
  void on_failed(Instant time, const FetchFailed& failed);
  void on_answered(Instant time, SocketId connection, const FetchAnswered& answer);
  void on_connection_lost(const ConnectionLost& lost);
  void on_commit(Instant time, SocketId connection, const Committed& committed);
  // Whether a commit has just passed over a record that seemed to be finished for longer than its budget.
  [[nodiscard]] bool leaves_finished_work(Instant time, SocketId connection, bool is_only_member) const;
  void on_joining();
  // Returns whether the member has lost a partition.
  bool on_assigned(Instant time, const Assigned& assigned, bool is_only_member);
  // Behind TLS, only the hooks say that the assignment has changed.
  void on_unseen_rebalance();
  void on_looked_up(Instant time, const LookedUp& found, std::set<std::string> own_members);
  void on_state(Instant time, const ClientState& state);
  // A hook has named it.
  void name_topic_of(const Record& record);
  void finish(const Record& record, const Work& work, std::optional<Instant> last_rebalance);
  void follow_names();
  void end_period(Instant now);

  // Null if there is no room for it.
  Account* open(const TopicPartition& partition, Instant time);
  Account* find(const TopicPartition& partition) { return find_in(accounts_, context_.topics.named(partition)); }
  [[nodiscard]] const Map& all() const { return accounts_; }
  [[nodiscard]] const Rounds& rounds() const { return rounds_; }
  [[nodiscard]] Duration smallest_budget() const {
    return context_.thresholds().smallest_budget(accounts_, &Map::value_type::first);
  }

  // What holds for the partitions together.
  struct Overview {
    std::optional<Instant> first_fetch;
    std::optional<Instant> asked_at;
    std::optional<Instant> answered_at;
    // Until then, a fetch session that opened before whylag came vouches for partitions that it never names.
    Instant session_vouches_until = Instant::min();
    bool session_reads_committed = false;
    Instant throttled_until = Instant::min();
    std::optional<Instant> committed_at;
    Duration between_commits{};
    bool is_assignment_known = false;
    bool waits_for_bytes = false;
    bool has_overflowed = false;     // a partition found no room, and no whole assignment has come since
    Offset undelivered_offsets = 0;  // markers, and records that were aborted or compacted away
  };
  [[nodiscard]] const Overview& overview() const { return overview_; }
  // A fetch at that time comes no later than it would if the one that was out when whylag came had been answered.
  [[nodiscard]] bool follows_unseen_fetch(Instant time, Duration max_wait) const {
    return time - context_.first_seen <= max_wait + kBetweenFetches;
  }
  [[nodiscard]] bool may_be_handled_by(const TopicPartition& partition, Tid thread) const;
  // Behind TLS: what the client's memory shows that may have kept a record of the partition from it since then.
  [[nodiscard]] Delay stated_delay(const TopicPartition& partition, Interval wait) const;
  // The client keeps throwing away what it has fetched, and gets on all the same.
  [[nodiscard]] bool is_refetching(Instant now) const;
  // A partition of the group's that is not known to be anybody's, and whose commit has stood behind its end since then.
  [[nodiscard]] std::optional<TopicPartition> stranger_behind_since(Instant time) const;

 private:
  struct Stranger {
    Offset committed = 0;
    Instant behind_since;
    Instant listed_at;
  };

  void move_to(Instant time, const TopicPartition& key, Account& account, Offset to, Totals& totals);
  void place(Instant time, const LookedUp::Partition& found, const std::set<std::string>& own_members, bool has_group);
  void disown_leftovers(Instant time, ClientHandle client);
  void follow_books(Instant time, ClientHandle client, const ClientState::Partition& read, Account& account);
  void follow_end(Instant time, const ClientState::Partition& read, bool has_noted_answers, Account& account) const;
  void close(const TopicPartition& partition);
  void learn_names(const std::vector<TopicNamed>& topics);

  Context& context_;
  InFlight& in_flight_;
  Map accounts_;
  Overview overview_;
  Rounds rounds_{context_};
  std::deque<Instant> refetches_;  // the last few, each from another offset
  std::map<TopicPartition, Stranger> strangers_;
  Duration session_max_wait_{};
  SocketId partial_session_{};
  std::size_t names_followed_ = 0;
};

}  // namespace whylag::analysis
