#include "analysis/waits/thread_clock.h"

namespace whylag::analysis {
namespace {

// 4 MB/s, which is slower than common parsers of JSON, CSV and XML in interpreted languages.
constexpr Duration kParseAllowancePerByte{250};
constexpr std::uint64_t kLargestRead = std::uint64_t{1} << 32U;

}  // namespace

bool ThreadClock::lacks_samples_until(Instant end) const { return is_sampled_ && end - now_ > kLongestUnsampledRun; }

void ThreadClock::run(Instant end) {
  const Instant computed = lacks_samples_until(end) ? now_ + CpuSample::kEvery : end;
  const Duration parsed = std::clamp(computed - now_, Duration::zero(), parsing_.allowance);
  parsing_.allowance -= parsed;
  spend(now_ + parsed, {parsing_.reason});
  spend(computed, {reason::cpu});
  spend(end, {reason::contended});
}

Cause ThreadClock::run_to_sample(Instant end) {
  is_sampled_ = true;
  run(end);
  return parsing_.allowance > Duration::zero() ? Cause::parse : Cause::cpu;
}

void ThreadClock::spend(Instant end, const Occupation& what, std::uint32_t count, bool is_deferred) {
  if (end <= now_ && count == 0) return;
  const ThreadSpan span{thread_, {now_, std::max(end, now_)}, what, count, is_deferred};
  now_ = span.time.end;
  if (held_.empty() && !is_deferred) return write(span);
  held_.push_back(span);
  if (held_.size() > kMostHeldSpans) settle();
}

void ThreadClock::write(const ThreadSpan& span) {
  recent_.append(span.time, span.what.reason);
  journal_.push_back({span.time.begin, span});
}

void ThreadClock::settle(std::optional<Reason> explanation, Tid waker) {
  for (ThreadSpan& span : held_) {
    const bool was_deferred = std::exchange(span.is_provisional, false);
    if (was_deferred && explanation) std::tie(span.what.reason, span.what.waker) = std::tie(*explanation, waker);
    if (was_deferred && span.what.reason == reason::sleep) span.count = 1;
    write(span);
  }
  held_.clear();
}

void ThreadClock::guess_until(Instant end, const std::optional<Occupation>& rest) const {
  const auto guess = [&](Interval time, const Occupation& what) {
    if (time.begin < end)
      journal_.push_back({time.begin, ThreadSpan{thread_, {time.begin, std::min(time.end, end)}, what, 0, true}});
  };
  for (const ThreadSpan& span : held_) guess(span.time, span.what);
  if (rest) guess({now_, end}, *rest);
}

void ThreadClock::read_file(Reason parse, std::uint64_t bytes) {
  if (parsing_.reason != parse) {
    parsing_ = {parse};
    spend(now_, {parse}, 1);
  }
  const auto allowance = kParseAllowancePerByte * static_cast<Duration::rep>(std::min(bytes, kLargestRead));
  parsing_.allowance = std::min<Duration>(parsing_.allowance + allowance, 24h);
}

}  // namespace whylag::analysis
