// Lost events and stale evidence never turn another state into `healthy`.
#include <fmt/format.h>

#include <numeric>
#include <random>

#include "support/loop_script.h"
#include "support/recordings.h"

namespace whylag::test {
namespace {

class Chance {
 public:
  explicit Chance(unsigned seed) : random_(seed) {}

  std::int64_t below(std::int64_t count) { return static_cast<std::int64_t>(random_()) % count; }
  bool toss() { return below(2) == 0; }
  Duration between(Duration least, Duration most) { return least + 1ms * below((most - least) / 1ms + 1); }

 private:
  std::mt19937 random_;
};

// The summary of the worst verdict, if even that is `healthy`.
std::optional<std::string> claim_of_health(const Report& report) {
  if (report.consumers.empty() || report.consumers.front().verdict.state != State::healthy) return std::nullopt;
  return report.consumers.front().verdict.summary;
}

// As `top` and `serve` answer.
Report recent_report(const Recording& recording, Duration length) {
  session::History history{1h};
  session::Session session{{}, recording.start, session::Periods{kBetweenSnapshots, history}};
  play(recording, session);
  Report report = history.last(length).value_or(Report{});
  diagnosis::diagnose(report, {});
  return report;
}

// Facts come by a ring of their own. Either ring may be full while the other goes on, and no event marks a gap in the
// facts.
enum class Ring : std::uint8_t { timing, bytes, both };

Recording losing(const Recording& recording, Interval gap, Ring full) {
  Recording left{recording.start, {}, recording.end, recording.losses};
  std::set<Pid> untold;
  std::set<Tid> unmarked;
  for (Event event : recording.events) {
    if (std::holds_alternative<ProcessFound>(event.what)) untold.insert(event.pid);
    if (event.time >= gap.begin && full != Ring::bytes) {
      for (const Pid pid : std::exchange(untold, {}))
        left.events.push_back({.time = gap.begin, .pid = pid, .what = RingFull{gap.end}});
    }
    const bool is_fact = std::holds_alternative<KafkaFact>(event.what);
    const bool is_of_thread = event.tid != Tid{} && !is_fact && !std::holds_alternative<ProcessFound>(event.what) &&
                              !std::holds_alternative<LookedUp>(event.what);
    const bool is_in_gap = event.time >= gap.begin && event.time <= gap.end;
    if (is_in_gap && (is_fact ? full != Ring::timing : is_of_thread && full != Ring::bytes)) {
      if (is_of_thread) unmarked.insert(event.tid);
      left.losses.insert(event.time);
      continue;
    }
    if (is_of_thread) event.after_loss |= unmarked.erase(event.tid) > 0;
    left.events.push_back(std::move(event));
  }
  return left;
}

// Each thread stays in the wait that it was last in, and nothing else is heard.
Recording going_stale(Recording recording, Duration time) {
  std::map<Tid, Event> waits;
  for (const Event& event : recording.events) {
    const auto* wait = std::get_if<Wait>(&event.what);
    if (wait != nullptr && wait->in_progress) {
      waits.insert_or_assign(event.tid, event);
    } else if (wait != nullptr || std::holds_alternative<ThreadExited>(event.what)) {
      waits.erase(event.tid);
    }
  }
  for (const Instant end = recording.end + time; recording.end < end;) {
    recording.end += kBetweenSnapshots;
    for (const auto& [thread, wait] : waits) recording.events.push_back(in_progress(wait, recording.end));
    recording.events.push_back({.time = recording.end, .what = SnapshotEnded{recording.end}});
  }
  return recording;
}

void expect_no_health(const Recording& recording, std::optional<Duration> recent, const std::string& change) {
  EXPECT_EQ(claim_of_health(whole_report(recording)), std::nullopt) << change;
  if (!recent) return;
  EXPECT_EQ(claim_of_health(recent_report(recording, *recent)), std::nullopt)
      << change << ", in the last " << *recent / 1ms << " ms";
}

// From the first slow work to the last, or else the later half.
Interval likely_fault(const Recording& recording, const Report& report) {
  Interval fault{Instant::max(), Instant::min()};
  for (const SlowWork& work : report.consumers.at(0).slow_work)
    fault = {std::min(fault.begin, work.start), std::max(fault.end, work.start + work.time)};
  return fault.begin < fault.end ? fault : Interval{recording.end - report.length / 2, recording.end};
}

// The first gap hides the whole fault, and others fall anywhere. None takes the opening, which alone may name a
// partition.
void expect_no_health_with_less_evidence(const Recording& recording, Interval fault, Chance& chance) {
  // A fault may be over, or may show only after the last snapshot.
  std::optional<Duration> recent = chance.between(2s, 20s);
  if (claim_of_health(recent_report(recording, *recent))) recent.reset();

  const Instant start = recording.start.monotonic;
  Interval gap{fault.begin - chance.between(0s, 500ms), fault.end + chance.between(0s, 500ms)};
  Recording lossy = recording;
  std::string gaps = "with events lost";
  do {
    gap = {std::clamp(gap.begin, start + 500ms, recording.end), std::clamp(gap.end, start + 500ms, recording.end)};
    const auto full = static_cast<Ring>(chance.below(3));
    lossy = losing(lossy, gap, full);
    gaps += fmt::format(" from {} to {} ms in ring {}", (gap.begin - start) / 1ms, (gap.end - start) / 1ms,
                        static_cast<int>(full));
    gap.begin = start + chance.between(0s, recording.end - start);
    gap.end = gap.begin + chance.between(1ms, chance.toss() ? 500ms : 15s);
  } while (chance.toss());
  expect_no_health(lossy, recent, gaps);

  const Duration silence = chance.between(1s, chance.toss() ? 15s : 3min);
  expect_no_health(going_stale(recording, silence), recent, fmt::format("after {} ms of silence", silence / 1ms));
}

using Fault = void (*)(LoopScript&, Duration calm, Duration time);

const std::map<std::string, Fault> kFaults{
    {"a late handler",
     [](LoopScript& script, Duration calm, Duration time) { script.run(calm).calls_take(700ms).run(time); }},
    {"a spike that passes",
     [](LoopScript& script, Duration calm, Duration time) {
       script.run(calm).calls_take(1500ms).run(1ms).calls_take(5ms).run(time);
     }},
    {"a hung handler", [](LoopScript& script, Duration calm, Duration time) { script.run(calm).hang(time); }},
    {"a paused partition",
     [](LoopScript& script, Duration calm, Duration time) { script.run(calm).pause(1).run(time); }},
    {"fetch errors",
     [](LoopScript& script, Duration calm, Duration time) { script.run(calm).fail(1, "CORRUPT_MESSAGE").run(time); }},
    {"no answer", [](LoopScript& script, Duration calm, Duration time) { script.run(calm).get_no_answer(time); }},
    {"a stopped process", [](LoopScript& script, Duration calm, Duration time) { script.run(calm).be_stopped(time); }},
    {"a silent partition", [](LoopScript& script, Duration calm, Duration time) { script.pause(1).run(calm + time); }},
};

TEST(MissingEvidence, NeverMakesAStoryOfAFaultHealthy) {
  std::vector<unsigned> seeds(4 * kFaults.size());
  std::iota(seeds.begin(), seeds.end(), 0U);
  // A gap that outlasts the period in which it began, and a spike that only a gap in the facts hides.
  seeds.insert(seeds.end(), {41, 92});
  for (const unsigned seed : seeds) {
    Chance chance{seed};
    const auto& [name, fault] = *std::next(kFaults.begin(), seed % std::ssize(kFaults));
    const Seen seen = seed / kFaults.size() % 2 == 0 ? Seen::by_hooks : Seen::on_the_wire;
    SCOPED_TRACE(fmt::format("seed {}: {}, {}", seed, name, seen == Seen::by_hooks ? "by hooks" : "on the wire"));
    LoopScript script{seen};
    const Duration calm = chance.between(1s, 6s);
    fault(script, calm, chance.between(6s, 16s));
    const Recording recording{kStart, script.events(), kStart.monotonic + script.elapsed()};
    expect_no_health(recording, 1h, "with all its events");
    expect_no_health_with_less_evidence(recording, likely_fault(recording, whole_report(recording)), chance);
  }
}

TEST(MissingEvidence, NeverMakesACaptureOfAFaultHealthy) {
  const auto paths = quick_captures();
  ASSERT_FALSE(paths.empty());
  for (unsigned seed = 0; const auto& path : paths) {
    SCOPED_TRACE(path.filename());
    Chance chance{seed++};
    const Recording recording = read_recording(path);
    const Report report = whole_report(recording);
    if (report.consumers.empty() || claim_of_health(report)) continue;
    expect_no_health_with_less_evidence(recording, likely_fault(recording, report), chance);
  }
}

}  // namespace
}  // namespace whylag::test
