#include "analysis/tasks/pool.h"

#include "analysis/partitions/assessment.h"

namespace whylag::analysis {

void Pool::advance(Instant time) {
  books_.stints.note_arrivals(books_.in_flight);
  while (clock_.now() < time) {
    end_runs(clock_.now());
    std::erase_if(clock_.runs, [this](const auto& entry) { return entry.second.time.end <= clock_.now(); });
    step(clock_.next_change(time));
  }
}

void Pool::step(Instant end) {
  const Instant now = clock_.now();
  if (clock_.is_blind()) workers_.lose_track(now);
  const bool is_quiescent = clock_.is_quiescent();
  if (!is_quiescent || !quiescent_since_) is_quiescence_handled_ = false;
  quiescent_since_ = is_quiescent ? std::optional{quiescent_since_.value_or(now)} : std::nullopt;
  const Duration pause = workers_.has_calls_left()                         ? kReactionTime
                         : !workers_.empty() && context_.threads_are_tasks ? kBetweenThreads
                                                                           : kShortestIdle;
  if (quiescent_since_ && !is_quiescence_handled_ && end - *quiescent_since_ >= pause) on_quiescence(*quiescent_since_);
  follow_hold_up(end);
  workers_.spend({now, end});
  clock_.spend(end, unseen_wait());
  if (is_quiescence_handled_ && has_caught_up_ && workers_.empty() && !is_held_up())
    books_.handlers[kPool].caught_up_at = end;
}

void Pool::on_quiescence(Instant since) {
  is_quiescence_handled_ = true;
  has_unready_records_ = books_.in_flight.has_any([this](const TopicPartition& key) { return !is_ready(key); });
  if (!is_held_up()) end_hold_up(since);
  if (!is_in_turn() && marks_.empty()) stalls_.list();
  const bool is_asking = is_fetching() || !turns_.empty() || sees_only_marks() || context_.has_inferred_fetches() ||
                         (traits_.is_poller_followed && books_.accounts.overview().first_fetch);
  if (!is_asking && !has_caught_up_ && books_.in_flight.empty() && !context_.is_wire_hidden) return;
  workers_.on_quiescence(since, [this](const TopicPartition& partition) { return is_ready(partition); });
  has_caught_up_ |= is_asking && workers_.empty() && !is_held_up() && unseen_records_left_at_ < since - kAnswerGrace;
}

// Time in which the consumer has work and no operation is open becomes an operation itself, once it has lasted.
void Pool::follow_hold_up(Instant end) {
  if (workers_.has_open_operation()) return;
  const bool has_work = !books_.in_flight.empty() || is_in_turn() || workers_.is_between_operations();
  if (!has_work || (is_quiescence_handled_ && !is_held_up()) || clock_.is_blind() || clock_.stopped_since())
    return held_up_since_.reset();
  held_up_since_ = held_up_since_.value_or(clock_.now());
  if (end - *held_up_since_ < kReactionTime) return;
  const auto is_working = [](const auto& entry) { return entry.second.stake == Stake::working; };
  const auto kind = std::ranges::any_of(clock_.runs, is_working) ? Operation::Kind::computing : Operation::Kind::wait;
  workers_.begin(kPool, {kind, {*held_up_since_, end}}, 0, may_hold_unseen());
  if (is_held_up() || kind == Operation::Kind::computing)
    books_.stints.begin(kPool, kind, *held_up_since_, {}, Stints::Sight::supposed);
}

void Pool::end_hold_up(Instant time) {
  if (const auto since = std::exchange(held_up_since_, std::nullopt)) end_operation(kPool, std::max(time, *since));
}

// An event loop that does nothing until a timer runs out, and then goes on with its records, has slept.
void Pool::note_resumed() {
  const Instant now = clock_.now();
  const Instant since = std::max(std::exchange(resumed_at_, now), held_up_since_.value_or(now));
  const auto [woken, ran_out] = loops_waits_.back().first <= now ? loops_waits_.back() : loops_waits_.front();
  if (!ran_out || woken <= since || !Interval{now - kReactionTime, now}.contains(woken)) return;
  books_.period.rebook(kPool, {since, now}, reason::unknown, reason::sleep);
  if (!context_.has_light_tasks) books_.backoffs.on_sleep(kPool, {since, now});
}

void Pool::on(const ThreadSpan& span, Stake stake, bool is_task, Stints::Sight sight) {
  const Instant now = clock_.now();
  if (span.time.end <= now || clock_.is_blind()) return;
  if (stake != Stake::working) end_run(span.thread);
  if (span.what.reason == reason::sleep && stake == Stake::working)
    books_.backoffs.on_sleep(span.thread, {now, span.time.end}, sight == Stints::Sight::read);
  PoolClock::Run& run = clock_.add(span, stake);
  Worker* worker = run.is_followed ? workers_.find(span.thread) : nullptr;
  // A handler that sleeps for each record gets on with every sleep.
  if (worker != nullptr && worker->operation.kind == Operation::Kind::wait && span.what.posture == Posture::running &&
      span.what.reason == reason::cpu) {
    worker->done.push_back({Operation::Kind::wait, {std::exchange(worker->progressed_at, now), now}});
    worker->operation.kind = Operation::Kind::computing;
    worker->has_only_computed = false;
    books_.note_progress(kPool, now);
  }
  const bool is_pause = span.what.reason == reason::sleep || span.what.reason.cause == Cause::call ||
                        span.what.reason.cause == Cause::lock;
  const bool is_long_sleep = is_pause && span.time.end - now >= kBackToBack;
  if (worker != nullptr && is_long_sleep) worker->operation.kind = Operation::Kind::wait;
  if (run.is_followed || stake != Stake::working || run.time.length() < kReactionTime ||
      span.what.reason == reason::stopped)
    return;
  // A thread that runs for a moment while its own call is out is still one worker.
  const auto is_its_call = [&](const auto& entry) {
    return entry.second.thread == span.thread && workers_.find(entry.first) != nullptr;
  };
  if (context_.threads_are_tasks && !books_.is_slow(run.time) && std::ranges::any_of(clock_.calls, is_its_call)) return;

  // A long run on a thread that anything may use is the consumer's only if it began with a record.
  run.is_followed = true;
  const bool began_with_records =
      workers_.is_between_operations() || is_in_turn() || workers_.has_news() || workers_.find(kPool) != nullptr;
  if (!is_task && !began_with_records && has_caught_up_) return;
  end_hold_up(run.time.begin);
  const auto kind = is_long_sleep ? Operation::Kind::wait : Operation::Kind::computing;
  workers_.begin(span.thread, {kind, run.time}, 0, may_hold_unseen());
  books_.stints.begin(span.thread, kind, run.time.begin, {}, sight);
}

// A thread that hands a record on may go straight on to work on it, in a run that began before the record was known.
void Pool::follow_runs_since(Instant earliest) {
  for (auto& [thread, run] : clock_.runs) {
    if (!run.is_followed || run.time.begin < earliest || workers_.find(thread) != nullptr) continue;
    workers_.begin(thread, {Operation::Kind::computing, {clock_.now(), run.time.end}}, 0, may_hold_unseen());
    books_.stints.begin(thread, Operation::Kind::computing, clock_.now(), {}, Stints::Sight::seen);
  }
}

bool Pool::is_computing_since(Tid thread, Instant time) const {
  const PoolClock::Run* run = find_in(clock_.runs, thread);
  return run != nullptr && run->stake == Stake::working && run->time.begin <= time;
}

void Pool::on_light_task(const ThreadSpan& span, const std::set<TopicPartition>& partitions) {
  const bool is_new = workers_.find(span.thread) == nullptr;
  on(span, Stake::working, true, Stints::Sight::read);
  Worker* worker = workers_.find(span.thread);
  if (worker == nullptr) return;
  worker->operation.kind = Operation::Kind::wait;
  if (is_new) workers_.place(*worker, partitions);
}

void Pool::end_runs(Instant ending_by) {
  for (auto& [thread, run] : clock_.runs) {
    if (run.time.end <= ending_by) end_run(thread);
  }
}

void Pool::end_run(Tid thread) {
  PoolClock::Run* run = find_in(clock_.runs, thread);
  if (run == nullptr) return;
  if (run->is_followed) end_operation(thread, clock_.now());
  *run = {{clock_.now(), run->time.end}, run->reason, run->stake};
}

void Pool::begin_call(const Call& call, bool is_sure) {
  const Instant now = clock_.now();
  const bool may_have_record = workers_.has_news() || workers_.has_uncalled() || may_hold_unseen();
  if (!is_sure && may_have_record && call.sent >= now) open_bounded(doubtful_calls_, call.id, kMostCalls) = call;
  // One that was open before is told again with each period, for a pool that is new. A sum is told once, and late.
  const bool is_told_again = call.sent < now && now > start_ && call.count == 1;
  if (!is_sure || clock_.calls.contains(call.id) || clock_.is_blind() || is_told_again) return;
  const bool has_work = !books_.in_flight.empty() || is_in_turn() || !workers_.empty() || may_hold_unseen();
  note_resumed();
  if (call.kind == Call::Kind::commit) books_.gathering.on_commit(now);
  if (call.kind == Call::Kind::commit && has_work && call.sent >= now) clock_.calls[call.id] = call;
  const bool has_record = has_work || may_have_record || held_up_since_ || books_.rebalances.is_in_progress() ||
                          books_.gathering.may_hold_records() || sees_only_marks() ||
                          (context_.threads_are_tasks && answered_at_ >= now - kBetweenThreads);
  if (call.kind == Call::Kind::commit || !has_record || clock_.calls.size() >= kMostCalls) return;

  end_run(call.thread);
  end_hold_up(now);
  if (is_fetching()) workers_.note_fetch_during_call();
  clock_.calls[call.id] = call;
  const auto kind = call.kind == Call::Kind::request ? Operation::Kind::call : Operation::Kind::wait;
  workers_.begin(call.id, {kind, {now, now}}, call.caller, may_hold_unseen(), call.count);
  if (call.count > 1) books_.stints.lose_track();
  books_.stints.begin(call.id, kind, now, call.peer);
  turn_has_call_ = true;
  insert_bounded(calling_threads_, call.thread, 2);
  if (call.kind == Call::Kind::request) books_.book(kPool, {now, now}, call.peer, call.count);
}

void Pool::end_call(const Call& call) {
  const Instant now = clock_.now();
  if (doubtful_calls_.erase(call.id) > 0 && call.state == Call::State::answered &&
      now - call.sent > books_.accounts.smallest_budget())
    books_.period.totals.doubts.insert(Doubt::call_of_unknown_owner);
  if (const Worker* worker = workers_.find(call.id); worker != nullptr && call.kind == Call::Kind::request) {
    books_.period.add_call(call.peer, call.time_of_each(now - worker->operation.time.begin), call.count);
    context_.exchanges.count(call.id, books_.period.totals);
  }
  if (call.kind != Call::Kind::commit && call.purpose != Purpose::background &&
      (workers_.find(call.id) != nullptr || now - start_ < kBetweenFetches))
    answered_at_ = now;
  end_operation(call.id, now);
  if (clock_.calls.erase(call.id) > 0) quiescent_since_.reset();
}

void Pool::disown_call(const Call& call) {
  doubtful_calls_.erase(call.id);
  books_.stints.dismiss(call.id);
  if (Worker* worker = workers_.find(call.id)) workers_.dismiss(*worker);
  if (clock_.calls.erase(call.id) > 0) quiescent_since_.reset();
}

void Pool::end_operation(OperationId id, Instant time) {
  books_.stints.end(id, time);
  Worker* worker = workers_.find(id);
  if (worker == nullptr) return;
  stalls_.add(*worker, time, is_in_turn() || !marks_.empty());
  operation_ended_at_ = time;
  workers_.end(*worker, time);
  quiescent_since_.reset();
}

void Pool::on_hook(ClientHandle task, const Event& hook) {
  const Instant now = clock_.now();
  if (turns_.size() >= kMostHandlers && !turns_.contains(task)) turns_.erase(turns_.begin());
  const auto is_real_work = [this](Interval time) { return turn_has_call_ || books_.is_real_work(kPool, time); };
  const Turns::Listener listener{[this](Work work) { finish_turn(std::move(work)); }, is_real_work};
  polling_thread_ = hook.tid;
  polled_at_ = now;
  Turns& turns = turns_.try_emplace(task, kPool, now, listener).first->second;
  if (const auto* taken = std::get_if<RecordTaken>(&hook.what)) {
    const Record record = record_of(*taken);
    if (taken->sight != RecordTaken::Sight::reached || !is_released(record.partition, record.offset))
      books_.in_flight.add_if_unseen(now, record);
    // What came before it was taken, seen or not.
    if (!turns.holds_records()) open_bounded(released_below_, record.partition, kMostPartitions) = record.offset;
  }
  const Instant began = turns.in_hand().start;
  turns.on(now, hook);
  quiescent_since_.reset();
  if (turns.in_hand().start == began) return;
  turn_began_amid_calls_ = workers_.has_open_call();
  turn_has_call_ = false;
  if (!is_in_turn()) stalls_.list();
}

// The task that took a record has finished it if the calls made meanwhile began and ended within its turn. If they did
// not, or if it did next to nothing, other tasks may be doing the work.
void Pool::finish_turn(Work work) {
  for (const Record& record : work.records) {
    Offset& released = open_bounded(released_below_, record.partition, kMostPartitions);
    released = std::max(released, record.next());
  }
  const bool is_last_turn = work.end == clock_.now();
  const bool leaves_call_to_another =
      !turn_has_call_ && books_.stints.does_each_call() && !books_.is_slow({work.start, work.end});
  const bool is_amid_others_work = std::ranges::any_of(workers_.all(), [&](const Worker& each) {
    return each.open && each.open != OperationId{polling_thread_} && each.open != OperationId{kPool} &&
           each.operation.time.begin < work.start - kBackToBack;
  });
  const bool is_own = turns_.size() == 1 && !traits_.only_dispatches && !turn_began_amid_calls_ &&
                      !workers_.has_open_call() && !leaves_call_to_another && !is_amid_others_work;
  const bool is_real_work = is_last_turn && (turn_has_call_ || books_.is_real_work(kPool, {work.start, work.end}));
  if (is_last_turn && (is_real_work || !is_own)) own_turns_.vote(is_own);
  if (!is_real_work || !is_own || !is_exact()) return stalls_.list();

  end_hold_up(work.end);
  end_runs();
  stalls_.drop_ending_after(work.start + kNextToNothing);
  stalls_.list();
  std::map<TopicPartition, Offset> limits;
  for (const Record& record : work.records) limits.try_emplace(record.partition, record.offset);
  for (Record& earlier : books_.in_flight.take_below(limits)) {
    const Instant end = earlier.arrived_by(work.start);
    books_.finish_estimated({kPool, end, end, {std::move(earlier)}, work.start});
  }
  books_.finish(std::move(work));
  workers_.forget_operations();
}

void Pool::finish_batch(const Record& last, std::vector<Record> passed_over) {
  const Instant now = clock_.now();
  std::vector<Record> records = workers_.release_below(last.partition, last.next());
  if (context_.is_wire_hidden) {
    records = std::move(passed_over);
    records.push_back(last);
  }
  for (Record& record : records) {
    const Instant came = record.arrived_by(std::min(origin_of(record, now, context_).time.value_or(now), now));
    books_.finish_estimated({.handler = kPool,
                             .start = record.delivery ? record.delivery->arrived : came,
                             .end = now,
                             .records = {std::move(record)},
                             .is_marked = true});
  }
}

// A mark that comes as work ends, or long after the record came, finishes it. Any other says only that it was taken.
void Pool::on_marked(Tid thread, ClientHandle marker, Record record, bool do_takers_work) {
  const Instant now = clock_.now();
  const TopicPartition key = record.partition;
  polled_at_ = now;
  books_.in_flight.complete(record, false);
  const bool is_late = record.delivery ? now - record.delivery->arrived > kReactionTime : do_takers_work;
  const bool follows_work = is_late || operation_ended_at_ >= now - kBackToBack;
  // With no arrival to begin it, a batch's computing is no operation.
  const bool follows_unseen_batch =
      sees_only_marks() && marks_.leaps(marker, record) && is_computing_since(thread, now - kReactionTime);
  auto [is_finished, ends_batch, passed_over, is_next, last_marked_at] =
      marks_.on_marked(now, marker, record, follows_work || follows_unseen_batch);
  books_.are_batches_marked = marks_.are_of_batches();
  if (!is_finished && context_.is_wire_hidden) {
    books_.in_flight.add_if_unseen(now, record);
    books_.gathering.on_records(now, 1);
    quiescent_since_.reset();
    follow_runs_since(now - kReactionTime);
  }
  own_turns_.vote(is_finished && !books_.are_batches_marked);
  if (ends_batch) return finish_batch(record, std::move(passed_over));
  if (!is_finished || !(workers_.release(record) || context_.is_wire_hidden)) return;

  const auto created = origin_of(record, now, context_).time;
  const Instant came = record.arrived_by(std::min(created.value_or(now), now));
  const Instant start = std::max({record.delivery ? record.delivery->arrived : came, last_marked_at, start_});
  const Work work{
      .handler = kPool, .start = std::min(start, now), .end = now, .records = {std::move(record)}, .is_marked = true};
  if (is_next && books_.is_slow({work.start, work.end})) stalls_.list_marked(work, is_exact());
  books_.finish_estimated(work);
  books_.in_flight.drop(key, work.records.front().offset, work.records.front().next());
}

void Pool::suspend_hooks() {
  marks_ = {};
  books_.are_batches_marked = false;
  turns_.clear();
  released_below_.clear();
  own_turns_ = {};
  stalls_.list();
}

// A client that polls on the thread that fetches asks for more only when the last answer has been handed over. By then
// the application has come back from the records before that answer.
void Pool::on_fetching(Tid thread, const Fetching& fetching) {
  quiescent_since_.reset();
  note_resumed();
  if (traits_.is_poller_followed || context_.threads_are_tasks) polled_at_ = clock_.now();
  if (workers_.has_open_call()) workers_.note_fetch_during_call();
  if (!traits_.is_poller_followed || !context_.threads_are_tasks || !workers_.is_serial()) return;
  std::map<TopicPartition, Offset> limits;
  for (const auto& [partition, offset] : fetching.offsets) {
    const TopicPartition key = context_.topics.named(partition);
    Account* account = books_.accounts.find(key);
    if (account == nullptr || !account->fetches.request || offset < account->fetches.fetched_to) continue;
    account->lowest_in_hand = limits[key] = account->fetches.request->offset;
  }
  workers_.finish_below(limits, clock_.now(), true);
  if (!limits.empty()) end_run(thread);
}

void Pool::on_commit(const Committed& committed) {
  if (traits_.is_poller_followed && commits_.leaves_unseen_records(committed)) {
    has_caught_up_ = false;
    unseen_records_left_at_ = clock_.now();
  }
  if (!has_caught_up_ && !is_hooked() && commits_.count_unseen_records(clock_.now(), committed)) end_runs();
  commits_.on_commit(clock_.now(), committed, is_hooked(), traits_.is_poller_followed);
}

void Pool::on_joining(const Joining& joining) {
  if (joining.keeps_partitions || workers_.has_open_call()) return;
  end_hold_up(clock_.now());
  end_runs();
  workers_.finish_all(clock_.now());
  has_unready_records_ = false;
  has_caught_up_ = true;
}

// A call's end may be among what was lost.
void Pool::lose_events(Instant until) {
  clock_.lose_track_until(until);
  workers_.lose_track(clock_.now());
  doubtful_calls_.clear();
  held_up_since_.reset();
  for (auto& [task, turns] : turns_) turns.abandon(clock_.now());
}

bool Pool::is_ready(const TopicPartition& partition) const {
  const Account* account = books_.accounts.find(partition);
  const bool is_throttled = books_.accounts.overview().throttled_until > clock_.now() - kAnswerGrace;
  if (account == nullptr || is_throttled || context_.has_inferred_fetches() || is_hooked() ||
      traits_.is_poller_followed || sees_only_marks())
    return true;
  const Fetches& fetches = account->fetches;
  return fetches.unanswered_since || fetches.is_after_rebalance || !fetches.error.empty() ||
         (account->committed && account->committed >= fetches.fetched_to);
}

bool Pool::is_fetching() const {
  const auto& overview = books_.accounts.overview();
  return overview.asked_at > overview.answered_at || overview.throttled_until > clock_.now() ||
         std::ranges::any_of(books_.accounts.all(),
                             [](const auto& entry) { return entry.second.fetches.unanswered_since.has_value(); });
}

bool Pool::is_in_turn() const {
  return std::ranges::any_of(turns_, [](const auto& entry) { return entry.second.holds_records(); });
}

bool Pool::is_released(const TopicPartition& partition, Offset offset) const {
  if (!is_hooked()) return marks_.may_be_finished(context_.topics.named(partition), offset);
  const Offset* limit = find_in(released_below_, partition);
  return limit != nullptr && offset < *limit;
}

// The answer to the fetch that was in flight when whylag came is not seen, and its records are worked on just after.
bool Pool::may_hold_unseen() const {
  const auto first_fetch = books_.accounts.overview().first_fetch;
  return !has_caught_up_ || (books_.in_flight.next_arrival() == Arrival{} && first_fetch > clock_.now() - kAnswerGrace);
}

bool Pool::is_held_up() const {
  const bool has_never_polled = traits_.awaits_hooks && turns_.empty() && !books_.in_flight.empty();
  return is_in_turn() || has_never_polled || (has_unready_records_ && !books_.in_flight.empty());
}

// A client that is told of a rebalance stops fetching and committing, some time before it joins.
Reason Pool::unseen_wait() const {
  if (!is_held_up()) return reason::idle;
  const auto announced = books_.rebalances.announced_at();
  return announced && held_up_since_ >= announced && !is_in_turn() ? reason::rebalance : reason::unknown;
}

void Pool::end_period(Instant now, bool is_last, Holding& holding, Evidence& evidence) {
  if ((is_last && !is_exact()) || !marks_.empty() || !is_in_turn()) stalls_.list();
  std::erase_if(turns_, [now](const auto& entry) {
    return !entry.second.holds_records() && now - entry.second.in_hand().start > kMemory;
  });
  report_doubts(now, evidence);
  workers_.end_period(now, is_last, holding);
  if (!is_exact()) workers_.report_lowest_in_hand(holding);
  const auto with_queue = polled_at_ >= now - kLongestBurst ? workers_.lone_time_with_queue(now) : std::nullopt;
  if (with_queue) {
    evidence.saturated_for = *with_queue;
    holding.unfinished_from = books_.in_flight.next_arrival();
  }
  // With no record in sight, nothing tells a record's call from a long poll or a job's query.
  if (sees_no_record()) {
    books_.period.slow_works = {};
  } else {
    report_stalls(now, holding, with_queue.has_value());
  }
}

bool Pool::sees_no_record() const {
  return context_.is_wire_hidden && !is_hooked() && marks_.empty() && !context_.has_inferred_fetches();
}

void Pool::report_stalls(Instant now, Holding& holding, bool may_be_in_queue) {
  if (const auto since = clock_.stopped_since())
    holding.stalls.push_back({.time = now - *since, .causes = {{Cause::stopped, {}, {}, now - *since}}});

  for (const auto& [task, turns] : turns_) {
    Work work = turns.in_hand();
    work.end = std::max(now, work.start);
    for (const Record& record : work.records) holding.add(record, kPool, work.start);
    if (work.records.empty() || turn_began_amid_calls_ || turns_.size() > 1 || (!is_exact() && own_turns_.weight() > 0))
      continue;
    holding.records += count_of(work.records);
    if (!books_.is_slow({work.start, work.end})) continue;
    if (own_turns_.weight() == 0) own_turns_.vote(true);
    holding.in_progress.push_back(books_.describe(work));
    return holding.add_stall(holding.in_progress.back(), now - work.start, &work.records.front().partition);
  }
  for (const Worker& worker : workers_.all()) {
    if (!worker.open || !books_.is_slow({worker.operation.time.begin, now}) || worker.is_blurred(now)) continue;
    const SlowWork work = stalls_.describe(worker, now);
    // An idle consumer's process may wait as long on some other peer, but it goes on fetching.
    const bool is_call = holds<CallId>(*worker.open);
    const bool holds_record = !worker.may_hold_unseen || traits_.is_poller_followed ||
                              (traits_.awaits_hooks && turns_.empty()) || !is_fetching() || !books_.in_flight.empty();
    if (!work.ranges.empty() || is_call) holding.in_progress.push_back(work);
    const bool may_be_backlog = worker.may_hold_unseen && !work.causes.empty() &&
                                worker.operation.kind == Operation::Kind::computing &&
                                work.causes.front().cause != Cause::pipe;
    const bool is_placed = worker.partitions.size() == 1 && worker.done.empty();
    if (holds_record && !may_be_backlog && !may_be_in_queue)
      holding.add_stall(work, now - std::max(worker.progressed_at, worker.moved_at),
                        is_placed ? &*worker.partitions.begin() : nullptr);
  }
}

void Pool::report_doubts(Instant now, Evidence& evidence) const {
  const Duration budget = books_.accounts.smallest_budget();
  if (const auto since = workers_.uncalled_since();
      since && now - *since > budget && !books_.gathering.is_established())
    evidence.doubts[Doubt::hidden_wait];
  if (sees_only_marks() && marks_.leave_gaps()) evidence.doubts[Doubt::hidden_wait];
  for (const auto& [id, call] : doubtful_calls_) {
    if (now - call.sent <= budget || clock_.stopped_since()) continue;
    evidence.doubts[Doubt::call_of_unknown_owner];
    evidence.work_elsewhere = {context_.reasons.describe(call.peer, now - call.sent)};
  }
  evidence.saturated_for = workers_.saturated_for(now).value_or(Duration{});
  const bool is_busy = !workers_.empty() || !books_.in_flight.empty();
  if (is_busy && !is_exact() && now - workers_.last_free() > 2 * budget) evidence.doubts[Doubt::never_idle];
  // It has worked without a break and asked for nothing, so what it works on was fetched before whylag came.
  if (has_caught_up_ || is_fetching() || is_hooked() || context_.is_wire_hidden ||
      now - start_ < kBetweenCommits - kShortestLongPoll)
    return;
  const Tally time = books_.period.time_of(kPool, {std::max(start_, now - kRecentPast), now});
  if (time.total(Cause::idle) + time.total(Cause::unknown) < time.total() / 5) evidence.backlog_age = now - start_;
}

}  // namespace whylag::analysis
