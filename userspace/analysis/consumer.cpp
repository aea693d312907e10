#include "analysis/consumer.h"

#include <fmt/format.h>

#include "analysis/partition_reports.h"

namespace whylag::analysis {
namespace {

// A thread that only hands its records on still commits them and asks brokers about them.
bool has_call_for_work(const Tally& time, const Context& context) {
  return std::ranges::any_of(time.amounts(), [&](const Tally::Amount& each) {
    if (each.reason.cause != Cause::call || each.time <= Span{}) return false;
    const Reasons::Name& peer = context.reasons.name(each.reason);
    return peer.kind != kCommit && peer.kind != name_of(Protocol::kafka) && !context.may_be_tls_broker(each.reason);
  });
}

}  // namespace

void Consumer::add_client_id(const std::string& client_id) {
  if (!client_id.empty() && client_ids_.size() < kMostClientIds) client_ids_.insert(client_id);
}

void Consumer::expect_poller(Tid thread) {
  if (polling_threads_.size() < kMostHandlers && !context_.has_goroutines) polling_threads_.insert(thread);
}

void Consumer::begin_period(std::span<const JournalEntry> entries, Interval period, Roles roles) {
  roles_ = std::move(roles);
  hand_off_.add(entries, period.length(), std::exchange(roles_.threads, {}), pool_ && pool_->owes_calls(), context_);
  roles_.pool.only_dispatches = hand_off_.hands_off() && hand_off_.only_dispatches();
  if (polling_threads_.empty() || roles_.has_moving_tasks || hand_off_.hands_off()) {
    for (auto& [thread, each] : handlers_) each.stop(period.begin, false);
    handlers_.clear();
    if (!pool_) books.gathering.forget_round();
    return (pool_ ? *pool_ : pool_.emplace(books, period.begin)).set_traits(roles_.pool);
  }
  pool_.reset();
  books.handlers.erase(kPool);
  for (const Tid thread : polling_threads_) handlers_.try_emplace(thread, books, thread, period.begin);
}

void Consumer::retire_handler(Tid thread, Instant time, bool is_end_seen) {
  polling_threads_.erase(thread);
  std::erase_if(pollers_, [thread](const auto& entry) { return entry.second == thread; });
  if (const auto retired = handlers_.extract(thread)) retired.mapped().stop(time, is_end_seen);
}

void Consumer::retire_unless_polling(Tid thread, Instant time, bool is_end_seen) {
  if (std::ranges::none_of(pollers_, [thread](const auto& entry) { return entry.second == thread; }))
    retire_handler(thread, time, is_end_seen);
}

Pool* Consumer::pool_at(Instant time) {
  if (pool_) pool_->advance(time);
  return pool_ ? &*pool_ : nullptr;
}

void Consumer::on_hook(const Event& hook, ClientHandle client) {
  expect_poller(hook.tid);
  // A program may set a client up on one thread and run it on another, so the end of the first one's work is not seen.
  if (polls_on(hook.tid) && client != ClientHandle{} && holds<PollEntered>(hook.what)) {
    left_at_.reset();
    retire_unless_polling(std::exchange(open_bounded(pollers_, client, kMostHandlers), hook.tid), hook.time, false);
  }
  Pool* pool = pool_at(hook.time);
  if (const auto* taken = std::get_if<RecordTaken>(&hook.what)) {
    books.accounts.name_topic_of(record_of(*taken));
    books.accounts.open(taken->partition, hook.time);
    if (taken->sight == RecordTaken::Sight::returned) books.gathering.on_records(hook.time, taken->count);
  }
  const auto task = roles_.has_moving_tasks ? client : ClientHandle{static_cast<std::uint64_t>(hook.tid)};
  if (pool != nullptr) return pool->on_hook(task, hook);
  if (polls_on(hook.tid)) handlers_.try_emplace(hook.tid, books, hook.tid, hook.time).first->second.on_hook(hook);
}

void Consumer::on_other(Instant time, const Told& told) {
  const Event& at = *told.event;
  Pool* pool = pool_at(time);
  ThreadHandler* own = handler(at.tid);
  if (own != nullptr && holds<QueueSampled>(at.what)) own->on_queue_sample(at, told.last_heard);
  match(
      at.what, [&](const ThreadExited&) { retire_handler(at.tid, at.time, true); },
      [&](const LookedUp& found) {
        if (!books.rebalances.is_in_progress()) books.accounts.on_looked_up(time, found, members_.ids());
      },
      [&](const AssignmentSet& set) {
        if (context_.is_wire_hidden) books.accounts.on_unseen_rebalance();
        if (!set.revokes_all) return books.rebalances.on_application_assigned(time, set.client);
        const Instant called = own != nullptr ? own->callback_start(time) : time;
        books.rebalances.on_application_revoked(called, set.client, context_.is_wire_hidden);
      },
      [&](const ClientClosed& closed) {
        books.rebalances.on_closed(time);
        const auto poller = pollers_.extract(closed.client);
        retire_unless_polling(poller ? poller.mapped() : at.tid, time, !poller || poller.mapped() == at.tid);
        if (polling_threads_.empty()) left_at_ = time;
      },
      [&](const ConnectionLost& lost) { books.accounts.on_connection_lost(lost); },
      [&](const RecordMarked& marked) {
        books.accounts.name_topic_of(record_of(marked.record));
        books.accounts.open(marked.record.partition, time);
        if (pool != nullptr)
          pool->on_marked(at.tid, marked.record.client, record_of(marked.record), roles_.takers_do_the_work);
      },
      [&](const HooksSuspended&) {
        if (pool != nullptr) pool->suspend_hooks();
        for (auto& [thread, each] : handlers_) each.suspend_hooks(time);
      },
      [&](const RingFull& full) {
        books.period.totals.doubts.insert(Doubt::lost_events);
        if (pool != nullptr) pool->lose_events(full.until);
      },
      [&](const ProcessExited&) {
        while (!handlers_.empty()) retire_handler(handlers_.begin()->first, time, true);
        books.rebalances.on_closed(time);
        left_at_ = left_at_.value_or(time);
      },
      kIgnoreOthers);
}

void Consumer::on_fact(const Event& at, const KafkaFact& fact, bool is_polled) {
  const Instant time = at.time;
  Accounts& accounts = books.accounts;
  Rebalances& rebalances = books.rebalances;
  pool_at(time);
  heard_at_ = time;
  accounts.follow_names();
  match(
      fact.what, [&](const Fetching& fetching) { on_fetching(at, fact, fetching); },
      [&](const Fetched& fetched) {
        accounts.on_fetched(time, fetched);
        for (const FetchedBatch& batch : fetched.batches) {
          if (pool_ && !pool_->is_hooked()) books.gathering.on_records(time, batch.records.size());
        }
      },
      [&](const FetchFailed& failed) { accounts.on_failed(time, failed); },
      [&](const Committed& committed) { on_commit(time, fact, committed); },
      [&](const CommitFailed& failure) { ++commit_failures_[failure.error]; },
      [&](const OtherGroup& other) { kind_ = other.kind; },
      [&](const RebalanceAnnounced&) { rebalances.on_announced(time, Trigger::other_member); },
      [&](const MembershipLost&) { rebalances.on_announced(time, Trigger::session_timeout); },
      [&](const FetchAnswered& answer) {
        accounts.on_answered(time, fact.socket, answer);
        books.period.totals.throttled += answer.throttle;
        if (pool_) pool_->on_answered();
      },
      [&](const StillMember& heartbeat) {
        members_.on_heartbeat(time, fact, heartbeat.member, is_polled);
        rebalances.on_heartbeat();
        left_at_.reset();
      },
      [&](const Joining& joining) {
        rebalances.on_joining(
            time, joining, has_held_records_since(pool_ ? time : time - kShortestPollTimeout) ? time : books.active_at);
        if (pool_) pool_->on_joining(joining);
        if (!joining.keeps_partitions) accounts.on_joining();
        left_at_.reset();
      },
      [&](const Assigned& assigned) {
        members_.on_heartbeat(time, fact, assigned.member, false);
        const bool has_lost = accounts.on_assigned(time, assigned, members_.size() <= 1 && pollers_.size() <= 1);
        if (has_lost) books.restart_rate(time);
        if (!assigned.is_lookup) rebalances.on_assigned(time, has_lost);
      },
      [&](const LeftGroup& left) {
        const bool is_away = has_held_records_since(time - kShortestPollTimeout);
        rebalances.on_left(time, left, is_away);
        members_.on_left(fact.socket);
        if (!is_away && members_.size() == 0 && !rebalances.is_in_progress()) left_at_ = time;
      },
      kIgnoreOthers);
}

// Where the wire is read it tells of rebalances sooner, and says why.
void Consumer::on_state(Instant time, const ClientState& state) {
  using Membership = ClientState::Membership;
  pool_at(time);
  books.accounts.follow_names();
  books.accounts.on_state(time, state);
  const Membership before = std::exchange(open_bounded(memberships_, state.client, kMostClients), state.membership);
  if (!context_.is_read_from_state || before == state.membership) return;
  const RebalanceProtocol protocol = state.protocol.value_or(RebalanceProtocol::classic);
  if (state.membership == Membership::joining) {
    if (before == Membership::stable) books.rebalances.on_announced(time, Trigger::unknown);
    books.rebalances.on_joining(time, {protocol, false, protocol != RebalanceProtocol::classic}, time);
  } else if (state.membership == Membership::left) {
    books.rebalances.on_left(time, {}, has_held_records_since(time - kShortestPollTimeout));
  } else if (before != Membership::unknown && std::ranges::none_of(memberships_, [](const auto& entry) {
               return entry.second == Membership::joining;
             })) {
    books.rebalances.on_assigned(time, false);
  }
}

void Consumer::on_fetching(const Event& at, const KafkaFact& fact, const Fetching& fetching) {
  if (fact.client_id.ends_with("restore-consumer")) restored_at_ = at.time;
  if (pool_) pool_->on_fetching(at.tid, fetching);
  books.accounts.on_fetching(at.time, fact, fetching, books.period.totals);
  books.active_at = at.time;
  members_.on_fetch(at.time, fact, fetching.max_wait);
  if (!group) fetching_client_id_ = fact.client_id;
  left_at_.reset();
}

void Consumer::on_commit(Instant time, const KafkaFact& fact, const Committed& committed) {
  if (context_.has_inferred_fetches()) return static_cast<void>(books.gathering.on_commit_or_heartbeat(time));
  if (pool_ && !committed.is_lookup) pool_->on_commit(committed);
  books.accounts.on_commit(time, fact.socket, committed);
  if (committed.is_lookup || committed.offsets.empty()) return;
  books.gathering.on_commit(time);
  const bool is_only_member = members_.size() <= 1 && time - context_.first_seen > kBetweenHeartbeats;
  if (!books.accounts.leaves_finished_work(time, fact.socket, is_only_member)) return;
  books.period.totals.commits_trail = true;
  if (!is_work_followed()) books.period.totals.doubts.insert(Doubt::commits_trail);
}

bool Consumer::has_held_records_since(Instant time) const {
  const auto has_held = [time](const auto& entry) { return entry.second.has_held_records_since(time); };
  return pool_ ? pool_->has_held_records_since(time) : std::ranges::any_of(handlers_, has_held);
}

// The task that takes a record is seen to do real work on it, and to come back for more. Commits then add nothing.
bool Consumer::is_work_followed() const {
  return !hand_off_.only_dispatches() && (!pool_ || pool_->is_exact() || roles_.pool.is_poller_followed);
}

void Consumer::report_doubts(Instant now, Evidence& evidence) {
  const Thresholds& thresholds = context_.thresholds();
  if (kind_ == GroupKind::share) evidence.doubts[Doubt::share_group];
  if (restored_at_ >= now - kLongestRetry) evidence.doubts[Doubt::restoring];
  if (books.gathering.is_suspected(now) && !books.are_batches_marked) evidence.doubts[Doubt::gathering];
  if (roles_.has_unseen_client && !left_at_) evidence.doubts[Doubt::handler_unseen];
  if (hand_off_.suspects_strangers()) {
    evidence.doubts[Doubt::handed_off];
    evidence.work_elsewhere = context_.reasons.list(hand_off_.work_of_strangers());
  }
  if (const auto stranger = books.accounts.stranger_behind_since(now - thresholds.too_long()))
    evidence.doubts[Doubt::partition_of_unknown_owner] = fmt::format("{}/{}", stranger->topic, stranger->partition);

  const Tally lately = books.period.time_of({}, {now - thresholds.too_long(), now});
  const bool makes_calls = lately.total(Cause::call) > 0s;
  const bool is_work_missing =
      !has_call_for_work(lately, context_) || (pool_ && !pool_->calls_for_records() && !pool_->is_exact());
  if (const auto peer = is_work_missing ? roles_.hung_peer : pool_ ? roles_.peer_of_hung_worker : std::nullopt) {
    evidence.doubts[Doubt::handed_off];
    evidence.work_elsewhere = {context_.reasons.describe(*peer, thresholds.too_long())};
  }
  if (!pool_ || is_work_followed() || context_.threads_are_tasks) return;

  // Where a task can wait unseen, only its calls or its commits show that it finishes anything at all.
  if (context_.is_wire_hidden && !context_.is_read_from_state && !context_.has_light_tasks && !makes_calls)
    evidence.doubts[Doubt::hidden_wait];
  if (pool_->commits_early() && !roles_.are_tasks_read) evidence.doubts[Doubt::hidden_wait];
  const Duration patience =
      std::max({kLongestRetry, 2 * books.accounts.overview().between_commits, thresholds.largest_budget()});
  const bool lacks_commits = std::ranges::any_of(books.accounts.all(), [&](const auto& entry) {
    const auto& uncommitted = entry.second.uncommitted;
    return !uncommitted.empty() && now - uncommitted.front().time > patience && !is_topic_id(entry.first.topic);
  });
  if (!lacks_commits || members_.size() == 0) return;
  evidence.doubts[Doubt::commits_trail];
  books.period.totals.commits_trail = true;
}

void Consumer::report_members(Instant now, Evidence& evidence) const {
  const auto& overview = books.accounts.overview();
  if (books.rebalances.is_in_progress() ||
      std::max(context_.first_seen, overview.throttled_until) > now - kBetweenFetches)
    return;
  const bool are_all_polled = !handlers_.empty() && !roles_.has_unseen_client && pollers_.size() >= members_.size();
  const bool has_waited_for_fetch =
      overview.first_fetch || now - context_.first_seen >= kBetweenCommits - kShortestLongPoll;
  const bool do_others_fetch = members_.size() > 1 && overview.answered_at > now - kBetweenFetches;
  for (const auto& [client_id, is_polling] :
       members_.not_fetching(now, std::max(kBetweenFetches, context_.thresholds().budget))) {
    const bool is_alive = is_polling || are_all_polled;
    evidence.has_idle_member |= has_waited_for_fetch && (books.accounts.all().empty() || (is_alive && do_others_fetch));
    if (!is_alive && members_.size() > 1) evidence.doubts[Doubt::member_silent] = client_id;
  }
}

void Consumer::end_period(Instant now, bool is_last, ConsumerReport& report) {
  report.group = group;
  report.client_ids.assign(client_ids_.begin(), client_ids_.end());
  Evidence& evidence = report.evidence;
  Holding holding;
  for (auto& [thread, each] : handlers_) each.end_period(now, is_last, holding);
  if (Pool* pool = pool_at(now)) pool->end_period(now, is_last, holding, evidence);
  // A client that has no thread of its own is silent until its handler returns, whatever calls that makes meanwhile.
  if (pool_ && !context_.is_wire_hidden && heard_at_ && now - *heard_at_ >= context_.thresholds().too_long() &&
      !books.in_flight.empty() && !pool_->is_hooked() && !context_.threads_are_tasks)
    holding.stalls.push_back(
        {.time = now - *heard_at_, .causes = context_.reasons.list(books.time_of(kPool, {*heard_at_, now}))});
  if (pool_ && (!pool_->is_one_thread() || hand_off_.hands_off())) report.attribution = Attribution::process;
  if (pool_ && !pool_->is_exact()) {
    books.precision = Precision::range;
    evidence.why_unhooked = polling_threads_.empty()  ? "no record was seen to be worked on where it was polled."
                            : roles_.has_moving_tasks ? "changing threads poll this client."
                                                      : "the polling thread hands records to other threads.";
  }
  if (context_.is_read_from_state) books.precision = Precision::range;
  if (precision_ == Precision::range) precision_ = Precision::record;
  report.precision = precision_ = std::exchange(books.precision, std::nullopt).value_or(precision_);
  books.time_held_back(now, is_last);
  report_partitions(books, holding, !roles_.has_unseen_client, left_at_.value_or(now), report);
  report_doubts(now, evidence);
  members_.forget_silent(now);
  report_members(now, evidence);
  if (report.client_ids.empty() && !fetching_client_id_.empty()) report.client_ids = {fetching_client_id_};
  report.commit_failures = std::exchange(commit_failures_, {});
  evidence.other_group = kind_;
  evidence.is_pooled = is_pooled();
  if (left_at_) evidence.stalls.clear();
  report.rebalances = books.rebalances.take(now);
  for (Rebalance& each : report.rebalances)
    each.causes = context_.reasons.list(books.period.time_of(std::nullopt, {each.start, each.start + each.time}));

  books.period.end(report, now, std::move(holding.in_progress));
  report.handlers = std::max<std::size_t>(pool_ ? 1 : handlers_.size(), report.tracks.empty() ? 0 : 1);
  if (is_last) *report.records += holding.records;
  if (holding.may_hold_unseen && report.records == 0U) report.records.reset();
  const auto has_lag = [](const PartitionLag& each) { return each.records || each.state == PartitionState::caught_up; };
  if (std::ranges::any_of(report.partitions, has_lag)) {
    LagSample& lag = report.lags.emplace_back(LagSample{now});
    for (const PartitionLag& each : report.partitions) lag.records += each.records.value_or(0);
  }
  books.accounts.end_period(now);
}

}  // namespace whylag::analysis
