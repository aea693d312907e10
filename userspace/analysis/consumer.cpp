#include "analysis/consumer.h"

#include <fmt/format.h>

#include "analysis/partition_reports.h"
#include "analysis/time_limits.h"

namespace whylag::analysis {
namespace {

constexpr std::size_t kMostClientIds = 64;
constexpr std::size_t kMostPollers = 1024;

}  // namespace

void Consumer::add_client_id(const std::string& client_id) {
  if (!client_id.empty() && client_ids_.size() < kMostClientIds) client_ids_.insert(client_id);
}

void Consumer::expect_pollers(std::map<Tid, Turns::Phase> phases) {
  for (const auto& [thread, phase] : phases) insert_bounded(polling_threads_, thread, kMostPollers);
  first_phases_ = std::move(phases);
}

void Consumer::begin_period(Instant start, const Roles& roles) {
  roles_ = roles;
  hand_off_.add(roles.load);
  if (polling_threads_.empty() || roles.has_moving_tasks || hand_off_.hands_off()) {
    while (!handlers_.empty()) {
      handlers_.begin()->second.stop(start, false);
      handlers_.erase(handlers_.begin());
    }
    if (!pool_) pool_.emplace(books_, start);
    return pool_->set_traits(roles.pool);
  }
  if (pool_) {
    pool_.reset();
    books_.forget_handler(kPool);
  }
  for (const Tid thread : polling_threads_) {
    const Turns::Phase* phase = find_in(first_phases_, thread);
    open_handler(thread, start, phase != nullptr ? *phase : Turns::Phase::unseen);
  }
}

ThreadHandler* Consumer::open_handler(Tid thread, Instant time, Turns::Phase phase) {
  if (pool_ || (handlers_.size() >= kMostPollers && !handlers_.contains(thread))) return nullptr;
  return &handlers_.try_emplace(thread, books_, thread, time, phase).first->second;
}

void Consumer::retire_handler(Tid thread, Instant time, bool is_end_seen) {
  polling_threads_.erase(thread);
  std::erase_if(pollers_, [thread](const auto& entry) { return entry.second == thread; });
  ThreadHandler* retired = handler(thread);
  if (retired == nullptr) return;
  retired->stop(time, is_end_seen);
  finished_precision_ = std::max(finished_precision_, retired->take_precision());
  handlers_.erase(thread);
}

Pool* Consumer::pool_at(Instant time) {
  if (!pool_) return nullptr;
  pool_->advance(time);
  return &*pool_;
}

// A program may set a client up on one thread and run it on another, so the end of the first one's work is not seen.
void Consumer::note_poller(const Event& hook, ClientHandle client) {
  insert_bounded(polling_threads_, hook.tid, kMostPollers);
  if (client == ClientHandle{} || !std::holds_alternative<PollEntered>(hook.what)) return;
  left_at_.reset();
  const Tid previous = std::exchange(open_bounded(pollers_, client, kMostPollers), hook.tid);
  const auto is_its_poller = [previous](const auto& entry) { return entry.second == previous; };
  if (previous != Tid{} && std::ranges::none_of(pollers_, is_its_poller)) retire_handler(previous, hook.time, false);
}

void Consumer::on_hook(const Event& hook, ClientHandle client, std::uint64_t task) {
  if (!context_.has_goroutines) note_poller(hook, client);
  if (Pool* pool = pool_at(hook.time)) return pool->on_hook(task, hook);
  if (ThreadHandler* own = open_handler(hook.tid, hook.time, Turns::Phase::unseen)) own->on_hook(hook);
}

void Consumer::on_queue_sample(const Event& at, Instant last_looked) {
  if (ThreadHandler* own = handler(at.tid)) own->on_queue_sample(at, last_looked);
}

void Consumer::suspend_hooks(Instant time) {
  if (Pool* pool = pool_at(time)) pool->suspend_hooks();
  for (auto& [thread, each] : handlers_) each.suspend_hooks(time);
}

void Consumer::on_assignment_set(const Event& at, const AssignmentSet& assignment) {
  Rebalances& rebalances = books_.rebalances();
  if (context_.is_wire_hidden) {
    rebalances.set_encrypted();
    books_.accounts().on_unseen_rebalance();
  }
  const ThreadHandler* own = handler(at.tid);
  const Interval callback{own != nullptr ? own->callback_start().value_or(at.time) : at.time, at.time};
  if (assignment.revokes_all) {
    rebalances.on_application_revoked(callback, assignment.client);
  } else {
    rebalances.on_application_assigned(at.time, assignment.client);
  }
}

void Consumer::on_closed(const Event& at, ClientHandle client) {
  books_.rebalances().on_closed(at.time);
  const Tid* poller = find_in(pollers_, client);
  const Tid thread = poller != nullptr ? *poller : at.tid;
  pollers_.erase(client);
  if (std::ranges::none_of(pollers_, [thread](const auto& entry) { return entry.second == thread; }))
    retire_handler(thread, at.time, thread == at.tid);
  if (polling_threads_.empty()) left_at_ = at.time;
}

void Consumer::on_thread_exited(const Event& at) { retire_handler(at.tid, at.time, true); }

void Consumer::on_exit(Instant time) {
  while (!handlers_.empty()) retire_handler(handlers_.begin()->first, time, true);
  books_.rebalances().on_closed(time);
  left_at_ = left_at_.value_or(time);
}

void Consumer::lose_events(Instant time, Instant until) {
  books_.period().totals().doubts.insert(Doubt::lost_events);
  if (Pool* pool = pool_at(time)) pool->lose_events(until);
}

void Consumer::on_fact(const Event& at, const KafkaFact& fact, bool is_polled) {
  Pool* pool = pool_at(at.time);
  Accounts& accounts = books_.accounts();
  if (const auto* fetching = std::get_if<Fetching>(&fact.what)) {
    if (fact.client_id.ends_with("restore-consumer")) restored_at_ = at.time;
    if (pool != nullptr) pool->on_fetching(at.tid, *fetching);
    accounts.on_fetching(at.time, fact, *fetching, books_.period().totals());
    members_.on_fetch(at.time, fact, fetching->max_wait);
    if (!group_ && fetching_client_id_ != fact.client_id) fetching_client_id_ = fact.client_id;
    fetched_at_ = at.time;
    left_at_.reset();
  } else if (const auto* fetched = std::get_if<Fetched>(&fact.what)) {
    accounts.on_fetched(at.time, *fetched);
  } else if (const auto* failed = std::get_if<FetchFailed>(&fact.what)) {
    accounts.on_failed(at.time, *failed);
  } else if (const auto* answer = std::get_if<FetchAnswered>(&fact.what)) {
    accounts.on_answered(at.time, fact.socket, *answer);
    books_.period().totals().throttled += answer->throttle;
    if (pool != nullptr) pool->on_answered();
  } else if (const auto* heartbeat = std::get_if<StillMember>(&fact.what)) {
    members_.on_heartbeat(at.time, fact, heartbeat->member, is_polled);
    books_.rebalances().on_wire(at.time, *heartbeat);
    left_at_.reset();
  } else {
    on_group_fact(at, fact);
  }
}

void Consumer::on_group_fact(const Event& at, const KafkaFact& fact) {
  Rebalances& rebalances = books_.rebalances();
  if (const auto* committed = std::get_if<Committed>(&fact.what)) {
    on_commit(at.time, fact, *committed);
  } else if (const auto* failure = std::get_if<CommitFailed>(&fact.what)) {
    ++commit_failures_[failure->error];
  } else if (const auto* other = std::get_if<OtherGroup>(&fact.what)) {
    kind_ = other->kind;
  } else if (const auto* joining = std::get_if<Joining>(&fact.what)) {
    const bool holds_records = pool_ ? pool_->holds_records_since().has_value() : is_away_from_polling(at.time);
    rebalances.on_joining(at.time, *joining, holds_records ? at.time : std::max(fetched_at_, books_.last_worked()));
    if (pool_) pool_->on_joining(*joining);
    if (!joining->keeps_partitions) books_.accounts().on_joining();
    left_at_.reset();
  } else if (const auto* assigned = std::get_if<Assigned>(&fact.what)) {
    members_.on_heartbeat(at.time, fact, assigned->member, false);
    const bool has_lost =
        books_.accounts().on_assigned(at.time, *assigned, members_.size() <= 1 && pollers_.size() <= 1);
    if (!assigned->is_lookup) rebalances.on_assigned(at.time, has_lost);
  } else if (const auto* left = std::get_if<LeftGroup>(&fact.what)) {
    const bool is_away = is_away_from_polling(at.time);
    rebalances.on_left(at.time, *left, is_away);
    members_.on_left(fact.socket);
    if (!is_away && members_.size() == 0 && !rebalances.is_in_progress()) left_at_ = at.time;
  } else if (const auto* announced = std::get_if<RebalanceAnnounced>(&fact.what)) {
    rebalances.on_wire(at.time, *announced);
  } else if (const auto* lost = std::get_if<MembershipLost>(&fact.what)) {
    rebalances.on_wire(at.time, *lost);
  }
}

void Consumer::on_commit(Instant time, const KafkaFact& fact, const Committed& committed) {
  if (pool_ && !committed.is_lookup) pool_->on_commit(committed);
  books_.accounts().on_commit(time, fact.socket, committed);
  if (committed.is_lookup || committed.offsets.empty()) return;
  books_.gathering().on_commit(time);
  if (!books_.accounts().leaves_finished_work(time, fact.socket,
                                              members_.size() <= 1 && time - context_.first_seen > kBetweenHeartbeats))
    return;
  Totals& totals = books_.period().totals();
  totals.commits_trail = true;
  if (!is_work_followed()) totals.doubts.insert(Doubt::commits_trail);
}

// A client leaves by itself only after max.poll.interval.ms, which nobody sets under a second.
bool Consumer::is_away_from_polling(Instant time) const {
  const auto is_long = [time](std::optional<Instant> since) { return since && time - *since >= 2 * kShortestLongPoll; };
  return (pool_ && is_long(pool_->holds_records_since())) ||
         std::ranges::any_of(handlers_, [&](const auto& entry) { return is_long(entry.second.holds_records_since()); });
}

// The task that takes a record is seen to do real work on it, and to come back for more. Commits then add nothing.
bool Consumer::is_work_followed() const {
  return !hand_off_.only_dispatches() && (!pool_ || pool_->is_exact() || roles_.pool.is_poller_followed);
}

void Consumer::on_looked_up(Instant time, const LookedUp& found) {
  if (!books_.rebalances().is_in_progress()) books_.accounts().on_looked_up(time, found, members_.ids());
}

Holding Consumer::collect_holding(Instant now, bool is_last, ConsumerReport& report) {
  Holding holding;
  std::optional<Precision> precision = std::exchange(finished_precision_, std::nullopt);
  for (auto& [thread, each] : handlers_) {
    each.end_period(now, is_last, holding);
    precision = std::max(precision, each.take_precision());
  }
  if (Pool* pool = pool_at(now)) {
    pool->end_period(now, is_last, holding, report.evidence);
    precision = pool->is_exact() ? pool->precision() : Precision::range;
    const bool is_one_thread = pool->is_one_thread() && !hand_off_.hands_off();
    report.attribution = is_one_thread ? Attribution::thread : Attribution::process;
  } else if (precision_ == Precision::range && !precision) {
    precision = Precision::record;
  }
  report.precision = precision_ = precision.value_or(precision_);
  for (SlowWork& work : holding.in_progress) work.in_progress = true;
  return holding;
}

void Consumer::report_doubts(Instant now, ConsumerReport& report) {
  Evidence& evidence = report.evidence;
  const auto& overview = books_.accounts().overview();
  const Thresholds& thresholds = context_.thresholds();
  if (kind_ == GroupKind::share) evidence.doubts[Doubt::share_group];
  if (restored_at_ >= now - kLongestRetry) evidence.doubts[Doubt::restoring];
  if (books_.gathering().is_suspected(now)) evidence.doubts[Doubt::gathering];
  if (roles_.has_unseen_client && !left_at_) evidence.doubts[Doubt::handler_unseen];
  if (hand_off_.suspects_strangers()) {
    evidence.doubts[Doubt::handed_off];
    evidence.work_elsewhere = context_.reasons.list(roles_.load.strangers);
  }
  if (const auto stranger = books_.accounts().stranger_behind_since(now - thresholds.too_long()))
    evidence.doubts[Doubt::partition_of_unknown_owner] = fmt::format("{}/{}", stranger->topic, stranger->partition);

  // Where a task can wait unseen, a group's member shows by its commits that it finishes anything at all.
  const Duration patience = std::max({kLongestRetry, 2 * overview.between_commits, thresholds.largest_budget()});
  const bool lacks_commits = std::ranges::any_of(books_.accounts().all(), [&](const auto& entry) {
    const auto& uncommitted = entry.second.uncommitted;
    return !uncommitted.empty() && now - uncommitted.front().time > patience && !is_topic_id(entry.first.topic);
  });
  if (lacks_commits && members_.size() > 0 && pool_ && !is_work_followed() && !context_.threads_are_tasks) {
    evidence.doubts[Doubt::commits_trail];
    books_.period().totals().commits_trail = true;
  }

  members_.forget_silent(now);
  if (books_.rebalances().is_in_progress() || now - context_.first_seen < kBetweenFetches ||
      overview.throttled_until > now - kBetweenFetches)
    return;
  const bool are_all_polled = !handlers_.empty() && !roles_.has_unseen_client && pollers_.size() >= members_.size();
  const bool has_waited_for_fetch =
      overview.first_fetch || now - context_.first_seen >= kBetweenCommits - kShortestLongPoll;
  for (const auto& [client_id, is_polling] : members_.not_fetching(now, std::max(kBetweenFetches, thresholds.budget))) {
    const bool is_alive = is_polling || are_all_polled;
    const bool is_spare =
        books_.accounts().all().empty() || (members_.size() > 1 && overview.answered_at > now - kBetweenFetches);
    evidence.has_idle_member |= is_spare && has_waited_for_fetch && (is_alive || books_.accounts().all().empty());
    if (!is_alive && members_.size() > 1) evidence.doubts[Doubt::member_silent] = client_id;
  }
}

ConsumerReport Consumer::end_period(Instant now, bool is_last) {
  ConsumerReport report;
  Holding holding = collect_holding(now, is_last, report);
  report_partitions(books_, holding, !roles_.has_unseen_client, left_at_.value_or(now), report);
  report_doubts(now, report);
  report.group = group_;
  report.client_ids.assign(client_ids_.begin(), client_ids_.end());
  if (report.client_ids.empty() && !fetching_client_id_.empty()) report.client_ids = {fetching_client_id_};
  report.commit_failures = std::exchange(commit_failures_, {});
  report.evidence.other_group = kind_;
  report.evidence.is_pooled = is_pooled();
  if (left_at_) report.evidence.stalls.clear();
  report.rebalances = books_.rebalances().list(now);
  for (Rebalance& each : report.rebalances)
    each.causes = context_.reasons.list(books_.period().time_of(std::nullopt, {each.start, each.start + each.time}));
  if (pool_ && !pool_->is_exact() && !polling_threads_.empty())
    report.evidence.why_unhooked = roles_.has_moving_tasks ? "changing threads poll this client."
                                                           : "the polling thread hands records to other threads.";

  books_.period().totals().unsettled = holding.unsettled;
  books_.period().end(report, now, std::move(holding.in_progress));
  report.handlers = std::max<std::size_t>(pool_ ? 1 : handlers_.size(), report.tracks.empty() ? 0 : 1);
  if (is_last) *report.records += holding.records;
  if (holding.may_hold_unseen && report.records == 0U) report.records.reset();
  books_.end_period(now);
  return report;
}

}  // namespace whylag::analysis
