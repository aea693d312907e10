// More evidence, and more time, never make an answer worse.
#include <fmt/format.h>

#include <random>

#include "support/captures.h"
#include "support/loop_script.h"
#include "support/recordings.h"

namespace whylag::test::more_evidence {
namespace {

// The default sees a JVM's wire. The agent adds hooks, and --brokers look-ups.
Recording story_of(unsigned seed, bool has_hooks, bool has_look_ups) {
  std::mt19937 random{seed};
  Script script{ProcessFound{"java", "/bin/java", false, has_hooks ? Obstacle{} : "no hooks.", Runtime::jvm}};
  const TopicPartition orders{"orders", 0};
  const Duration fault = seed % 3 == 0 ? 0ms : 700ms + 1ms * static_cast<int>(random() % 1500);
  for (Offset offset = 100; offset < 160; ++offset) {
    if (has_hooks) script.poll();
    script.wire(StillMember{"member"}).wire(Fetching{{{orders, offset}}, 500ms});
    script.block(50ms + 1ms * static_cast<int>(random() % 100), {.activity = Activity::multiplex});
    script.wire(Fetched{orders, offset + 1, {{offset, offset, {{offset, script.wall_time()}}}}, offset + 1});
    script.wire(FetchAnswered{}).pass(10us);
    if (has_hooks) script.take(offset);
    script.call(database(), 5ms);
    if (offset % 20 == 10 && seed % 3 == 1) script.call(cache(), fault);
    if (offset % 20 == 10 && seed % 3 == 2) script.block(fault, {.activity = Activity::sleep});
    script.wire(Committed{{{orders, offset + 1}}});
    if (has_look_ups && offset % 20 == 0)
      script.say(
          LookedUp{"billing", kStart.monotonic + script.elapsed(), {{orders, offset + 1, offset + 1, "member"}}});
  }
  if (has_hooks) script.poll();
  script.wire(Fetching{{{orders, 160}}, 500ms}).block(50ms, {.activity = Activity::multiplex});
  return {kStart, script.events(), kStart.monotonic + script.elapsed()};
}

auto answer_in(const Report& report) {
  const Verdict& verdict = report.consumers.at(0).verdict;
  return std::tuple{verdict.state, verdict.cause, verdict.target};
}

TEST(MoreEvidence, HooksAndLookUpsLeaveARightAnswerRight) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    const auto by_default = answer_in(whole_report(story_of(seed, false, false)));
    EXPECT_EQ(std::get<State>(by_default), seed % 3 == 0 ? State::healthy : State::slow) << seed;
    for (const auto& [has_hooks, has_look_ups] : {std::pair{true, false}, {false, true}, {true, true}})
      EXPECT_EQ(answer_in(whole_report(story_of(seed, has_hooks, has_look_ups))), by_default) << seed;
  }
}

// With --tls the wire of a hooked client is read, which is otherwise hidden.
TEST(MoreEvidence, NoCaptureHasAnAnswerThatItsWireOrItsLookUpsTakeAway) {
  const auto is_known = [](const Report& report) {
    return !report.consumers.empty() && report.consumers.front().verdict.state != State::unknown &&
           report.consumers.front().verdict.state != State::healthy;
  };
  for (const auto& path : quick_captures()) {
    Recording recording = read_recording(path);
    if (is_known(whole_report(recording))) continue;
    std::erase_if(recording.events, [](const Event& each) { return std::holds_alternative<LookedUp>(each.what); });
    EXPECT_FALSE(is_known(whole_report(recording))) << path.filename() << " without look-ups";
    std::erase_if(recording.events, [](const Event& each) { return std::holds_alternative<KafkaFact>(each.what); });
    const Report report = whole_report(recording);
    EXPECT_FALSE(is_known(report) && report.consumers.front().verdict.cause == Cause::call) << path.filename();
  }
}

