#include "session/session.h"

#include <utility>

#include "diagnosis/diagnosis.h"

namespace whylag::session {
namespace {

// The first snapshot is taken as the window opens, and ends no period.
constexpr Duration kShortestPeriod = std::chrono::milliseconds{500};

template <typename Count>
Count growth(Count before, Count after) {
  return after > before ? after - before : Count{};
}

}  // namespace

Session::Session(Question question, Clocks start, std::optional<Periods> periods)
    : question_(std::move(question)),
      periods_(std::move(periods)),
      start_{capture::to_ticks(start.monotonic), start.wall},
      analysis_(question_.thresholds, start_) {}

void Session::add(capture::Entry&& entry) {
  if (auto* event = std::get_if<Event>(&entry)) {
    add_event(std::move(*event));
  } else if (auto* health = std::get_if<ProbeHealth>(&entry)) {
    health_ = std::move(*health);
    health_.cpu = std::max(health_.cpu, Duration::zero());
  } else {
    end_ = capture::to_ticks(std::get<capture::WindowEnded>(entry).time);
  }
}

void Session::add_event(Event&& event) {
  sanitiser_.sanitise(event);
  if (std::holds_alternative<MemoryShort>(event.what) && analysis_.can_shed()) ++sheddings_;
  if (const auto* stepped = std::get_if<ClockStepped>(&event.what)) start_.wall += stepped->step;
  const auto* ended = std::get_if<SnapshotEnded>(&event.what);
  const auto snapshot = ended != nullptr ? std::optional{Interval{ended->began, event.time}} : std::nullopt;
  analysis_.add(std::move(event));
  if (snapshot && snapshot->begin - start_.monotonic >= kShortestPeriod) end_period(*snapshot);
}

void Session::end_period(Interval snapshot) {
  Report period = report_until(snapshot.end, analysis_.cut(snapshot));
  if (!periods_) return merge(std::move(period));
  periods_->on_end(period);
  periods_->history.add(std::move(period));
}

void Session::merge(Report period) {
  if (merged_) {
    extend(*merged_, period);
  } else {
    merged_ = std::move(period);
  }
}

Report Session::report_until(Instant end, std::vector<ConsumerReport> consumers) {
  const Clocks start = std::exchange(start_, {end, start_.wall + (end - start_.monotonic)});
  const ProbeHealth before = std::exchange(health_at_start_, health_);
  ProbeHealth health{growth(before.lost_events, health_.lost_events),
                     growth(before.decode_errors, health_.decode_errors), growth(before.cpu, health_.cpu),
                     health_.notes};
  if (std::exchange(sheddings_at_start_, sheddings_) != sheddings_) {
    health.notes.push_back(
        {"memory_limit",
         "Some of what was seen was dropped to stay within --max-memory. Raise it, or narrow the scope."});
  }
  // No event marks a gap in the wire's bytes, or says whose they were.
  for (ConsumerReport& each : consumers) {
    if (health.lost_events > 0) each.totals.doubts.insert(Doubt::lost_events);
  }
  if (question_.group)
    std::erase_if(consumers, [&](const ConsumerReport& each) { return each.group != question_.group; });
  return {start, end - start.monotonic, std::move(consumers), std::move(health)};
}

Report Session::close() {
  const Instant end = std::max({end_.value_or(Instant{}), latest(), start_.monotonic});
  // What follows the last snapshot of a capture that was cut off lacks the waits in progress.
  if (end_ || !merged_) merge(report_until(end, analysis_.close(end)));
  Report report = std::move(merged_).value();
  settle(report);
  if (!end_) {
    report.probe.notes.push_back(
        {"capture_cut_off", "The capture was cut off. This report ends where it does, and says nothing of later."});
  }
  diagnosis::diagnose(report, question_.thresholds);
  return report;
}

}  // namespace whylag::session
