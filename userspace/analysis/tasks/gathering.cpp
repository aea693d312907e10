#include "analysis/tasks/gathering.h"

#include "analysis/bounds.h"
#include "analysis/time_limits.h"

namespace whylag::analysis {
namespace {

constexpr std::uint64_t kFewestGathered = 3;
constexpr std::size_t kFlushesToDecide = 3;

}  // namespace

void Gathering::on_records(Instant time, std::uint64_t count) {
  end_burst_before(time);
  if (time - std::exchange(came_at_, time) > kBackToBack) committed_at_once_.add(0, 1);
  has_uncommitted_ = true;
  unanswered_ = {unanswered_ ? unanswered_->begin : time, time};
  // Those that come while the handler is at work wait behind that work, whether they are gathered or not.
  if (burst_ && time <= burst_->time.end + kBackToBack) return;
  round_ = {round_.records + count, {round_.records == 0 ? time : round_.came.begin, time}};
}

void Gathering::on_time(Interval time, Cause cause, std::uint64_t count) {
  end_burst_before(time.begin);
  if (cause == Cause::idle || cause == Cause::unknown || cause == Cause::gc || cause == Cause::rebalance) return;
  if (cause == Cause::call || cause == Cause::disk) return add_work(time, true, cause == Cause::call ? count : 0);
  if (cause != Cause::cpu && cause != Cause::cpu_wait) {
    if (burst_ && !burst_->is_committed) burst_->time.end = std::max(burst_->time.end, time.end);
    return;
  }
  if (burst_ && time.begin <= burst_->busy_until + kBackToBack && !burst_->is_committed)
    burst_->busy_until = std::max(burst_->busy_until, std::min(time.end, burst_->time.end + kAnswerGrace));
  if (time.begin - run_.end > kShortestIdle) std::tie(run_.begin, computed_) = std::tuple{time.begin, Duration{}};
  run_.end = time.end;
  computed_ += cause == Cause::cpu ? time.length() : Duration{};
  if (burst_ && run_.begin <= burst_->time.end + kBackToBack && !burst_->is_committed && !burst_->has_io) {
    burst_->time.end = time.end;
  } else if (computed_ >= kReactionTime) {
    add_work(run_, false, 0);
  }
}

void Gathering::note_response(Instant time) {
  const auto came = std::exchange(unanswered_, std::nullopt);
  if (!came) return;
  const bool has_lingered = time - came->end > kReactionTime && time - came->begin < kShortestLongPoll;
  lingering_.vote(has_lingered);
  if (has_lingered) lingered_seconds_.add(to_seconds(time - came->begin), 1);
}

Duration Gathering::usual_lingering() const {
  return lingering_.value() > 1.0 / 3 ? std::chrono::round<Duration>(2s * lingered_seconds_.value()) : Duration{};
}

void Gathering::add_work(Interval time, bool is_io, std::uint64_t calls) {
  if (is_io) note_response(time.begin);
  // A commit in the middle of it is one that came round by the clock.
  if (burst_ && time.begin < burst_->time.end + kNextToNothing && time.end > burst_->time.end + kReactionTime)
    burst_->is_committed = false;
  if (burst_ && burst_->is_committed) end_burst_before(Instant::max());
  if (!burst_) burst_ = {time, std::exchange(round_, {}), 0, std::exchange(commits_, 0)};
  burst_->time.end = std::max(burst_->time.end, time.end);
  burst_->busy_until = std::max(burst_->busy_until, time.end);
  burst_->calls += calls;
  burst_->has_io |= is_io;
  if (time.begin - burst_->time.begin > Duration::zero()) round_ = {};
}

void Gathering::on_commit(Instant time) {
  if (std::exchange(has_uncommitted_, false)) committed_at_once_.add(1, 0);
  if (!on_commit_or_heartbeat(time) && round_.records > 0) ++commits_;
}

bool Gathering::on_commit_or_heartbeat(Instant time) {
  note_response(time);
  if (!burst_ || time - kReactionTime > std::max(burst_->time.end, burst_->busy_until)) return false;
  return burst_->is_committed = true;
}

void Gathering::end_burst_before(Instant time) {
  if (!burst_ || time - kReactionTime <= std::max(burst_->time.end, burst_->busy_until)) return;
  const Burst burst = *std::exchange(burst_, std::nullopt);
  run_ = {};
  const auto& [records, came] = burst.round;
  const auto weight = static_cast<double>(records);
  const bool were_put_aside = records > 0 && burst.time.begin - came.begin > 2 * kReactionTime;
  if ((burst.has_io || burst.is_committed) && (were_put_aside || !flushes_.empty())) writes_.push_back(burst.time);
  if (writes_.size() > kMostCalls) writes_.pop_front();
  // A commit that comes first speaks against it, though some clients commit whatever they have handed over.
  const bool is_committed_first = std::cmp_greater_equal(burst.commits_before, kFewestGathered);
  // Long computing may as well be one record's.
  const bool ends_in_commit = burst.is_committed && !is_committed_first && !committed_at_once_.is_majority();
  const bool may_be_flush = burst.has_io || (ends_in_commit && burst.time.length() < kShortestLongPoll);
  if (!were_put_aside || !may_be_flush) {
    // A pause for some other reason does not end a round.
    if (were_put_aside) round_ = {records + round_.records, {came.begin, std::max(came.end, round_.came.end)}};
    for (RecentShare* share : {&sure_, &even_}) share->add(0, were_put_aside ? 0 : weight);
    return;
  }
  add_flush(burst, is_committed_first);
}

void Gathering::add_flush(const Burst& burst, bool is_committed_first) {
  const auto& [records, came] = burst.round;
  const auto weight = static_cast<double>(records);
  const std::size_t known = flushes_.size();
  const Duration gap = known > 0 ? burst.time.begin - flushes_.back().time.end : Duration{};
  // The first round was seen only in part.
  const bool is_even =
      known >= 2 && ((records == flushes_.back().round.records && records >= kFewestGathered) ||
                     std::chrono::abs(gap - (flushes_.back().time.begin - flushes_[known - 2].time.end)) <= gap / 4);
  const bool is_unprompted = burst.time.begin - came.end > kReactionTime;
  const bool has_call_for_each = records >= kFewestGathered && burst.calls >= records;
  const auto signs =
      std::ranges::count(std::array{is_even, is_unprompted, burst.is_committed, has_call_for_each}, true) -
      (is_committed_first ? 1 : 0);
  if (signs >= 2 || known >= 2) sure_.add(signs >= 2 ? weight : 0, weight);
  even_.add(records >= kFewestGathered && (is_even || known < 2 || burst.is_committed) ? weight : 0, weight);
  flushes_.push_back(burst);
  if (flushes_.size() > kMostLinks) flushes_.pop_front();
}

Duration Gathering::patience() const {
  return std::max(kRecentPast, 3 * (flushes_.back().time.end - flushes_.back().round.came.begin));
}

std::optional<Interval> Gathering::flush_after(Instant came, Instant now) {
  end_burst_before(now);
  if (!is_established()) return std::nullopt;
  const auto write = std::ranges::lower_bound(writes_, came - kBackToBack, {}, &Interval::begin);
  if (write == writes_.end()) return now - came > patience() ? std::optional{Interval{now, now}} : std::nullopt;
  return came >= flushes_.front().round.came.begin - kReactionTime ? std::optional{*write} : std::nullopt;
}

bool Gathering::is_undecided(Instant came, Instant now) {
  end_burst_before(now);
  if (flushes_.empty() || now - came > patience() || came < flushes_.front().round.came.begin) return false;
  const bool has_had_its_chances =
      flushes_.size() >= kFlushesToDecide && came < flushes_[flushes_.size() - kFlushesToDecide].time.begin;
  return is_established() || (even_.is_majority() && !has_had_its_chances);
}

bool Gathering::is_suspected(Instant now) const {
  return !is_established() && even_.is_majority() && now - flushes_.back().time.end <= patience();
}

}  // namespace whylag::analysis