void expect_no_contradiction(const ConsumerReport& consumer) {
  const Latency latency = consumer.latency.value_or(Latency{.max = Duration::max()});
  EXPECT_TRUE(std::ranges::is_sorted(std::array{latency.p50.value, latency.p95.value, latency.p99.value, latency.max}));
  for (const auto& [value, least, most] : {latency.p50, latency.p95, latency.p99})
    EXPECT_TRUE(least <= value && value <= most.value_or(value));
  for (const SlowWork& work : consumer.slow_work) EXPECT_TRUE(work.in_progress || work.time <= latency.max);
  if (consumer.verdict.state != State::healthy) return;
  EXPECT_LE(latency.p99.most.value_or(consumer.latency ? Duration::max() : Duration{}), Thresholds{}.budget);
  for (const PartitionLag& lag : consumer.partitions)
    EXPECT_FALSE(is_held_up(lag.state) || lag.age > Thresholds{}.budget);
}

TEST(Reports, NeverContradictThemselvesWhereverTheWindowEnds) {
  for (unsigned seed = 0; const auto& path : quick_captures()) {
    SCOPED_TRACE(path.filename());
    Recording recording = read_recording(path);
    std::mt19937 random{seed++};
    const auto ends_period = [](const Event& each) { return std::holds_alternative<SnapshotEnded>(each.what); };
    const auto from = recording.events.begin() + static_cast<std::ptrdiff_t>(random() % recording.events.size());
    if (const auto last = std::find_if(from, recording.events.end(), ends_period); last != recording.events.end()) {
      recording.end = last->time;
      recording.events.erase(last, recording.events.end());
    }
    for (const ConsumerReport& consumer : whole_report(recording).consumers) expect_no_contradiction(consumer);
  }
}

// A pool that keeps up, while a thread pings the pool's peer and others come and go. Each minute is one period.
class TwoDays {
 public:
  TwoDays() { script_.poll(); }

  Duration play_fault() {
    for (int i = 0; i < 40; ++i) hand_over(i % 10 == 5 ? 1500ms : 10ms);
    return end_period(100ms);
  }
  void play_calm_minute(int number) {
    hand_over(10ms);
    script_.as(Tid{3}).blocked_for(1s, {.activity = Activity::sleep}).call(peer(database().name, 2), 1ms);
    script_.call(peer(fmt::format("10.1.{}.{}:80", number / 250, number % 250), 100 + number), 1ms).as(kHandler);
    end_period(1min);
  }
  [[nodiscard]] std::vector<Event> events() const { return script_.events(); }

 private:
  void hand_over(Duration call) {
    script_.idle(50ms).take(offset_++).pass(10us).poll();
    script_.as(kHelper).blocked_for(script_.elapsed() - worked_until_, woken_by(kHandler)).call(database(), call);
    worked_until_ = script_.elapsed();
    script_.as(kHandler).blocked_for(call, Script::on_queue());
  }
  Duration end_period(Duration idle) {
    const Wait waiting{.activity = Activity::futex, .futex = kLock, .in_progress = true, .is_interim = true};
    script_.idle(idle).as(kHelper).blocked_for(script_.elapsed() - worked_until_, waiting).as(kHandler);
    script_.say(SnapshotEnded{kStart.monotonic + script_.elapsed()});
    return script_.elapsed();
  }

  Script script_{Window::periodic};
  Offset offset_ = 0;
  Duration worked_until_{};
};

TEST(LongRuns, AFaultAfterTwoDaysUnderServeGetsTheVerdictThatItGotAtTheStart) {
  TwoDays days;
  days.play_fault();
  for (int minute = 0; minute < 2 * 24 * 60; ++minute) days.play_calm_minute(minute);
  EXPECT_GT(days.play_fault(), 48h);
  CaptureInMemory capture;
  for (const Event& event : days.events()) capture.writer().add(event);
  capture.writer().flush();

  std::vector<Verdict> verdicts;
  session::History history{1h};
  const auto keep_verdict = [&](const Report& period) {
    Report diagnosed = period;
    diagnosis::diagnose(diagnosed, {});
    verdicts.push_back(diagnosed.consumers.at(0).verdict);
  };
  session::Session session{{}, kStart, session::Periods{kBetweenSnapshots, history, keep_verdict}};
  auto entries = read_capture(capture.bytes());
  for (capture::Entry& entry : entries.value()) session.add(std::move(entry));
  for (const Verdict& verdict : {verdicts.front(), verdicts.back()})
    EXPECT_EQ(std::tuple(verdict.state, verdict.cause, verdict.target),
              std::tuple(State::slow, Cause::call, database().name));
}

}  // namespace
}  // namespace whylag::test::more_evidence
