// The ledger and the stalls. range_finishing.cpp decides when records are finished, and range_marks.cpp uses Go's
// marks.
#include "ledger/range_handler.h"

#include <algorithm>

namespace whylag::ledger {
namespace {

using namespace std::chrono_literals;

// Threads that hand over to one another are runnable in between, so a gap this long is a real one.
constexpr Duration kStillness = 500us;
constexpr Duration kFetchGrace = 300ms;
constexpr Duration kQuietFetching = 1s;
constexpr Duration kShortestLongPoll = 5s;
constexpr Duration kLongestUncounted = 15s;
constexpr std::size_t kMostUnlistedStalls = 1000;
constexpr std::size_t kMostChains = 1024;
constexpr std::size_t kMostCallEnds = 100'000;

}  // namespace

RangeHandler::RangeHandler(Surroundings& surroundings, Consumer& consumer, Instant start)
    : surroundings_(surroundings),
      consumer_(consumer),
      start_(start),
      now_(start),
      last_slack_(start),
      last_finish_(start) {
  consumer_.add_handler(kWholeProcess, Timeline{1});
}

void RangeHandler::advance(Instant time) {
  if (now_ < std::min(time, blind_.end)) {
    consumer_.account(kWholeProcess, {now_, std::min(time, blind_.end), Reason::lost_events});
    now_ = std::min(time, blind_.end);
    still_since_.reset();
    has_lost_events_ = true;
  }
  if (time <= now_) return;
  if (busy_.empty() && pauses_.empty()) {
    if (!still_since_) still_since_ = now_;
    if (now_ < *still_since_ + kStillness && time >= *still_since_ + kStillness) on_still(*still_since_);
  } else {
    still_since_.reset();
  }
  spend(time);
  if (now_ - last_finish_ >= kTakingTime) confirm_finished();
}

void RangeHandler::spend(Instant end) {
  std::map<Reason, std::int64_t> shares;
  for (const auto& [id, busy] : busy_) ++shares[busy.reason];
  for (const auto& [id, call] : calls_) ++shares[call.reason];
  if (shares.empty()) shares[is_held_up(end) ? hinted_reason() : Reason::idle] = 1;
  const auto count = std::max<std::int64_t>(std::ssize(busy_) + std::ssize(calls_), 1);
  // A pause holds up all else, so none of it is a peer's fault.
  if (!pauses_.empty()) {
    shares = {{Reason::gc, count}};
    paused_ += end - now_;
  }

  const bool is_stretch =
      calls_.empty() && holds_work() && !(shares.contains(Reason::idle) && end - now_ >= kStillness);
  if (!is_stretch) end_stretch();
  if (is_stretch && !stretch_) stretch_ = {now_, holdings_.floors(), {}};
  const Instant begin = now_;
  for (std::int64_t spent = 0; const auto& [reason, weight] : shares) {
    const Segment segment{now_, begin + (end - begin) * (spent += weight) / count, reason};
    consumer_.account(kWholeProcess, segment);
    if (stretch_) stretch_->causes.add(reason, segment.end - segment.begin);
    if (marks_.work) marks_.work->causes.add(reason, segment.end - segment.begin);
    now_ = segment.end;
  }
}

// Any of a JVM's housekeeping threads may once have met the poller at a lock, and has been waiting ever since.
Reason RangeHandler::hinted_reason() const {
  if (hints_.size() == 1) return hints_.begin()->second.reason;
  const auto is_pollers = [](const auto& entry) { return entry.second.is_pollers; };
  return std::ranges::count_if(hints_, is_pollers) == 1 ? std::ranges::find_if(hints_, is_pollers)->second.reason
                                                        : Reason::unknown;
}

void RangeHandler::begin_busy(const ThreadBusy& busy) {
  if (busy.effort == Effort::pause) {
    pauses_.insert(busy.id);
  } else {
    // A snapshot cuts a wait in two.
    const bool continues = last_busy_.reason == busy.reason && last_busy_ended_ == now_;
    busy_[busy.id] = {busy.reason, continues ? last_busy_.begun : now_};
  }
}

Tally RangeHandler::causes_of(const Call& call) const {
  Tally causes;
  causes.add(Reason::gc, paused_ - call.paused_before);
  causes.add(call.reason, now_ - call.begun - causes.of(Reason::gc), 1);
  return causes;
}

void RangeHandler::begin_call(const CallBegun& call) {
  // A commit holds the handler up as a thread's wait does, and says nothing of how many records are done.
  if (call.is_commit) {
    if (holds_work()) busy_[call.id] = {call.reason, now_};
    return;
  }
  fetches_ahead_ = fetches_ahead_ || awaits_fetch(now_);
  // The answer to the fetch that was in flight when whylag came is not seen, and this may be its record.
  if (holdings_.arrivals() == 0 && first_fetch_ && now_ - *first_fetch_ < kTakingTime) has_rested_ = false;
  // What is put back counts twice in the pace, so a peer that is always called late soon stops getting records.
  if (!holds_work() && may_be_held_back() && now_ - last_finish_ < kTakingTime) {
    holdings_.put_back();
    provisional_.clear();
  }
  // A peer that is mostly called with no record in hand is some other part of the program's.
  std::int64_t& with_work = calls_with_work_[call.reason];
  with_work += holds_work() ? 1 : -1;
  if (with_work <= 0 || chains_.size() >= kMostChains) {
    stray_calls_[call.id] = {call.reason, now_};
    return;
  }

  calls_[call.id] = {call.reason, now_, false, paused_};
  marks_.has_call = true;
  consumer_.account(kWholeProcess, {now_, now_, call.reason, 1});
  if (calling_threads_.size() < kMostChains) calling_threads_.insert(call.thread);
  Chain& chain = chain_for(call.caller);
  chain.open_call = call.id;
  chain.caller = call.caller;
}

void RangeHandler::begin_doubtful_call(const CallBegun& call) {
  const bool may_follow_false_rest = may_be_held_back() && now_ - last_finish_ < kTakingTime;
  if ((holds_work() || may_follow_false_rest) && stray_calls_.size() < kMostChains)
    stray_calls_[call.id] = {call.reason, now_, true};
}

void RangeHandler::end(std::uint64_t id) {
  if (const auto busy = busy_.extract(id)) {
    last_busy_ = busy.mapped();
    last_busy_ended_ = now_;
    if (is_long(busy.mapped())) long_wait_ = {busy.mapped().begun, now_};
  }
  hints_.erase(id);
  pauses_.erase(id);
  if (const auto stray = stray_calls_.extract(id); stray && now_ - stray.mapped().begun < kShortestLongPoll) {
    stray_time_.add(stray.mapped().reason, now_ - stray.mapped().begun, 1);
  }
  const auto call = calls_.extract(id);
  if (!call) return;
  Chain& chain = *std::ranges::find(chains_, id, &Chain::open_call);
  consumer_.add_call(call.mapped().reason, now_ - call.mapped().begun);
  add_stall({{call.mapped().begun, now_}, chain.floors, call.mapped().begun, causes_of(call.mapped())});
  chain.open_call.reset();
  chain.last_call_begun = call.mapped().begun;
  if (chain.call_ends.size() >= kMostCallEnds) finish_what_can_be_done();
  chain.call_ends.push_back(now_);
  last_call_ended_ = now_;
  consumer_.progress().note_advance(now_);
  still_since_.reset();
}

void RangeHandler::end_stretch() {
  const auto stretch = std::exchange(stretch_, std::nullopt);
  // Before the first fetch is seen, nothing says that there were records.
  if (stretch && first_fetch_) add_stall({{stretch->begun, now_}, stretch->floors, now_, stretch->causes});
}

void RangeHandler::add_stall(Stall stall) {
  if (stall.time.end - stall.time.begin < surroundings_.settings.thresholds.slow) return;
  stall.has_offsets = !holdings_.may_hold_unseen();
  unlisted_stalls_.push_back(std::move(stall));
  if ((has_rested_ && !marks_.work) || unlisted_stalls_.size() >= kMostUnlistedStalls) list_stalls();
}

void RangeHandler::list_stalls(bool even_without_offsets) {
  for (const Stall& stall : std::exchange(unlisted_stalls_, {})) {
    SlowWork work = stall.has_offsets ? holdings_.candidates(stall.floors, stall.fetched_by) : SlowWork{};
    work.precision = Precision::range;
    work.start = stall.time.begin;
    work.time = stall.time.end - stall.time.begin;
    work.in_progress = stall.in_progress;
    work.causes = surroundings_.reasons.list(stall.causes);
    if (even_without_offsets || !stall.has_offsets || !work.ranges.empty())
      consumer_.add_stall(kWholeProcess, std::move(work));
  }
}

void RangeHandler::on(const FetchSent& sent) {
  if (!first_fetch_) first_fetch_ = now_;
  is_rebalancing_ = false;
  fetches_ahead_ = fetches_ahead_ || !calls_.empty();
  std::erase_if(fetch_due_, [&](const auto& entry) { return entry.second < now_; });
  fetch_due_[sent.socket] = now_ + sent.fetching.max_wait + kFetchGrace;
  for (const auto& [partition, offset] : sent.fetching.offsets) {
    holdings_.on_fetching(partition, offset);
    consumer_.progress().adopt(surroundings_.logs.named(partition));
  }
  still_since_.reset();
}

// A throttled client holds its next fetch back for as long as it is told to.
void RangeHandler::on(const FetchReturned& returned) {
  last_answer_ = now_;
  if (returned.throttle > Duration::zero()) {
    fetch_due_[returned.socket] = now_ + returned.throttle + kFetchGrace;
  } else {
    fetch_due_.erase(returned.socket);
  }
}

bool RangeHandler::is_fetching(SocketId socket, Instant time) const {
  const auto due = fetch_due_.find(socket);
  return due != fetch_due_.end() && due->second >= time;
}

// Most clients fetch again only when the application has taken what they hold.
bool RangeHandler::is_fetching(Instant time) const {
  if (marks_.work || marks_.is_polling) return marks_.is_polling;
  const auto& held = holdings_.unfinished();
  if (!held.empty()) return is_fetching(held.front().socket, time) && is_fetching(held.back().socket, time);
  return awaits_fetch(time);
}

bool RangeHandler::awaits_fetch(Instant time) const {
  return std::ranges::any_of(fetch_due_, [time](const auto& entry) { return entry.second >= time; });
}

// Nothing is seen to happen, yet the client does not ask for more, or does not read the answer.
bool RangeHandler::is_held_up(Instant time) const {
  return !is_rebalancing_ && (!holdings_.unfinished().empty() || !fetch_due_.empty() || marks_.work) &&
         !is_fetching(time);
}

void RangeHandler::close(bool is_last) {
  confirm_finished();
  for (const Chain& chain : chains_) {
    if (!chain.open_call) continue;
    const Call& call = calls_.at(*chain.open_call);
    add_stall({{call.begun, now_}, chain.floors, call.begun, causes_of(call), true});
  }
  if (stretch_ && first_fetch_) add_stall({{stretch_->begun, now_}, stretch_->floors, now_, stretch_->causes, true});
  close_marked_work();
  list_stalls(!has_rested_);
  is_never_idle_ = holds_work() && now_ - last_slack_ > 2 * surroundings_.settings.thresholds.budget &&
                   (!chains_.empty() || has_rested_);

  // A lone worker's next rest or commit will tell better.
  if (is_last || most_chains_ > 1 || now_ - last_finish_ > kLongestUncounted) finish_what_can_be_done();
  const Holdings::Chooser can_be_done = what_can_be_done();
  in_hand_ = {kWholeProcess, last_finish_, now_, false, {}, {}};
  for (const Holdings::Held& held : holdings_.unfinished()) {
    if (can_be_done(held)) continue;
    in_hand_.records.push_back(held.record);
    in_hand_.records.back().partition = surroundings_.logs.named(held.record.partition);
  }
  if (!in_hand_.records.empty())
    in_hand_.start = std::max(last_finish_, in_hand_.records.front().arrived.value_or(now_));
}

void RangeHandler::restart() {
  rests_are_doubtful_ = has_lost_events_ = false;
  arrivals_before_period_ = holdings_.arrivals();
  in_hand_ = {};
  holdings_.prune(now_ - kLongestUncounted);
  if (calls_with_work_.size() > kMostChains) calls_with_work_.clear();
}

void RangeHandler::complete(ConsumerReport& report) const {
  report.attribution = calling_threads_.size() == 1 ? Attribution::thread : Attribution::process;
  report.evidence.is_never_idle = is_never_idle_;
  report.evidence.has_gaps = has_lost_events_;
  report.evidence.rests_are_doubtful = rests_are_doubtful_;
  report.evidence.fetches_are_empty = holdings_.arrivals() == arrivals_before_period_ &&
                                      holdings_.unfinished().empty() && has_rested_ && first_fetch_ &&
                                      chains_.empty() && (is_fetching(now_) || now_ - last_answer_ < kFetchGrace) &&
                                      now_ - first_fetch_.value_or(now_) >= kQuietFetching;
  if (holdings_.arrivals() > 0 && stray_time_.total() > Span{now_ - first_fetch_.value_or(now_)} / 2 &&
      std::ranges::none_of(calls_with_work_, [](const auto& entry) { return entry.second > 0; })) {
    report.evidence.handed_off = surroundings_.reasons.list(stray_time_);
  }
  for (const auto& [id, call] : stray_calls_) {
    Tally unanswered;
    unanswered.add(call.reason, now_ - call.begun);
    if (call.is_doubtful && now_ - call.begun > surroundings_.settings.thresholds.stuck_after) {
      report.evidence.handed_off = surroundings_.reasons.list(unanswered);
    }
  }
  if (holdings_.arrivals() == 0 && !has_rested_) {
    report.records.reset();
    // It has worked without a break and asked for nothing, so what it works on was fetched before the window.
    const Duration idle = total_of(report.handler_time, Cause::idle) + total_of(report.handler_time, Cause::unknown);
    if (!is_fetching(now_) && idle < (now_ - std::max(start_, surroundings_.period_start)) / 5 &&
        now_ - start_ >= kShortestLongPoll) {
      report.evidence.backlog_age = now_ - start_;
      report.evidence.late_time = report.handler_time;
    }
  }
  if (!is_exact() && holds_work()) complete_positions(report);
  if (is_exact() && marks_.work && report.records && !surroundings_.settings.is_periodic)
    *report.records += marks_.work->records.size();
  if (!report.evidence.stall) report.evidence.stall = stall_of_unseen_records();
}

// An idle consumer's process may wait as long on some other peer, but it goes on fetching.
std::optional<whylag::Stall> RangeHandler::stall_of_unseen_records() const {
  if (calls_.empty() || has_rested_ || is_fetching(now_)) return std::nullopt;
  const Instant since = std::max(calls_.rbegin()->second.begun, last_call_ended_);
  Tally causes;
  for (const auto& [id, call] : calls_) causes.add(call.reason, (now_ - since) / calls_.size());
  return whylag::Stall{now_ - since, std::nullopt, surroundings_.reasons.list(causes)};
}

// The estimate may have passed records that are still in hand, and a position must not.
void RangeHandler::complete_positions(ConsumerReport& report) const {
  for (const auto& [partition, floor] : holdings_.floors()) {
    const auto lag =
        std::ranges::find(report.partitions, surroundings_.logs.named(partition), &PartitionLag::partition);
    if (lag == report.partitions.end() || !lag->position) continue;
    lag->position = floor > 0 || has_rested_ ? std::optional{std::min(*lag->position, floor)} : lag->committed;
    lag->records =
        lag->position && lag->end >= lag->position ? std::optional{*lag->end - *lag->position} : std::nullopt;
    if (lag->age == Duration::zero() && lag->records != 0) lag->age.reset();
  }
}

}  // namespace whylag::ledger
