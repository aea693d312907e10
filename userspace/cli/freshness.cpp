#include "cli/freshness.h"

#include <condition_variable>

#include "cli/terminal.h"
#include "probe/probe.h"
#include "whylag/units.h"

namespace whylag::cli {
namespace {

// To hook a large program can take a second or two.
constexpr Duration kStaleAfter = std::chrono::seconds{4};

std::string describe_age(Duration age) {
  return fmt::format("whylag is {} behind, and knows nothing of that time. Give it more CPU, or narrow its scope.",
                     show(age));
}

}  // namespace

Freshness::Freshness(Duration period)
    : period_(period), watchdog_([this](const std::stop_token& stop) { log_changes(stop); }) {}

Duration Freshness::since_collection() const { return probe::now() - collected_at_.load(); }

Duration Freshness::age() const { return std::max(since_collection(), probe::now() - period_due_at_.load()); }

bool Freshness::is_stale() const { return has_started() && age() > kStaleAfter; }

void Freshness::cast_doubt(std::vector<ConsumerReport>& consumers) const {
  if (!is_stale()) return;
  for (ConsumerReport& each : consumers) {
    each.notes.push_back({"stale", describe_age(age())});
    if (each.verdict.state != State::healthy) continue;
    each.verdict = {};
    each.verdict.state = State::unknown;
    each.verdict.summary = describe_age(age());
  }
}

void Freshness::cast_doubt(Report& report) const {
  cast_doubt(report.consumers);
  if (is_stale()) report.probe.notes.push_back({"stale", describe_age(age())});
}

void Freshness::log_changes(const std::stop_token& stop) const {
  std::mutex unshared;
  std::condition_variable_any never;
  std::unique_lock lock{unshared};
  for (bool was_stale = false;
       !never.wait_for(lock, stop, std::chrono::seconds{1}, [&] { return stop.stop_requested(); });) {
    if (is_stale() == was_stale) continue;
    was_stale = !was_stale;
    log(was_stale ? "warning" : "info",
        was_stale ? "metrics and reports are stale" : "metrics and reports are fresh again", {{"behind", show(age())}});
  }
}

}  // namespace whylag::cli
