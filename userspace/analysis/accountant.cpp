#include "analysis/accountant.h"

#include "analysis/partitions/assessment.h"
#include "analysis/time_limits.h"

namespace whylag::analysis {

using Idling = RecordWaits::Idling;

void Accountant::book(Tid handler, const Segment& segment) {
  Segment rest = segment;
  if (segment.reason == Reason::idle) {
    for (const Interval pause : rebalances_.pauses_within({segment.begin, segment.end})) {
      const Instant begin = std::clamp(pause.begin, rest.begin, pause.end);
      period_.book(handler, {rest.begin, begin, Reason::idle});
      period_.book(handler, {begin, pause.end, Reason::rebalance});
      rest.begin = pause.end;
    }
  }
  period_.book(handler, rest);
}

void Accountant::finish(Work work) {
  for (Record& record : work.records) in_flight().complete(record, false);
  finish_estimated(work);
  if (is_slow({work.start, work.end})) period_.add_slow_work(describe(work));
  for (const Record& record : work.records) in_flight().drop_below(record.partition, record.next());
}

void Accountant::finish_estimated(const Work& work) {
  for (const Record& record : work.records) time(record, work);
  gathering_.on_finished(work);
  pass(work);
}

void Accountant::pass(const Work& work) {
  if (work.records.empty()) return;
  const auto last_rebalance = rebalances_.last_finished_before(work.start);
  for (const Record& record : work.records) {
    period_.count(record);
    accounts_.finish(record, work, last_rebalance);
    finished_ += record.count;
  }
  note_progress(work.handler, work.end);
  const Instant counted = work.latest_end.value_or(work.end);
  last_worked_ = std::max(last_worked_, work.end);
  if (counted <= counted_at_) return;
  between_counts_ = std::min(counted - std::exchange(counted_at_, counted), kBetweenCommits);
}

void Accountant::note_progress(Tid handler, Instant time) {
  Progress& progress = progress_of(handler);
  progress.progressed_at = std::max(progress.progressed_at, time);
}

void Accountant::time(const Record& record, const Work& work) {
  const Origin origin = origin_of(record, work.end, context_);
  Totals& totals = period_.totals();
  totals.records_with_event_time += origin.is_event_time ? record.count : 0;
  if (!origin.time || record.count == 0) return;
  RecordTiming timing{*origin.time, std::nullopt, work.start, work.end, record.count};
  if (record.delivery && record.delivery->arrived <= work.start) timing.arrived = record.delivery->arrived;
  if (const Instant first_seen = timing.arrived.value_or(work.start); timing.created > first_seen) {
    totals.records_from_the_future += record.count;
    totals.clock_skew = std::max(totals.clock_skew, timing.created - first_seen);
    timing.created = first_seen;
  }
  period_.time(record, work, timing,
               waits_of(record, work.handler, timing.created, {work.start, work.end}, work.records.size() > 1));
}

RecordWaits Accountant::waits_of(const Record& record, Tid handler, Instant created, Interval taken,
                                 bool is_batch) const {
  RecordWaits waits;
  Instant now = created;
  const auto wait_until = [&](Instant end, Idling idling, std::optional<Reason> reason = std::nullopt) {
    end = std::min(end, taken.end);
    if (end > now) waits.parts.push_back({{std::exchange(now, end), end}, idling, reason});
  };
  const Delivery delivery = record.delivery.value_or(Delivery{taken.begin});
  waits.delay = delivery.delay;
  // Time before the broker offered a record is never the handler's.
  if (delivery.offered_after > now) {
    const Reason withheld = context_.reasons.find(Cause::delivery, std::string{name_of(delivery.withheld_by)});
    wait_until(std::min(delivery.offered_after, taken.begin), {}, withheld);
  }
  // A pool that has not yet been seen to fetch may have been waiting where the kernel cannot see.
  const auto first_fetch = accounts_.overview().first_fetch;
  if (handler == kPool && first_fetch && record.delivery && !context_.threads_are_tasks &&
      !rebalances_.last_finished_before(taken.begin))
    wait_until(std::min(*first_fetch, delivery.arrived), Idling::unseen);

  // While its partition was being moved, it waited for the rebalance.
  Interval moving{taken.begin, taken.begin};
  const auto settled = rebalances_.last_finished_before(taken.begin);
  if (const Account* account = settled ? find_in(accounts_.all(), record.partition) : nullptr) {
    moving = account->break_across(*settled, taken.begin);
    moving.end = std::min(moving.end, *settled + kRestartTime);
  }
  const Idling in_client = handler == kPool ? Idling::unseen : is_batch ? Idling::batching : Idling::held_by_client;
  const auto wait_for_handler = [&](Instant end) {
    for (const Instant cut : {std::min(moving.begin, end), std::min(moving.end, end), end}) {
      const bool is_moving = now >= moving.begin && cut <= moving.end;
      wait_until(std::min(cut, delivery.arrived), is_moving ? Idling::moving : Idling::unfetched);
      wait_until(cut, is_moving ? Idling::moving : in_client);
    }
  };
  for (const Interval pause : rebalances_.pauses_within({now, taken.begin})) {
    wait_for_handler(pause.begin);
    wait_until(pause.end, {}, Reason::rebalance);
  }
  wait_for_handler(taken.end);
  return waits;
}

Span Accountant::own_time(Tid handler, Interval time) const {
  const Tally causes = period_.time_of(handler, time);
  return causes.total() - causes.of(Reason::contended) - causes.of(Reason::throttled) - causes.of(Reason::gc);
}

Tally Accountant::time_of(Tid handler, Interval time) const {
  Tally causes = period_.time_of(handler, time);
  causes.add(Reason::unknown, std::max(time.end - time.begin - causes.total(), Span::zero()));
  return causes;
}

SlowWork Accountant::describe(Work work) const {
  if (work.looped_over) work.records.insert(work.records.begin(), work.looped_over->begin(), work.looped_over->end());
  for (Record& record : work.records) in_flight().complete(record, true);
  SlowWork slow = describe_work(work);
  slow.causes = context_.reasons.list(time_of(work.handler, {work.start, work.end}));
  slow.steps = period_.steps_of(work.handler, {work.start, work.end});
  for (const Record& record : work.records) {
    const Instant created = origin_of(record, work.end, context_).time.value_or(Instant::max());
    if (created <= work.start) slow.waited = std::max(slow.waited.value_or(Duration{}), work.start - created);
  }
  return slow;
}

Accountant::Progress Accountant::progress(std::optional<Tid> handler) const {
  if (const Progress* own = handler ? find_in(handlers_, *handler) : nullptr) return *own;
  Progress all{handlers_.empty() ? Instant::min() : Instant::max()};
  for (const auto& [tid, each] : handlers_)
    all = {std::min(all.caught_up_at, each.caught_up_at), std::max(all.progressed_at, each.progressed_at)};
  return all;
}

// Records may be counted only now and then, as at each commit, so the time since the last count is left out until the
// next is overdue.
std::optional<double> Accountant::finished_per_second(Instant now) const {
  const Instant end = now - counted_at_ <= between_counts_ ? counted_at_ : now;
  if (end - rate_start_.time < kShortestRateSpan / 2) return std::nullopt;
  return static_cast<double>(finished_ - rate_start_.offsets) / to_seconds(end - rate_start_.time);
}

void Accountant::end_period(Instant now) {
  // Offsets that hold no record are passed without any work.
  const std::uint64_t undelivered = accounts_.overview().undelivered_offsets;
  finished_ += undelivered - std::exchange(undelivered_, undelivered);
  if (now - next_rate_start_.time >= kRecentPast) {
    const Instant counted = now - counted_at_ <= between_counts_ ? counted_at_ : now;
    rate_start_ = std::exchange(next_rate_start_, {finished_, counted});
  }
  accounts_.end_period(now);
  rebalances_.restart();
}

}  // namespace whylag::analysis
