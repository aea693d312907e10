#include "analysis/tasks/thread_handler.h"

namespace whylag::analysis {
namespace {

// A fetch, behind TLS, looks like any other call.
bool awaits_tls_broker(const Occupation& what, const Context& context) {
  return what.posture == Posture::multiplexing && context.may_be_tls_broker(what.reason);
}

}  // namespace

using Phase = Turns::Phase;

bool ThreadHandler::is_idle_in(const ThreadSpan& span) const {
  const Occupation& what = span.what;
  if (!what.is_parked() || what.posture == Posture::awaiting_records) return what.is_parked();
  if (is_sampled_) return false;
  if (turns_.phase() == Phase::polling) return true;
  const bool is_in_unseen_poll = turns_.phase() == Phase::unseen && awaits_tls_broker(what, books_.context);
  if (turns_.holds_records() || (what.reason.cause == Cause::call && !is_in_unseen_poll)) return false;
  // Between polls with nothing in hand it waits to be told of records. A Java client's poll waits in a multiplexer.
  const bool is_locked_out = what.reason.cause == Cause::lock && (what.is_stated || books_.gathering.is_established());
  if (turns_.phase() == Phase::returned) return what.reason != reason::sleep && !is_locked_out;
  return what.posture == Posture::multiplexing && books_.context.threads_are_tasks;
}

void ThreadHandler::on(const ThreadSpan& span) {
  // The first snapshot comes a moment after the window opens, and finds a silent thread as it was then.
  const Instant opened = books_.context.settings.start.monotonic;
  const Instant booked = books_.period.booked_until(thread_);
  const bool is_first =
      booked < opened && span.time.begin - opened < kShortestLongPoll && books_.context.first_seen == opened;
  const Interval time{is_first ? opened : std::max(span.time.begin, booked), span.time.end};
  if (span.is_provisional || time.end < time.begin) return;
  const bool is_idle = is_idle_in(span);
  const Reason reason = is_idle ? reason::idle : span.what.reason;
  Interval rest = time;
  // Whatever else it waits for, a thread cannot go on while its runtime has stopped the application.
  const bool may_be_paused = reason != reason::cpu && reason != reason::lost_events;
  for (const Interval pause : books_.context.pauses.within(may_be_paused ? time : Interval{})) {
    books_.book(thread_, {std::exchange(rest.begin, pause.end), pause.begin}, reason);
    books_.book(thread_, pause, reason::gc);
  }
  books_.book(thread_, rest, reason, is_idle ? 0 : span.count);

  note_sleep(span);
  if (reason == reason::sleep) books_.backoffs.on_sleep(thread_, time);
  if (span.what.posture == Posture::awaiting_records || (is_idle && time.length() >= kReactionTime))
    woke_in_poll_ = time.end;
  if (reason == reason::lost_events) abandon(time.end);
  if (reason.cause == Cause::call && span.what.is_parked() && span.count > 0) {
    books_.period.add_call(reason, time.length());
    books_.context.exchanges.count_awaited(reason, time, books_.period.totals);
    has_committed_ = books_.context.reasons.name(reason).kind == kCommit;
  }
  // A callback may commit, and waits for that in a futex too.
  if (is_idle && (span.what.reason.cause != Cause::call || awaits_tls_broker(span.what, books_.context))) on_idle(time);
}

void ThreadHandler::on_idle(Interval time) {
  alive_at_ = time.end;
  if (follower_) is_sampled_ ? follower_->on_idle(time) : follower_->on_idle_with_hooks(time);
  // A poll that no hook saw begin.
  if (!is_sampled_ && turns_.phase() == Phase::unseen) {
    turns_.end(time.begin, Phase::unseen);
    turns_.end(time.end, Phase::unseen);
    // Had it come back from that poll since the hooks were set, they would have shown the next.
    const Context& context = books_.context;
    const Instant hooked = std::max(context.hooked_at, unseen_until_.value_or(context.hooked_at));
    unseen_until_ = context.would_see_polls ? std::min(time.begin, hooked) : time.begin;
  }
  // A shorter wait may be for one of the client's locks.
  if (time.length() < kNextToNothing) return;
  books_.handlers[thread_].caught_up_at = time.end;
  const auto until = std::exchange(unseen_until_, std::nullopt);
  if (!until) return;
  const auto is_missed = [&](const TopicPartition& key, const InFlight::Entry& entry) {
    return entry.arrived <= until && books_.accounts.may_be_handled_by(key, thread_);
  };
  for (Record& missed : books_.in_flight.take_while(is_missed)) {
    // The wire is read for a moment before the window opens.
    const bool is_in_window = missed.arrived_by(time.end) > books_.context.first_seen;
    const Work work{thread_, time.begin, time.begin, {std::move(missed)}};
    is_in_window ? books_.pass(work) : books_.accounts.finish(work.records.front(), work, std::nullopt);
  }
}

void ThreadHandler::on(Instant time, const Call& call) {
  if (call.kind == Call::Kind::unasked || turns_.phase() == Phase::polling) return;
  if (call.is_open()) {
    has_committed_ = call.kind == Call::Kind::commit;
    if (has_committed_) books_.gathering.on_commit(time);
  } else if (call.state == Call::State::answered ||
             books_.time_of(thread_, {call.sent, time}).total(Cause::call) > 0s) {
    books_.period.add_call(call.peer, call.time_of_each(time - call.sent), call.count);
    books_.context.exchanges.count(call.id, books_.period.totals);
  }
}

void ThreadHandler::on_hook(const Event& hook) {
  alive_at_ = hook.time;
  if (std::exchange(is_sampled_, false)) follower_->end_stall(books_.period.booked_until(thread_));
  const auto* taken = std::get_if<RecordTaken>(&hook.what);
  if (taken != nullptr && follower_ && !turns_.holds_records()) follower_->on_taken(hook.time, record_of(*taken));
  // What came since it was last in a poll, with the hooks set, is still in the client, where a batch may be filling.
  if (turns_.phase() == Phase::unseen && taken == nullptr)
    unseen_until_ = std::max({unseen_until_.value_or(woke_in_poll_), woke_in_poll_, books_.context.hooked_at});
  const bool ends_turn = holds<PollEntered>(hook.what) && turns_.phase() != Phase::polling;
  turns_.on(hook.time, hook);
  if (!ends_turn) return;
  last_turn_ended_asleep_ = std::exchange(sleeps_, {}).trailing.has_value();
  has_committed_ = false;
}

void ThreadHandler::suspend_hooks(Instant time) {
  if (is_sampled_) return;
  abandon(time);
  unseen_until_.reset();
  books_.gathering.forget_round();
  if (follower_) follower_->list_stalls(time, true);
  follower_.emplace(books_, thread_, time, most_in_hand_);
  is_sampled_ = true;
}

// The news of the suspension may have been lost.
void ThreadHandler::on_queue_sample(const Event& at, Instant last_looked) {
  suspend_hooks(at.time);
  const auto& next = std::get<QueueSampled>(at.what).next;
  follower_->on_sample(at.time, last_looked, next ? std::optional{record_of(*next)} : std::nullopt);
  alive_at_ = at.time;
  books_.precision = Precision::range;
}

void ThreadHandler::abandon(Instant time) {
  if (is_sampled_) return follower_->end_stall(Instant::min());
  const Work left = turns_.abandon(time);
  books_.pass(left);
  for (const Record& record : left.records) books_.in_flight.drop(record.partition, 0, record.next());
  unseen_until_ = alive_at_ = time;
}

void ThreadHandler::stop(Instant time, bool is_end_seen) {
  if (is_end_seen) turns_.end(time, Phase::returned);
  if (is_end_seen && is_sampled_) follower_->end_stall(time);
  if (follower_) follower_->list_stalls(time, true);
  abandon(time);
  books_.handlers.erase(thread_);
}

void ThreadHandler::note_sleep(const ThreadSpan& span) {
  std::optional<Interval>& trailing = sleeps_.trailing;
  if (span.what.reason == reason::sleep && turns_.phase() != Phase::polling) {
    if (!trailing || trailing->end != span.time.begin) sleeps_ = {sleeps_.count + 1, span.time, has_committed_};
    trailing->end = span.time.end;
  } else if (trailing && (span.what.posture != Posture::running ||
                          (span.what.reason == reason::cpu && span.time.length() > kNextToNothing))) {
    trailing.reset();
  }
}

// A loop that sleeps between its batches has finished them first. The signs are a commit before the sleep, or that it
// is the batch's only sleep and the turn before ended with one too.
std::optional<Instant> ThreadHandler::start_of_pause(const Work& work) const {
  const auto& sleep = sleeps_.trailing;
  if (!sleep || sleep->begin < work.start || !books_.is_slow(*sleep)) return std::nullopt;
  const bool is_habit = last_turn_ended_asleep_ && sleeps_.count == 1 && (work.records.size() > 1 || work.looped_over);
  return sleeps_.follows_commit || is_habit ? std::optional{sleep->begin} : std::nullopt;
}

// The client's memory shows which turn took a record only roughly, and few of the timestamps. One with none may have
// come at any time during the turn before. So may one from the future, which is timed by its turn, whichever that was.
void ThreadHandler::blur(Work& work) {
  const Duration last_turn = std::exchange(last_turn_, work.end - work.start);
  const WallTime taken = books_.context.settings.start.to_wall(work.start);
  const auto is_dated = [&](const Record& each) { return each.count == 1 && each.timestamp < taken; };
  const bool are_dated = std::ranges::all_of(work.records, is_dated);
  if (are_dated && work.records.size() == 1 && books_.is_real_work(thread_, {work.start, work.end})) return;
  work.earliest_end = work.start - kAnswerGrace;
  const WallTime far_ahead =
      books_.context.settings.start.to_wall(work.end + kAnswerGrace + books_.context.thresholds().budget);
  const bool are_from_future =
      std::ranges::all_of(work.records, [&](const Record& each) { return each.timestamp > far_ahead; });
  work.unseen_wait = (are_from_future ? Duration{} : kAnswerGrace) + (are_dated ? Duration{} : last_turn);
}

void ThreadHandler::finish(Work work) {
  if (const auto pause = start_of_pause(work)) work.latest_end = std::exchange(work.end, *pause);
  if (books_.context.is_read_from_state) blur(work);
  most_in_hand_ = std::max<std::uint64_t>(most_in_hand_, work.records.size());
  books_.finish(std::move(work));
}

void ThreadHandler::end_period(Instant now, bool is_last, Holding& holding) {
  if ((is_last || sleeps_.follows_commit) && turns_.holds_records() && start_of_pause(turns_.in_hand()))
    turns_.end(now, Phase::returned);
  if (follower_) follower_->list_stalls(now, is_last);
  if (follower_ && follower_->is_spent() && now - alive_at_ < kAnswerGrace && books_.precision < Precision::range)
    follower_.reset();
  books_.period.totals.unsettled +=
      now - std::clamp(books_.period.booked_until(thread_), std::min(alive_at_, now), now);

  Work work = turns_.in_hand();
  work.end = std::max(now, work.start);
  for (const Record& record : work.records) holding.add(record, thread_, work.start);
  holding.records += count_of(work.records);
  std::optional<SlowWork> slow = is_sampled_ ? follower_->stall_in_progress(now) : std::nullopt;
  if (is_sampled_ && follower_->head()) holding.add(*follower_->head(), thread_, now);
  if (!work.records.empty() && books_.is_slow({work.start, work.end})) slow = books_.describe(work);
  if (slow) holding.in_progress.push_back(*slow);
  if (slow) books_.precision = std::max(books_.precision, std::optional{slow->precision});

  if (!books_.is_slow({alive_at_, now})) return;
  SlowWork stalled{.ranges = slow ? slow->ranges : std::vector<OffsetRange>{},
                   .causes = books_.context.reasons.list(books_.time_of(thread_, {alive_at_, now})),
                   .task = task_of(thread_)};
  holding.add_stall(stalled, now - alive_at_, stalled.ranges.empty() ? nullptr : &stalled.ranges.front().partition);
}

}  // namespace whylag::analysis
