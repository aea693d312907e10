#include "session/sanitiser.h"

#include "capture/format.h"
#include "whylag/match.h"

namespace whylag::session {
namespace {

// A partition that took a million records a second would need 35 years to get here.
constexpr Offset kHighestOffset = Offset{1} << 50U;
// Kafka and the system calls state their timeouts in 32 bits of milliseconds.
constexpr Duration kLongestTimeout = std::chrono::milliseconds{std::numeric_limits<std::int32_t>::max()};
// Enough for a clock that began in 1970 to be set.
constexpr Duration kLargestClockStep = std::chrono::years{70};
// An event that tells of a later time is stamped only as much earlier as the probe is behind.
constexpr Duration kFurthestAhead = std::chrono::hours{1};
constexpr WallTime kLatestTimestamp{std::chrono::years{200}};
// A round of summing lasts a few milliseconds.
constexpr Duration kLongestSum = std::chrono::milliseconds{10};
constexpr std::uint32_t kMostSummedCalls = 4096;
// No reader walks further.
constexpr std::size_t kMostFrames = 4096;
// The most that one system call reads.
constexpr std::uint64_t kLargestRead = std::numeric_limits<std::int32_t>::max();

template <typename Value>
void hold(Value& value, std::type_identity_t<Value> lowest, std::type_identity_t<Value> highest) {
  value = std::clamp(value, lowest, highest);
}

void hold(Instant& time, Instant earliest, Instant latest) {
  time = std::clamp(capture::to_ticks(time), earliest, latest);
}

// Kafka's "none" is -1.
void bound(Offset& offset) { hold(offset, -1, kHighestOffset); }
void bound(WallTime& timestamp) { hold(timestamp, WallTime{}, kLatestTimestamp); }

template <typename Value>
void bound(std::optional<Value>& value) {
  if (value) bound(*value);
}

void bound(std::vector<PartitionOffset>& offsets) {
  for (PartitionOffset& each : offsets) bound(each.offset);
}

void bound(Stack& stack) {
  stack.is_cut_short |= stack.frames.size() > kMostFrames;
  stack.frames.resize(std::min(stack.frames.size(), kMostFrames));
}

void bound(FetchedBatch& batch) {
  hold(batch.first_offset, 0, kHighestOffset);
  hold(batch.last_offset, batch.first_offset, kHighestOffset);
  Offset lowest = batch.first_offset;
  for (FetchedRecord& record : batch.records) {
    hold(record.offset, lowest, batch.last_offset);
    lowest = record.offset;
    record.count = static_cast<std::uint32_t>(std::clamp<Offset>(record.count, 1, batch.last_offset - lowest + 1));
    bound(record.timestamp);
  }
}

void bound(ClientState::Partition& partition) {
  for (auto* offset : {&partition.position, &partition.committed, &partition.end, &partition.high_watermark})
    bound(*offset);
  for (BatchHeader& batch : partition.batches) {
    hold(batch.first_offset, 0, kHighestOffset);
    hold(batch.last_offset, batch.first_offset, kHighestOffset);
    bound(batch.first_timestamp);
    bound(batch.last_timestamp);
  }
}

// Bounds what an event of that time holds.
struct Bounds {
  Instant time;

  void operator()(Wait& wait) const {
    hold(wait.blocked, Instant{}, time);
    hold(wait.woken, wait.blocked, time);
    hold(wait.throttled, {}, time - wait.woken);
    hold(wait.timeout, {}, kLongestTimeout);
  }
  void operator()(RecordTaken& record) const {
    bound(record.offset);
    bound(record.timestamp);
    record.count = std::max(record.count, 1U);
  }
  void operator()(RecordMarked& marked) const { (*this)(marked.record); }
  void operator()(RecordHanded& handed) const {
    if (handed.record) (*this)(*handed.record);
  }
  void operator()(QueueSampled& sample) const {
    if (sample.next) (*this)(*sample.next);
  }
  void operator()(LookedUp& found) const {
    hold(found.asked, Instant{}, time);
    for (LookedUp::Partition& each : found.partitions) {
      bound(each.committed);
      bound(each.end);
      bound(each.start);
    }
  }
  void operator()(ClientState& state) const {
    for (ClientState::Partition& each : state.partitions) bound(each);
    if (state.last_poll) hold(*state.last_poll, Instant{}, time);
    if (state.max_wait) hold(*state.max_wait, {}, kLongestTimeout);
    if (state.throttled_until) hold(*state.throttled_until, Instant{}, time + kFurthestAhead);
  }
  void operator()(CpuSample& sample) const { bound(sample.stack); }
  void operator()(CallStack& call) const { bound(call.stack); }
  void operator()(TaskSeen& task) const {
    bound(task.stack);
    hold(task.still_for, {}, time.time_since_epoch());
    hold(task.since_last_reading, {}, time.time_since_epoch());
  }
  void operator()(CallFound& call) const {
    hold(call.sent, Instant{}, time);
    hold(call.round_trip, {}, kLongestTimeout);
  }
  void operator()(ConnectionChanged& changed) const { hold(changed.began, Instant{}, time); }
  void operator()(LinkSeen& link) const {
    hold(link.round_trip, {}, kLongestTimeout);
    hold(link.held, {}, kLongestTimeout);
  }
  void operator()(CallsSummed& sum) const {
    hold(sum.count, 0, kMostSummedCalls);
    for (Duration* each : {&sum.in_calls, &sum.blocked, &sum.runnable})
      *each =
          std::chrono::floor<capture::Tick>(std::clamp(*each, {}, std::min(kLongestSum, time.time_since_epoch() / 4)));
  }
  void operator()(FileRead& read) const { hold(read.bytes, 0, kLargestRead); }
  void operator()(SnapshotEnded& snapshot) const { hold(snapshot.began, Instant{}, time); }
  void operator()(RingFull& full) const { hold(full.until, time, time + kFurthestAhead); }
  void operator()(ClockStepped& stepped) const { hold(stepped.noticed, time, time + kFurthestAhead); }

  void operator()(KafkaFact& fact) const { std::visit(*this, fact.what); }
  void operator()(Fetching& fetching) const {
    bound(fetching.offsets);
    hold(fetching.max_wait, {}, kLongestTimeout);
  }
  void operator()(Fetched& fetched) const {
    bound(fetched.end);
    bound(fetched.high_watermark);
    for (FetchedBatch& batch : fetched.batches) bound(batch);
  }
  void operator()(FetchAnswered& answer) const { hold(answer.throttle, {}, kLongestTimeout); }
  void operator()(Committed& committed) const { bound(committed.offsets); }

  void operator()(const auto& /*has_no_time_or_offset*/) const {}
};

}  // namespace

void Sanitiser::sanitise(Event& event) {
  event.time = latest_ = std::max(latest_, capture::to_ticks(event.time));
  hold(event.late_by, {},
       holds<CallsSummed, QueueSampled>(event.what) ? event.time.time_since_epoch() / 2 : Duration{});
  std::visit(Bounds{event.time}, event.what);
  if (auto* stepped = std::get_if<ClockStepped>(&event.what)) {
    hold(stepped->step, -kLargestClockStep - clock_steps_, kLargestClockStep - clock_steps_);
    clock_steps_ += stepped->step;
  }
}

}  // namespace whylag::session
