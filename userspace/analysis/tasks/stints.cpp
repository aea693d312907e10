#include "analysis/tasks/stints.h"

namespace whylag::analysis {
namespace {

constexpr std::size_t kMostSteps = 256;
constexpr std::size_t kMostTurns = 1024;
constexpr int kSafeLead = 8;
// One pause that a record ends is taken for a wait sooner than all are, since that proves the worker to be caught up.
constexpr double kPausesToTell = 3;
constexpr double kPausesToProve = 8;
constexpr double kOftenEnough = 1.0 / 3;
constexpr double kNearlyEach = 0.85;
// Shorter computing or waiting beside a call may be another thread's part in that call, or a busy host's doing.
constexpr Duration kShortestOwnStep = 5 * kReactionTime;

Duration longest_pause(Stints::Sight next) { return next == Stints::Sight::read ? kAnswerGrace : kReactionTime; }

}  // namespace

void Stints::note_arrivals(const InFlight& in_flight) {
  has_lost_track_ &= !in_flight.empty();
  const Arrival first = std::exchange(next_arrival_, in_flight.next_arrival());
  if (first == next_arrival_ || has_lost_track_) return;
  if (next_arrival_ - first > kMostUncalled) return lose_track();
  bool are_single = true;
  in_flight.visit(last_arrived_, [&](const TopicPartition& partition, const InFlight::Entry& entry) {
    if (entry.arrival < first) return;
    waiting_.push_back({entry.arrival, partition, entry.arrived});
    are_single &= entry.record.count == 1;
    last_arrived_ = entry.arrived;
  });
  if (!are_single || waiting_.size() > kMostUncalled) lose_track();
}

void Stints::begin(OperationId id, Operation::Kind kind, Instant time, Reason peer, Sight sight) {
  if (has_lost_track_) return;
  const Step step{{kind, {time, time}}, id, peer, sight};
  if (Stint* resumed = find_resumed(step)) return static_cast<void>(resumed->open = id);
  Stint* stint = find_followed(step);
  const auto pause = stint != nullptr ? pause_between_records(*stint, step) : std::nullopt;
  if (pause) note_pause(*pause);
  const bool was_free = pause && first_arrival_in(*pause) && do_records_end_pauses(kPausesToTell);
  if (stint == nullptr || was_free) {
    if (sight == Sight::supposed || stints_.size() >= kMostCalls) return;
    auto record = take_first(step, was_free ? pause->begin + Duration{1} : time - longest_pause(sight));
    stint = &stints_.emplace_back(Stint{time, {{std::move(record)}}});
  } else if (const Turn& last = stint->turns.back();
             may_begin_turn(step) && (last.calls >= usual_calls() || !last.record)) {
    auto next = take_next(*stint, time);
    if (next || (!last.record && last.calls >= usual_calls())) stint->turns.push_back({std::move(next)});
  }
  Turn& turn = stint->turns.back();
  if (turn.steps.size() >= kMostSteps) turn.steps.erase(turn.steps.begin() + 1);
  turn.steps.push_back(step);
  turn.calls += kind == Operation::Kind::call ? 1 : 0;
  stint->open = id;
}

// A long wait is told in parts, and a goroutine's computing moves from thread to thread.
Stints::Stint* Stints::find_resumed(const Step& step) {
  if (step.kind == Operation::Kind::call || step.sight == Sight::supposed) return nullptr;
  const auto likelihood = [&](const Stint& each) {
    return std::pair{std::chrono::abs(step.time.begin - each.idle_since()) <= kBackToBack,
                     each.last_step().time.length()};
  };
  Stint* best = nullptr;
  for (Stint& each : stints_) {
    const Step& last = each.last_step();
    const bool is_same = step.sight == Sight::read ? last.id == step.id
                                                   : last.kind == Operation::Kind::computing && last.kind == step.kind;
    const Duration pause = std::clamp(last.time.length(), kReactionTime, kShortestOwnStep);
    if (each.open || !is_same || last.sight != step.sight || step.time.begin - last.time.end > pause ||
        is_apart(step, each))
      continue;
    if (best == nullptr || likelihood(each) > likelihood(*best)) best = &each;
  }
  return best;
}

// One that has yet to make its record's usual calls is the likeliest to go on.
Stints::Stint* Stints::find_followed(const Step& step) {
  const auto likelihood = [&](const Stint& each) {
    const Turn& last = each.turns.back();
    return std::tuple{last.record.has_value(), last.calls < usual_calls() && !may_begin_turn(step),
                      each.last_step().time.length() < kShortestOwnStep, each.idle_since()};
  };
  Stint* best = nullptr;
  for (Stint& each : stints_) {
    if (may_follow(step, each) && (best == nullptr || likelihood(each) > likelihood(*best))) best = &each;
  }
  return best;
}

std::optional<Interval> Stints::pause_between_records(const Stint& stint, const Step& next) const {
  const Interval pause{stint.idle_since(), next.time.begin};
  const bool is_between = may_begin_turn(next) && stint.turns.back().calls >= usual_calls();
  return is_between && pause.length() >= kBetweenThreads ? std::optional{pause} : std::nullopt;
}

std::optional<Instant> Stints::first_arrival_in(Interval time) const {
  const auto first = std::ranges::upper_bound(waiting_, time.begin, {}, &Waiting::arrived);
  return first != waiting_.end() && first->arrived <= time.end ? std::optional{first->arrived} : std::nullopt;
}

// A short pause between two records may be work that is not seen. But a worker whose pauses end just as a record comes
// is waiting for one, and so has none queued.
void Stints::note_pause(Interval pause) {
  const auto arrived = first_arrival_in(pause);
  pauses_for_records_.vote(arrived && 2 * (pause.end - *arrived) < *arrived - pause.begin);
}

bool Stints::do_records_end_pauses(double fewest) const {
  return pauses_for_records_.weight() >= fewest && pauses_for_records_.is_clear_majority();
}

bool Stints::may_follow(const Step& step, const Stint& stint) const {
  const Instant time = step.time.begin;
  const Step& last = stint.last_step();
  if (stint.open || !Interval{time - longest_pause(step.sight), time + kReactionTime}.contains(last.time.end))
    return false;
  if (step.sight == Sight::read) return last.sight != Sight::read;
  if (is_apart(step, stint)) return false;
  // Another goroutine's call ends a run on the thread that it is made on.
  const bool may_compute_on =
      last.kind == Operation::Kind::computing && last.sight == Sight::seen && last.time.length() >= kReactionTime;
  return !may_compute_on || !may_begin_turn(step) || !is_prompted(time) || stint.turns.back().calls < usual_calls();
}

// Where records make no call, computing that begins with one is that one's. But when goroutines have to share the
// threads, a record is read as they change, and a thread takes over before the last has stopped.
bool Stints::is_apart(const Step& step, const Stint& stint) const {
  if (step.kind != Operation::Kind::computing || step.sight != Sight::seen || routine_.calls > 0) return false;
  const Instant time = step.time.begin;
  const auto next = std::ranges::lower_bound(waiting_, time - kBetweenThreads, {}, &Waiting::arrived);
  if (next == waiting_.end() || next->arrived > time + kBetweenThreads) return false;
  return !context_.has_goroutines || time > stint.idle_since() + kBackToBack;
}

bool Stints::may_begin_turn(const Step& step) const {
  return step.kind == Operation::Kind::call && (routine_.calls == 0 || step.peer == routine_.first_peer);
}

std::optional<Stints::Waiting> Stints::take_first(const Step& step, Instant since) {
  const bool is_call = step.kind == Operation::Kind::call;
  const bool is_alone = !is_busy_since(since);
  if (is_alone && is_call && !waiting_.empty()) unprompted_.vote(!is_prompted(step.time.begin));
  // Where stints begin by the clock, each takes all that has come since the last.
  const bool is_batch = is_alone && is_call && unprompted_.value() > kOftenEnough;
  if (is_batch && !stints_.empty()) pass_over(stints_.back().began - kReactionTime);
  if (waiting_.empty()) return std::nullopt;

  auto prompting = is_batch ? waiting_.end() : std::ranges::lower_bound(waiting_, since, {}, &Waiting::arrived);
  if (step.sight == Sight::read && prompting != waiting_.end()) prompting = std::prev(waiting_.end());
  if (is_alone) std::for_each(waiting_.begin(), prompting, [](Waiting& each) { each.was_put_aside = true; });
  if (!is_call && routine_.calls > 0) return std::nullopt;
  if (prompting != waiting_.end()) return take(prompting);
  waiting_.front().was_put_aside |= waiting_.front().is_overtaken;
  return is_batch || may_begin_turn(step) ? std::optional{take(waiting_.begin())} : std::nullopt;
}

// A record that others have overtaken waits for its own partition's worker.
std::optional<Stints::Waiting> Stints::take_next(const Stint& stint, Instant time) {
  const auto& last = stint.turns.back().record;
  const auto next = std::ranges::find_if(waiting_, [&](const Waiting& each) {
    return !each.is_overtaken || each.was_put_aside || !last || each.partition == last->partition;
  });
  if (next == waiting_.end() || next->arrived > time) return std::nullopt;
  next->was_put_aside |= next->is_overtaken && next->arrived < stint.began - kReactionTime;
  return take(next);
}

Stints::Waiting Stints::take(const std::deque<Waiting>::iterator& record) {
  for (auto earlier = record; earlier != waiting_.begin() && !std::prev(earlier)->is_overtaken;)
    (--earlier)->is_overtaken = true;
  Waiting taken = std::move(*record);
  waiting_.erase(record);
  in_turns_.insert(taken.arrival);
  return taken;
}

void Stints::end(OperationId id, Instant time) {
  const auto stint = std::ranges::find(stints_, id, &Stint::open);
  if (stint == stints_.end()) return;
  Step& step = stint->turns.back().steps.back();
  step.time.end = std::max(time, step.time.begin);
  stint->open.reset();
  if (stint->turns.size() > kMostTurns) cut(*stint, kMostTurns / 2);
  while (!stints_.empty() && !stints_.front().open && stints_.front().idle_since() < time - 2 * kAnswerGrace) {
    close(stints_.front());
    stints_.pop_front();
  }
}

void Stints::dismiss(OperationId id) {
  const auto stint = std::ranges::find(stints_, id, &Stint::open);
  if (stint == stints_.end()) return;
  stint->open.reset();
  Turn& turn = stint->turns.back();
  turn.calls -= turn.steps.back().kind == Operation::Kind::call ? 1 : 0;
  turn.steps.pop_back();
  if (!turn.steps.empty()) return;
  if (turn.record) in_turns_.erase(turn.record->arrival);
  stint->turns.pop_back();
  if (stint->turns.empty()) stints_.erase(stint);
}

void Stints::lose_track() {
  stints_.clear();
  waiting_.clear();
  in_turns_.clear();
  pauses_for_records_ = {};
  has_lost_track_ = true;
}

void Stints::settle(Instant now, bool is_last) {
  const Instant idle_by = now - (is_last ? Duration{} : 2 * kAnswerGrace);
  const auto is_old = [&](const Turn& turn) { return is_last || turn.steps.back().time.end < now - kBetweenFetches; };
  for (auto stint = stints_.begin(); stint != stints_.end();) {
    if (!stint->open && stint->idle_since() <= idle_by) {
      close(*stint);
      stint = stints_.erase(stint);
    } else {
      const auto young = std::find_if_not(stint->turns.begin(), std::prev(stint->turns.end()), is_old);
      const auto old = static_cast<std::size_t>(young - stint->turns.begin());
      cut(*stint++, old);
    }
  }
  if (!is_busy_since(now - kBetweenFetches) || !does_each_call()) pass_over(now - kShortestLongPoll);
  std::erase_if(finishes_, [&](const auto& entry) { return entry.second.earliest < now - 2 * kRecentPast; });
}

void Stints::cut(Stint& stint, std::size_t turns) {
  if (turns == 0) return;
  conclude(stint, turns, false);
  stint.turns.erase(stint.turns.begin(), stint.turns.begin() + static_cast<std::ptrdiff_t>(turns));
  stint.is_cut = true;
}

void Stints::close(const Stint& stint) {
  for (const Turn& turn : stint.turns) {
    if (turn.record) called_.vote(turn.calls > 0);
  }
  if (stint.turns.size() == 1 && stint.turns.front().record && !stint.is_cut) learn(stint.turns.front());
  conclude(stint, stint.turns.size(), true);
  const auto may_serve_them = [&](const Stint& other) {
    return &other != &stint && other.began <= stint.idle_since() && (other.open || other.idle_since() >= stint.began);
  };
  if (std::ranges::none_of(stints_, may_serve_them)) pass_over(stint.began - kReactionTime);
}

void Stints::pass_over(Instant before) {
  for (; !waiting_.empty() && waiting_.front().arrived < before; waiting_.pop_front()) called_.vote(false);
}

void Stints::learn(const Turn& turn) {
  const auto first = std::ranges::find(turn.steps, Operation::Kind::call, &Step::kind);
  if (first == turn.steps.end()) return;
  const Routine routine{first->peer, turn.calls};
  if (routines_lead_ == 0) routine_ = routine;
  routines_lead_ = std::min(routines_lead_ + (routine == routine_ ? 1 : -1), kSafeLead);
}

// Its usual calls are the record's for sure, and so is any long step that was seen.
Interval Stints::end_of(const Turn& turn) const {
  Interval end{turn.record ? turn.record->arrived : Instant{}, turn.steps.back().time.end};
  std::size_t calls = 0;
  for (const Step& step : turn.steps) {
    const bool is_usual = step.kind == Operation::Kind::call && ++calls <= usual_calls();
    const bool is_own = step.time.length() >= kShortestOwnStep && step.sight != Sight::supposed && turn.calls > 0;
    const Duration blur = step.sight == Sight::read ? kAnswerGrace / 2 : Duration{};
    if (is_usual || is_own) end.begin = std::max(end.begin, step.time.end - blur);
    end.end = std::max(end.end, step.time.end + 2 * blur);
  }
  return end;
}

// A call too many in one turn may have been an earlier record's, which puts every turn since then off by one.
// Records that came together may have been taken in any order, or finished together.
void Stints::conclude(const Stint& stint, std::size_t turns, bool is_closed) {
  std::vector<Interval> ends(stint.turns.size());
  std::ranges::transform(stint.turns, ends.begin(), [this](const Turn& turn) { return end_of(turn); });
  std::vector<Instant> latest_ends(ends.size());
  std::size_t surplus = 0;
  std::map<Instant, Interval> ends_by_arrival;
  for (std::size_t i = stint.turns.size(); i-- > 0;) {
    const Turn& turn = stint.turns[i];
    const std::size_t latest = std::min(i + (surplus + usual_calls() - 1) / usual_calls(), ends.size() - 1);
    const Interval end{ends[i].begin, latest_ends[i] = ends[latest].end};
    surplus += turn.calls - std::min(turn.calls, turn.record ? usual_calls() : 0);
    if (!turn.record) continue;
    Interval& together = ends_by_arrival.try_emplace(turn.record->arrived, end).first->second;
    together = {std::min(together.begin, end.begin), std::max(together.end, end.end)};
  }
  for (std::size_t i = 0; i < turns; ++i) {
    const auto& [record, steps, calls] = stint.turns[i];
    if (record) in_turns_.erase(record->arrival);
    if (!record || (record->was_put_aside && !does_each_call())) continue;
    const Interval together = ends_by_arrival.at(record->arrived);
    const Instant latest = record->was_put_aside ? ends.back().end : latest_ends[i];
    open_bounded(finishes_, record->arrival, 2 * kMostUncalled) = {
        .start = std::max(steps.front().time.begin, record->arrived),
        .earliest = record->was_put_aside ? record->arrived : together.begin,
        .latest = is_closed ? std::optional{latest} : std::nullopt,
        .latest_together = together.end};
  }
}

bool Stints::is_prompted(Instant time) const {
  return !waiting_.empty() && waiting_.back().arrived >= time - kReactionTime;
}

bool Stints::is_busy_since(Instant time) const {
  return std::ranges::any_of(stints_, [time](const Stint& each) { return each.open || each.idle_since() >= time; });
}

bool Stints::does_each_call() const { return called_.weight() >= 2 && called_.value() >= kNearlyEach; }

bool Stints::awaits_records() const { return do_records_end_pauses(kPausesToProve); }

bool Stints::is_unfinished(const Record& record, Instant now) const {
  const auto waits = std::ranges::lower_bound(waiting_, record.arrival, {}, &Waiting::arrival);
  if (waits == waiting_.end() || waits->arrival != record.arrival) return in_turns_.contains(record.arrival);
  return does_each_call() && now - waits->arrived < kRecentPast;
}

std::optional<Instant> Stints::narrow(Work& work) {
  const auto found = finishes_.extract(work.records.front().arrival);
  if (!found) return std::nullopt;
  const auto [start, earliest, latest, latest_together] = found.mapped();
  work.earliest_end = earliest;
  work.end = std::max(work.end, earliest);
  // It may compute a little after its last operation.
  if (latest && work.end > std::max(*latest, latest_together) + kReactionTime) work.end = *latest;
  work.may_be_unfinished = !latest && (work.may_be_unfinished || work.latest_end < work.end);
  if (latest) work.latest_end = std::max(work.end, *latest);
  work.unseen_wait = std::max(latest_together - work.latest_end.value_or(work.end), Duration{});
  work.start = std::min(start, work.end);
  return latest ? std::optional{std::max(*latest, latest_together)} : std::nullopt;
}

}  // namespace whylag::analysis
