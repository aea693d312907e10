// A process's consumers, with what limits the knowledge of them.
#include <algorithm>

#include "ledger/process.h"

namespace whylag::ledger {
namespace {

using namespace std::chrono_literals;

// Longer sleeps are a housekeeping thread's.
constexpr Duration kLongestWorkingSleep = 500ms;
constexpr double kBusyShareOfWindow = 0.2;

Tally busy_part(const Tally& totals, const Reasons& reasons, bool was_given_work) {
  Tally busy;
  for (const auto& [reason, amount] : totals.amounts()) {
    const Cause cause = reasons.cause_of(reason);
    const bool is_working_sleep =
        cause == Cause::sleep && (was_given_work || amount.time < kLongestWorkingSleep * amount.count);
    if (cause == Cause::call || cause == Cause::disk || cause == Cause::parse || cause == Cause::cpu ||
        is_working_sleep) {
      busy.add(reason, amount.time, amount.count);
    }
  }
  return busy;
}

// Records and times were cut at one thread's polls, which mean nothing for a task that moves between threads.
void withdraw_thread_findings(ConsumerReport& report) {
  report.attribution = Attribution::process;
  report.handler_time.clear();
  report.handlers = 0;
  report.latency.reset();
  report.slow_work.clear();
  report.totals = {};
  report.evidence.p99_by_topic.clear();
  report.evidence.late_time.clear();
  report.evidence.stall.reset();
  report.evidence.polled_by_changing_threads = true;
}

}  // namespace

// A saturated pool is never woken, so a handler that does next to nothing casts suspicion on every busy thread.
std::optional<Causes> Process::work_done_elsewhere(const Consumer& consumer, Instant now) const {
  const Reasons& reasons = surroundings_.reasons;
  Tally workers = busy_part(former_workers_, reasons, true);
  Tally others;
  for (const auto& [tid, followed] : threads_) {
    const Thread& thread = followed.thread;
    if (followed.role != Role::application || thread.is_handler()) continue;
    (thread.was_given_work() ? workers : others).add(busy_part(thread.totals(), reasons, thread.was_given_work()));
  }
  const Span window = now - surroundings_.first_seen;
  const Span given = workers.total();
  const bool dispatches = consumer.only_dispatches();
  if (dispatches) workers.add(others);
  const bool outweighs = workers.total() > std::max(consumer.own_time_on_records(), window * kBusyShareOfWindow) ||
                         (dispatches && given > consumer.own_time_on_records());
  return outweighs ? std::optional{reasons.list(workers)} : std::nullopt;
}

std::vector<TopicPartition> Process::partitions_of_no_consumer() const {
  std::vector<TopicPartition> partitions;
  for (const auto& entry : surroundings_.logs.all()) {
    const auto knows = [&](const Consumer& consumer) { return consumer.progress().knows(entry.first); };
    if (std::ranges::none_of(consumers_.all(), knows)) partitions.push_back(entry.first);
  }
  return partitions;
}

// A handler that is stuck when the probe comes hits no hook. It shows if it is the application's only thread,
// or is blocked on its output.
void Process::report_unseen_handler(ConsumerReport& report) const {
  const auto is_application = [](const auto& entry) { return entry.second.role == Role::application; };
  const bool is_alone = std::ranges::count_if(threads_, is_application) == 1;
  for (const auto& entry : threads_) {
    if (!is_application(entry)) continue;
    const Thread& thread = entry.second.thread;
    const Tally& totals = thread.totals();
    const Causes causes = surroundings_.reasons.list(totals);
    if (causes.empty()) continue;
    const CauseTime& longest = causes.front();
    if (!is_alone && longest.cause != Cause::pipe) continue;
    report.handlers = 1;
    report.handler_time = surroundings_.settings.is_periodic
                              ? surroundings_.reasons.list(thread.since(surroundings_.period_start))
                              : causes;
    const bool is_one_wait = longest.count <= 1U && longest.time >= totals.total() * 0.99;
    if (is_one_wait && (longest.cause == Cause::call || longest.cause == Cause::disk || longest.cause == Cause::pipe)) {
      report.evidence.stall = {longest.time, std::nullopt, causes};
    } else if (report.evidence.stall) {
      report.evidence.stall->causes = causes;
    }
    return;
  }
}

void Process::report_coverage(ConsumerReport& report, const Consumer& consumer, Instant now) const {
  report.transport = transport_;
  report.evidence.undecoded_apis = undecoded_apis_;
  report.evidence.throttled = throttled_;
  if (is_blind()) report.evidence.why_tls_is_unread = identity_.why_tls_is_unread;
  if (unhooked_) {
    unhooked_->complete(report, consumer);
    if (report.precision != Precision::range) return;
    report.evidence.why_unhooked =
        has_marks() ? "no record was seen to be worked on where it was polled." : identity_.why_unhooked;
    // With neither fetches nor marks, a long call may be any part of the program's.
    if (is_blind() && !report.latency && !consumer.has_had_records()) {
      report.evidence.stall.reset();
      report.evidence.backlog_age = {};
    }
    return;
  }
  if (!consumer.has_handlers() && consumer_count() == 1 && runtime() != Runtime::jvm) report_unseen_handler(report);
  if (polled_by_changing_threads_.contains(&consumer)) {
    withdraw_thread_findings(report);
  } else if (consumer.has_had_records() || report.records > 0U) {
    report.evidence.handed_off = work_done_elsewhere(consumer, now);
  }
}

std::vector<ConsumerReport> Process::report(Instant now) const {
  if (exit_) now = exited_at_;
  const auto also_fetched = consumer_count() == 1 ? partitions_of_no_consumer() : std::vector<TopicPartition>{};
  std::vector<ConsumerReport> reports;
  for (const Consumer& consumer : consumers_.all()) {
    ConsumerReport& report = reports.emplace_back(consumer.report(now, work_in_hand(consumer), also_fetched));
    report.pid = pid_;
    report.command = identity_.command;
    report.executable = identity_.executable;
    report.library = software_.empty() && identity_.uses_librdkafka ? "librdkafka" : software_;
    if (report.client_ids.empty() && !fetching_client_id_.empty()) report.client_ids = {fetching_client_id_};
    report.exit = exit_;
    report.place = identity_.place;
    report.evidence.clock_was_stepped = surroundings_.settings.clock_stepped_at >= surroundings_.period_start;
    report_coverage(report, consumer, now);
  }
  return reports;
}

}  // namespace whylag::ledger
