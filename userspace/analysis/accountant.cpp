#include "analysis/accountant.h"

namespace whylag::analysis {
namespace {

bool is_pools_estimate(const Work& work) { return work.handler == kPool && work.earliest_end; }

}  // namespace

void Accountant::book(Tid handler, Interval time, Reason reason, std::uint64_t count) {
  for (const Interval pause : reason == reason::idle ? rebalances.pauses_within(time) : std::vector<Interval>{}) {
    const Instant begin = std::clamp(pause.begin, time.begin, pause.end);
    period.book(handler, {std::exchange(time.begin, pause.end), begin}, reason::idle);
    period.book(handler, {begin, pause.end}, reason::rebalance);
  }
  period.book(handler, time, reason, count);
  const std::string& kind = context.reasons.name(reason).kind;
  const bool is_kafkas = kind == kCommit || kind == name_of(Protocol::kafka) || kind == kProduce ||
                         (reason.cause == Cause::call && context.may_be_tls_broker(reason));
  if (kind == kCommit) gathering.on_commit(time.begin);
  if (is_kafkas && kind == name_of(Protocol::tls) && !context.has_inferred_fetches())
    gathering.on_commit_or_heartbeat(time.begin);
  if (!is_kafkas) gathering.on_time(time, reason.cause, count);
}

void Accountant::finish(Work work) {
  for (Record& record : work.records) in_flight.complete(record, false);
  finish_estimated(work);
  const bool is_listed = is_slow({work.start, work.end});
  if (is_listed) period.slow_works.add(describe(work));
  const bool is_batch = work.records.size() > 1 && (!work.looped_over || is_listed);
  precision = std::max(precision, std::optional{is_batch ? Precision::batch : Precision::record});
  for (const Record& record : work.records) in_flight.drop(record.partition, 0, record.next());
}

void Accountant::finish_estimated(const Work& work) {
  // Work that outlasts the budget by itself has made its records late, whether others were gathered for it or not.
  const bool is_late = work.handler != kPool && !gathering.is_established() &&
                       work.end - work.start > context.thresholds().largest_budget();
  if (!work.is_marked && !is_late && untimed_.size() < kMostUncalled &&
      (is_pools_estimate(work) || gathering.may_hold_records() || gathering.is_undecided(work.start, work.end))) {
    for (Record& record : untimed_.emplace_back(work).records) record.moving = move_of(record.partition, work.start);
  } else {
    for (const Record& record : work.records) time(record, work);
  }
  pass(work);
}

void Accountant::time_held_back(Instant now, bool is_last) {
  stints.settle(now, is_last);
  const Duration lingering = gathering.usual_lingering();
  std::erase_if(untimed_, [&](Work& work) {
    const Instant came =
        work.handler == kPool && !work.records.empty() ? work.records.back().arrived_by(work.start) : work.start;
    const auto flush = gathering.flush_after(came, now);
    if (!flush && gathering.is_undecided(came, now) && (!is_last || gathering.is_established())) return false;
    const bool is_gathered = flush && flush->end >= work.end - kReactionTime;
    if (is_pools_estimate(work) && stints.is_unfinished(work.records.front(), now)) return false;
    const auto seen_by = is_pools_estimate(work) ? stints.narrow(work) : std::nullopt;
    work.may_be_unfinished |= is_pools_estimate(work) && are_batches_marked;
    if (is_gathered) {
      work = written_in(*flush, {came, seen_by.value_or(flush->end)}, std::move(work));
    } else if (lingering > Duration::zero() && !is_real_work(work.handler, {work.start, work.end})) {
      work.unseen_wait = std::max(work.unseen_wait, lingering);
    }
    for (const Record& record : work.records)
      time(record, work, is_gathered ? std::optional{std::clamp(flush->begin, came, work.end)} : std::nullopt);
    return true;
  });
}

// `held` ends with the record's own calls, where those were seen, and they may have been in another write. A handler
// that is behind may leave records to its next batch.
Work Accountant::written_in(Interval flush, Interval held, Work work) const {
  const Instant came = held.begin;
  Work written{work.handler, came, std::max(std::min(flush.end, held.end), came), std::move(work.records)};
  written.unseen_wait = std::max(is_pools_estimate(work) ? Duration{} : work.unseen_wait, held.end - written.end);
  const Interval filling{came, std::clamp(flush.begin, came, written.end)};
  const Span busy = Span{filling.length()} - period.time_of(work.handler, filling).total(Cause::idle);
  written.may_be_unfinished = flush.length() >= kShortestLongPoll || busy >= kAnswerGrace;
  const Duration lingering = gathering.usual_lingering();
  if (written.may_be_unfinished || (lingering > Duration::zero() && filling.length() > lingering))
    written.earliest_end = came;
  return written;
}

void Accountant::pass(const Work& work) {
  if (work.records.empty()) return;
  const auto last_rebalance = rebalances.last_finished_before(work.start);
  for (const Record& record : work.records) {
    period.count(record);
    accounts.finish(record, work, last_rebalance);
    finished_ += record.count;
  }
  note_progress(work.handler, work.end);
  active_at = std::max(active_at, work.end);
  if (const Instant counted = work.latest_end.value_or(work.end); counted > counted_at_)
    between_counts_ = std::min(counted - std::exchange(counted_at_, counted), kBetweenCommits);
}

void Accountant::note_progress(Tid handler, Instant time) {
  Instant& progressed_at = handlers[handler].progressed_at;
  progressed_at = std::max(progressed_at, time);
}

void Accountant::time(const Record& record, const Work& work, std::optional<Instant> gathered_until) {
  const auto [created, is_event_time] = origin_of(record, work.end, context);
  period.totals.records_with_event_time += is_event_time ? record.count : 0;
  if (!created || record.count == 0) return;
  const Instant first_seen = record.arrived_by(work.start);
  period.totals.records_from_the_future += created > first_seen ? record.count : 0;
  period.totals.clock_skew = std::max(period.totals.clock_skew, *created - first_seen);
  const Reason in_client = work.records.size() > 1 && !context.is_read_from_state
                               ? reason::batching
                               : reason::of(accounts.stated_delay(record.partition, {*created, work.start}));
  const Reason if_idle = gathered_until || are_batches_marked ? reason::batching
                         : work.handler == kPool              ? reason::unknown
                                                              : in_client;
  Waits waits = waits_of(record, work.handler, std::min(*created, first_seen),
                         {work.start, gathered_until ? work.start : work.end}, if_idle);
  if (gathered_until) {
    // A handler that mostly idles would not begin the write sooner for having less else to do.
    const Interval gathered{work.start, *gathered_until};
    const bool is_apart = period.time_of(work.handler, gathered).total(Cause::idle) > gathered.length() / 2;
    waits.insert(waits.end(), {{gathered, if_idle, is_apart}, {{gathered.end, work.end}, if_idle}});
  }
  period.time(record, work, waits);
  // By Little's law, about as many as these were in a pool or a batch when whylag came.
  if (!has_missed_work_) {
    const Tally before = period.time_of(work.handler, {context.first_seen, std::max(work.start, context.first_seen)});
    has_missed_work_ = before.total(Cause::call) + before.total(Cause::cpu) >= kAnswerGrace;
  }
  const bool is_one_of_many = work.handler == kPool || gathered_until || (work.records.size() > 1 && *has_missed_work_);
  if (is_one_of_many && is_slow({*created, work.end}) && *created - context.first_seen < work.end - *created)
    period.add_untimed(record.count);
}

// Behind TLS, a client that knows of a record has fetched it, or is busy with those before it.
Instant Accountant::fetched_by(const Record& record, Instant taken) const {
  const Account* account = context.is_wire_hidden ? find_in(accounts.all(), record.partition) : nullptr;
  return std::min(taken, account != nullptr ? account->fetches.ends.present_at(record.offset).value_or(taken) : taken);
}

Interval Accountant::move_of(const TopicPartition& partition, Instant taken) const {
  const auto settled = rebalances.last_finished_before(taken);
  const Account* account = settled ? find_in(accounts.all(), partition) : nullptr;
  if (account == nullptr) return {taken, taken};
  const Interval gap = account->break_across(*settled, taken);
  return {gap.begin, std::min(gap.end, *settled + kRestartTime)};
}

Waits Accountant::waits_of(const Record& record, Tid handler, Instant created, Interval taken, Reason in_client) const {
  Waits waits;
  Instant now = created;
  const auto wait_until = [&](Instant end, Reason if_idle, bool is_apart = false) {
    end = std::min(end, taken.end);
    if (end > now) waits.push_back({{std::exchange(now, end), end}, if_idle, is_apart});
  };
  const Instant seen = record.arrived_by(taken.begin);
  const Delivery delivery =
      record.delivery.value_or(Delivery{in_client == reason::batching ? fetched_by(record, seen) : seen});
  const Delay delay = delivery.delay != Delay::unknown
                          ? delivery.delay
                          : accounts.stated_delay(record.partition, {created, taken.begin});
  // Time before the broker offered a record is never the handler's.
  wait_until(std::min(delivery.offered_after, taken.begin), reason::of(delivery.withheld_by), true);
  // A pool that has not yet been seen to fetch may have been waiting where the kernel cannot see.
  const auto first_fetch = accounts.overview().first_fetch;
  const auto settled = rebalances.last_finished_before(taken.begin);
  if (handler == kPool && first_fetch && record.delivery && !context.threads_are_tasks && !settled)
    wait_until(std::min(*first_fetch, delivery.arrived), reason::unknown);

  // While its partition was being moved, it waited for the rebalance.
  const Interval moving = record.moving ? *record.moving : move_of(record.partition, taken.begin);
  const auto wait_for_handler = [&](Instant end) {
    for (const Instant cut : {std::min(moving.begin, end), std::min(moving.end, end), end}) {
      if (now >= moving.begin && cut <= moving.end) wait_until(cut, reason::rebalance);
      wait_until(std::min(cut, delivery.arrived), reason::of(delay));
      wait_until(cut, in_client);
    }
  };
  for (const Interval pause : rebalances.pauses_within({now, taken.begin})) {
    wait_for_handler(pause.begin);
    wait_until(pause.end, reason::rebalance, true);
  }
  wait_for_handler(taken.end);
  return waits;
}

bool Accountant::is_real_work(Tid handler, Interval time) const {
  const Tally causes = period.time_of(handler, time);
  return causes.total() - causes.total(Cause::cpu_wait) - causes.total(Cause::gc) >= kNextToNothing;
}

Tally Accountant::time_of(Tid handler, Interval time) const {
  Tally causes = period.time_of(handler, time);
  causes.add(reason::unknown, std::max(time.length() - causes.total(), Span::zero()));
  return causes;
}

SlowWork Accountant::describe(Work work) const {
  if (work.looped_over) work.records.insert(work.records.begin(), work.looped_over->begin(), work.looped_over->end());
  SlowWork slow{
      .precision = count_of(work.records) == 1 ? Precision::record : Precision::batch,
      .records = count_of(work.records),
      .start = work.start,
      .time = work.end - work.start,
      .began_before_window = work.began_before_window,
      .causes = context.reasons.list(time_of(work.handler, {work.start, work.end})),
      .handler = work.handler,
      .steps = period.timeline_of(work.handler).steps({work.start, work.end}, kMostWorkSteps, context.reasons)};
  slow.task = task_of(work.handler);
  std::set<std::string_view> listed;
  for (Record& record : work.records) {
    in_flight.complete(record, true);
    auto range = std::ranges::find(slow.ranges, record.partition, &OffsetRange::partition);
    if (range == slow.ranges.end()) range = slow.ranges.insert(range, {record.partition, record.offset, record.offset});
    range->include(record.offset, record.next());
    if (!record.trace_id.empty() && listed.size() < kMostTraceIds && listed.insert(record.trace_id).second) {
      slow.trace_ids.push_back(record.trace_id);
      slow.span_ids.push_back(record.span_id);
    }
    const Instant created = origin_of(record, work.end, context).time.value_or(Instant::max());
    if (created <= work.start) slow.waited = std::max(slow.waited.value_or(Duration{}), work.start - created);
  }
  return slow;
}

Progress Accountant::progress(std::optional<Tid> handler) const {
  if (const Progress* own = handler ? find_in(handlers, *handler) : nullptr) return *own;
  Progress all{handlers.empty() ? Instant::min() : Instant::max()};
  for (const auto& [tid, each] : handlers)
    all = {std::min(all.caught_up_at, each.caught_up_at), std::max(all.progressed_at, each.progressed_at)};
  return all;
}

void Accountant::restart_rate(Instant time) {
  rate_ = rate_by_commits_ = {};
  rate_.add(time, passed());
}

void Accountant::note_counted_by_commit(Instant time) {
  if (time - rate_by_commits_.time().end > 2 * kBetweenCommits) rate_by_commits_ = {};
  rate_by_commits_.add(time, passed());
}

// Records may be counted only now and then, so the time since the last count is left out until the next is overdue.
// Between two commits, the count can be off by a whole fetch.
const Rate& Accountant::rate_at(Instant now) {
  rate_.add(now - counted_at_ <= between_counts_ ? counted_at_ : now, passed());
  const Interval commits = rate_by_commits_.time();
  return now - commits.end <= kBetweenCommits && commits.length() >= kShortestRateSpan ? rate_by_commits_ : rate_;
}

}  // namespace whylag::analysis
