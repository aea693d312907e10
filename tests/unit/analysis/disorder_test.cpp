// What holds whatever the analysis is told, and whatever it is not told.
#include <rapidcheck/gtest.h>

#include <random>

#include "diagnosis/diagnosis.h"
#include "support/picking.h"
#include "support/wire_script.h"

namespace whylag::test {
namespace {

// RapidCheck is slow to draw the thousands of numbers that a story takes.
class Dice {
 public:
  int roll(int sides) { return static_cast<int>(random_() % static_cast<unsigned>(sides)); }

 private:
  std::mt19937 random_{static_cast<unsigned>(pick(1 << 30))};
};

void tell_of_the_wire(Script& script, Dice& dice) {
  const TopicPartition partition{"orders", dice.roll(2)};
  const Offset offset = dice.roll(50);
  const FetchedRecord record{offset, script.wall_time() - 1ms * dice.roll(2000)};
  switch (dice.roll(8)) {
    case 0: script.wire(Fetching{{{partition, offset}}, 500ms}); break;
    case 1: script.wire(Fetched{partition, offset + dice.roll(5), {{offset, offset, {record}}}}); break;
    case 2: script.wire(FetchAnswered{}); break;
    case 3: script.wire(Committed{{{partition, offset}}}); break;
    case 4: script.wire(RebalanceAnnounced{}); break;
    case 5: script.wire(Joining{}); break;
    case 6: script.wire(Assigned{dice.roll(3), {partition}}); break;
    default: script.wire(StillMember{});
  }
}

void tell_of_memory(Script& script, Dice& dice) {
  const TaskId task = dice.roll(2) == 0 ? task_of(kHandler) : light_task(1 + dice.roll(2));
  const Instant earlier = kStart.monotonic + script.elapsed() - 1ms * dice.roll(3000);
  const ClientState::Partition partition{.partition = {"orders", dice.roll(2)},
                                         .position = dice.roll(50),
                                         .end = dice.roll(50),
                                         .is_paused = dice.roll(4) == 0,
                                         .handler = task};
  switch (dice.roll(4)) {
    case 0: script.say(CallFound{database(), earlier}); break;
    case 1:
      script.say(ClientState{.client = kClient,
                             .group = "billing",
                             .membership = static_cast<ClientState::Membership>(dice.roll(5)),
                             .partitions = {partition},
                             .poller = task,
                             .last_poll = earlier});
      break;
    default:
      script.say(TaskSeen{task,
                          "handler",
                          static_cast<Duty>(dice.roll(3)),
                          static_cast<Awaiting>(dice.roll(6)),
                          {{"debit"}},
                          0,
                          {},
                          100ms * dice.roll(5),
                          dice.roll(20) == 0});
  }
}

void tell_anything(Script& script, Dice& dice) {
  const Duration time = 1ms * dice.roll(300);
  const Target to = dice.roll(2) == 0 ? database() : cache();
  const RecordTaken record{kClient, {"orders", dice.roll(2)}, dice.roll(50), script.wall_time() - 1ms * dice.roll(500)};
  switch (dice.roll(24)) {
    case 0: script.poll(); break;
    case 1: script.say(PollReturned{kClient}); break;
    case 2: script.say(record); break;
    case 3: script.send(to); break;
    case 4: script.receive(to); break;
    case 5: script.block(time, {.activity = Activity::read, .target = to}, 1ms * dice.roll(5)); break;
    case 6: script.block(time, {.activity = static_cast<Activity>(dice.roll(11)), .timed = dice.roll(2) == 0}); break;
    case 7: script.idle(time); break;
    case 8: script.pass(time); break;
    case 9: script.say(FileRead{"/data", 100'000}); break;
    case 10: script.pass(time).lose_events(); break;
    case 11: script.say(AssignmentSet{kClient, dice.roll(2) == 0}); break;
    case 12: script.say(QueueSampled{dice.roll(3) == 0 ? std::nullopt : std::optional{record}}); break;
    case 13: script.say(SocketReset{to.inode}); break;
    case 14:
    case 15:
    case 16:
    case 17: tell_of_memory(script, dice); break;
    default: tell_of_the_wire(script, dice);
  }
}

void check_none_is_negative(const Causes& causes) {
  for (const CauseTime& entry : causes) RC_ASSERT(entry.time > 0ns);
}

void check_sums(const ConsumerReport& report) {
  check_none_is_negative(report.handler_time);
  for (const SlowWork& work : report.slow_work) {
    check_none_is_negative(work.causes);
    RC_ASSERT(std::chrono::abs(total_of(work.causes) - work.time) < 1us);
    for (const OffsetRange& range : work.ranges) RC_ASSERT(range.first >= 0 && range.first <= range.last);
  }
  for (const PartitionLag& lag : report.partitions)
    RC_ASSERT(lag.records.value_or(0) >= 0 && lag.age.value_or(0s) >= 0s);
  for (const Rebalance& each : report.rebalances) RC_ASSERT(each.paused >= 0s && each.paused <= each.time);
  if (!report.latency) return;
  const Latency& latency = *report.latency;
  check_none_is_negative(latency.causes);
  RC_ASSERT(std::min({latency.p50.least, latency.processing, latency.queued.value_or(0s),
                      latency.unfetched.value_or(0s)}) >= 0s);
}

RC_GTEST_PROP(Disorder, CausesAddUpToTheWallTimeAndNothingIsNegative, (bool has_hooks)) {
  Dice dice;
  const auto script = has_hooks ? std::make_shared<Script>() : std::make_shared<WireScript>();
  script->poll();
  for (int events = dice.roll(300); events > 0; --events) tell_anything(*script, dice);
  auto reports = script->reports();
  diagnosis::diagnose(reports, {}, script->elapsed());
  for (const ConsumerReport& report : reports) check_sums(report);
  RC_ASSERT(std::chrono::abs(total_of(reports.at(0).handler_time) - script->elapsed()) <= 2us);
}

void check_stall_holds(const ConsumerReport& report, Instant start, const PartitionOffset& slow, bool must_be_listed) {
  const auto work = std::ranges::find_if(report.slow_work, [&](const SlowWork& each) {
    return each.start <= start + 1ms && each.start + each.time >= start + 1s;
  });
  RC_ASSERT(!must_be_listed || (work != report.slow_work.end() && !work->ranges.empty()));
  if (work == report.slow_work.end() || work->ranges.empty()) return;
  RC_ASSERT(std::ranges::any_of(work->ranges, [&](const OffsetRange& range) {
    return range.partition == slow.partition && range.first <= slow.offset && slow.offset <= range.last;
  }));
}

RC_GTEST_PROP(Disorder, OnTheWireARangeHoldsTheSlowRecordWhateverWasLost, (bool loses)) {
  Dice dice;
  WireScript script;
  script.keep_up(3);
  std::vector<std::pair<Instant, Offset>> stalls;
  for (int fetches = 0; fetches < 20; ++fetches) {
    const Offset first = script.next_offset();
    const int count = 1 + dice.roll(5);
    if (loses && dice.roll(5) == 0) {
      script.seek(first + count);
      script.pass(20ms).lose_events();
    } else {
      script.fetch(20ms, count);
    }
    for (Offset offset = first; offset < first + count; ++offset) {
      const bool is_slow = dice.roll(10) == 0;
      if (is_slow) stalls.emplace_back(kStart.monotonic + script.elapsed(), offset);
      if (!is_slow && loses && dice.roll(5) == 0) {
        script.pass(2ms).lose_events();
      } else {
        script.await(database(), is_slow ? 1100ms : 2ms);
      }
    }
  }
  const ConsumerReport report = script.keep_up(2).report();
  for (const auto& [start, offset] : stalls) check_stall_holds(report, start, {{"orders", 0}, offset}, !loses);
}

// As librdkafka does it: each answer's records go to the end of one queue, whose head the kernel sees at each wait.
RC_GTEST_PROP(Disorder, WithHooksSuspendedARangeHoldsTheSlowRecord, (bool sees_fetches)) {
  Dice dice;
  Script script;
  std::array<Offset, 2> next{10, 10};
  script.take(9, 0s, 1).poll().take(9).say(HooksSuspended{});
  std::deque<RecordTaken> queue;
  std::vector<std::pair<Instant, PartitionOffset>> stalls;
  const auto glimpse = [&] { script.say(QueueSampled{queue.front(), {kQueueFutex, kQueueFutex + 48}}); };
  for (int taken = 0; taken < 400; ++taken) {
    while (queue.size() < 20) {
      const TopicPartition partition{"orders", dice.roll(2)};
      Offset& offset = next.at(partition.partition);
      FetchedBatch batch{offset, offset + dice.roll(8), {}};
      if (sees_fetches) script.wire(Fetching{{{partition, offset}}});
      for (; offset <= batch.last_offset; ++offset) {
        batch.records.push_back({offset, script.wall_time()});
        queue.push_back({kClient, partition, offset, script.wall_time()});
      }
      if (sees_fetches) script.wire(Fetched{partition, offset, {batch}});
    }
    const PartitionOffset in_hand{queue.front().partition, queue.front().offset};
    queue.pop_front();
    script.pass(10us);
    if (dice.roll(10) == 0) glimpse();
    if (taken > 300 || dice.roll(60) != 0) continue;
    glimpse();
    stalls.emplace_back(kStart.monotonic + script.elapsed(), in_hand);
    script.call(database(), 1100ms);
  }
  const ConsumerReport report = script.report();
  for (const auto& [start, slow] : stalls) check_stall_holds(report, start, slow, sees_fetches);
}

}  // namespace
}  // namespace whylag::test
