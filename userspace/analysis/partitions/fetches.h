#pragma once

#include "analysis/context.h"
#include "analysis/partitions/end_offsets.h"
#include "analysis/work.h"

namespace whylag::analysis {

// What the wire has shown of the fetching of one partition.
struct Fetches {
  struct Request {
    Instant time;
    Offset offset = 0;
    Duration max_wait{};
    bool waits_for_bytes = false;
    SocketId connection{};
    std::size_t place = 0;  // of the partition in it
  };

  void ask(const Request& next, const std::string& from);
  void on_fetched(Instant time, const Fetched& fetched);
  void on_records(Instant time, const Fetched& fetched);
  void on_answered(Instant time);

  // When the broker had a batch that has just arrived, and why it came no sooner. `on_fetched` is yet to be told of it.
  [[nodiscard]] Delivery explain(const FetchedBatch& batch, Instant arrived, Instant throttled_until,
                                 const Settings& settings) const;
  [[nodiscard]] Delay delay_over(Interval wait, bool was_there, Instant throttled_until) const;
  // A fetch is out, and not overdue.
  [[nodiscard]] bool is_awaited(Instant now) const;
  // The broker has records at the offset that was asked for, and has sent none.
  [[nodiscard]] bool is_unserved() const {
    return request && fetched_to == request->offset && ends.latest() > fetched_to;
  }
  [[nodiscard]] bool is_held_back_by_transaction() const { return high_watermark > ends.latest() && ends.latest(); }

  std::optional<Request> request;  // the last
  std::string broker;
  std::optional<Instant> unanswered_since;  // through any number of connections
  std::optional<Instant> answered_at;
  bool was_answered_late = false;
  std::optional<std::uint32_t> abandoned_bytes;  // of the answer on which the client last hung up
  std::string error;
  Interval failing;
  std::optional<Offset> first_offset;  // from which every record has been seen
  Instant first_seen;
  std::optional<Offset> fetched_to;
  bool is_after_rebalance = false;
  EndOffsets ends;
  std::optional<Offset> high_watermark;
  Instant held_back_since;
};

}  // namespace whylag::analysis
