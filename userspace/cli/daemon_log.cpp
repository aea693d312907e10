#include "cli/daemon_log.h"

#include "cli/terminal.h"
#include "diagnosis/notes.h"

namespace whylag::cli {
namespace {

constexpr Duration kBetweenWarnings = std::chrono::minutes{1};
// For the first consumers to show their topics.
constexpr Duration kBeforeBudgetsAreChecked = std::chrono::seconds{6};

}  // namespace

void DaemonLog::on_period(const Report& period) {
  log_consumers(period);
  log_unused_budgets(period);
  if (period.probe.lost_events > 0) warn("events are being lost");
  if (period.probe.decode_errors > 0) warn("Kafka's messages cannot all be decoded, and some are skipped");
  const auto failure = std::ranges::find(period.probe.notes, "lookup_failed", &Note::code);
  if (!std::exchange(do_lookups_fail_, failure != period.probe.notes.end()) && do_lookups_fail_)
    log("warning", failure->message);
}

void DaemonLog::on_collected(const session::Watch& watch) {
  if (std::exchange(sheddings_, watch.sheddings()) != watch.sheddings())
    warn(fmt::format("{} were shed to stay within --max-memory", watch.last_shed()));
  if (std::exchange(emptiness_, watch.describe_emptiness()) != watch.describe_emptiness())
    log(emptiness_.empty() ? "info" : "warning", emptiness_.empty() ? "the scope has a process again" : emptiness_);
}

void DaemonLog::log_consumers(const Report& period) {
  const auto known = std::exchange(running_, {});
  for (const ConsumerReport& each : period.consumers) {
    const std::pair key{each.pid, each.group};
    if (!each.exit) running_.insert(key);
    if (!each.exit && known.contains(key)) continue;
    log("info", each.exit ? "a consumer exited" : "found a consumer",
        {{"group", each.group.value_or("")},
         {"pid", std::to_string(static_cast<std::uint32_t>(each.pid))},
         {"namespace", each.place.name_space},
         {"pod", each.place.pod},
         {"reason", each.exit ? std::string{name_of(each.exit->reason)} : ""}});
  }
}

void DaemonLog::log_unused_budgets(const Report& period) {
  if (period.consumers.empty()) return;
  if (!check_budgets_at_) check_budgets_at_ = period.start.monotonic + kBeforeBudgetsAreChecked;
  if (period.start.monotonic + period.length < check_budgets_at_) return;
  check_budgets_at_ = Instant::max();
  if (const auto note = diagnosis::note_on_unused_budgets(period.consumers, thresholds_)) log("warning", note->message);
}

void DaemonLog::warn(const std::string& message) {
  const Instant now = probe::now();
  const auto [last, is_first] = warned_at_.try_emplace(message, now);
  if (!is_first && now - last->second < kBetweenWarnings) return;
  last->second = now;
  log("warning", message);
}

}  // namespace whylag::cli
