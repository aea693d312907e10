#include <nlohmann/json.hpp>

#include "output/formats.h"
#include "output/hosts.h"
#include "output/json_values.h"
#include "output/phrases.h"
#include "output/printable.h"
#include "whylag/units.h"

namespace whylag::output {
namespace {

// One consumer's events. Each consumer is a process of the trace, and each of its tracks a thread.
class TraceProcess {
 public:
  TraceProcess(nlohmann::json& events, int number, Instant start) : events_(events), number_(number), start_(start) {}

  void name(const std::string& name) { describe("process_name", name); }
  void begin_track(const std::string& name) {
    ++track_;
    describe("thread_name", name);
  }
  void add(const std::string& name, std::string_view category, Instant start, Duration time, nlohmann::json details) {
    // Whole microseconds, so that neighbours never seem to overlap.
    const auto begin = std::chrono::floor<std::chrono::microseconds>(start - start_).count();
    const auto end = std::chrono::floor<std::chrono::microseconds>(start + time - start_).count();
    if (end == begin) return;
    events_.push_back({{"ph", "X"},
                       {"pid", number_},
                       {"tid", thread()},
                       {"name", printable(name)},
                       {"cat", category},
                       {"ts", begin},
                       {"dur", end - begin},
                       {"args", std::move(details)}});
  }

 private:
  static constexpr int kMostTracks = 10'000;

  [[nodiscard]] int thread() const { return number_ * kMostTracks + track_; }
  void describe(std::string_view what, const std::string& name) {
    events_.push_back(
        {{"ph", "M"}, {"pid", number_}, {"tid", thread()}, {"name", what}, {"args", {{"name", printable(name)}}}});
  }

  nlohmann::json& events_;
  int number_;
  Instant start_;
  int track_ = 0;
};

// Slices on one track may not overlap, so work that does takes further tracks.
void add_slow_work(TraceProcess& process, const ConsumerReport& consumer) {
  std::multimap<Instant, const SlowWork*> left;
  for (const SlowWork& work : consumer.slow_work) left.emplace(work.start, &work);
  while (!left.empty()) {
    process.begin_track("slow work");
    for (auto next = left.begin(); next != left.end();) {
      const SlowWork& work = *left.extract(next).mapped();
      process.add(offsets_of(work), "slow_work", work.start, work.time,
                  {{"precision", name_of(work.precision)},
                   {"causes", printable(main_causes(work.causes))},
                   {"trace_ids", work.trace_ids}});
      next = left.lower_bound(work.start + work.time);
    }
  }
}

// These are sums, laid end to end from the window's start, and not events.
void add_operations(TraceProcess& process, const ConsumerReport& consumer, Instant start) {
  for (const HostTime& host : by_host(consumer)) {
    if (!host.operations.empty()) process.begin_track("in all: " + label_of(host.cause));
    for (Instant from = start; const auto& [name, totals] : host.operations) {
      process.add(name, "operation", from, totals.time, {{"count", totals.count()}, {"p99", show(totals.p99())}});
      from += totals.time;
    }
  }
}

}  // namespace

std::string to_trace(const Report& report) {
  nlohmann::json events = nlohmann::json::array();
  for (int number = 0; const ConsumerReport& consumer : report.consumers) {
    TraceProcess process{events, ++number, report.start.monotonic};
    process.name(fmt::format("{} (pid {}): {}", consumer.group.value_or("no group"),
                             static_cast<std::uint32_t>(consumer.pid), name_of(consumer.verdict.state)));
    for (const Track& track : consumer.tracks) {
      process.begin_track(
          track.handler == Tid{} ? "handler" : fmt::format("handler {}", static_cast<std::uint32_t>(track.handler)));
      for (const auto& [start, what] : track.steps)
        process.add(label_of(what), name_of(what.cause), start, what.time, nlohmann::json::object());
    }
    add_slow_work(process, consumer);
    add_operations(process, consumer, report.start.monotonic);
    if (!consumer.rebalances.empty()) process.begin_track("rebalances");
    for (const Rebalance& each : consumer.rebalances) {
      process.add(fmt::format("rebalance: {}", name_of(each.trigger)), "rebalance", each.start, each.time,
                  {{"paused", show(each.paused)}});
    }
  }
  const nlohmann::json trace{{"traceEvents", std::move(events)},
                             {"displayTimeUnit", "ms"},
                             {"otherData", {{"start", to_iso8601(report.start.to_wall(report.start.monotonic))}}}};
  return text_of(trace) + "\n";
}

}  // namespace whylag::output
