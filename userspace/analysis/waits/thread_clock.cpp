#include "analysis/waits/thread_clock.h"

#include "analysis/time_limits.h"

namespace whylag::analysis {
namespace {

// 4 MB/s, which is slower than common parsers of JSON, CSV and XML in interpreted languages.
constexpr Duration kParseAllowancePerByte{250};
constexpr std::uint64_t kLargestRead = std::uint64_t{1} << 32U;
constexpr std::size_t kMostHeldSpans = 4096;

}  // namespace

void ThreadClock::run(Instant end) {
  const Instant computed = is_sampled_ && end - now_ > kLongestUnsampledRun ? now_ + CpuSample::kEvery : end;
  if (parsing_ && computed > now_) {
    const Duration parsed = std::min(parsing_->allowance, computed - now_);
    parsing_->allowance -= parsed;
    spend(now_ + parsed, {parsing_->reason});
  }
  spend(computed, {Reason::cpu});
  spend(end, {Reason::contended});
}

void ThreadClock::run_to_sample(Instant end) {
  is_sampled_ = true;
  run(end);
}

void ThreadClock::book(Instant end, const Occupation& what, std::uint32_t count, bool is_deferred) {
  if (end <= now_ && count == 0) return;
  const ThreadSpan span{thread_, {now_, std::max(end, now_)}, what, count};
  now_ = span.time.end;
  if (held_.empty() && !is_deferred) return sink_(span);
  held_.push_back({span, is_deferred});
  if (held_.size() > kMostHeldSpans) settle();
}

void ThreadClock::settle(std::optional<Reason> explanation, Tid waker) {
  for (auto& [span, is_deferred] : held_) {
    if (is_deferred && explanation) std::tie(span.what.reason, span.what.waker) = std::tie(*explanation, waker);
    if (is_deferred && span.what.reason == Reason::sleep) span.count = 1;
    sink_(span);
  }
  held_.clear();
}

std::optional<Instant> ThreadClock::deferred_since() const {
  return held_.empty() ? std::nullopt : std::optional{held_.front().span.time.begin};
}

void ThreadClock::guess_until(Instant end, const std::optional<Occupation>& rest) const {
  const auto guess = [&](Interval time, const Occupation& what) {
    if (time.begin < end) sink_({thread_, {time.begin, std::min(time.end, end)}, what, 0, true});
  };
  for (const Held& held : held_) guess(held.span.time, held.span.what);
  if (rest) guess({now_, end}, *rest);
}

void ThreadClock::read_file(Reason parse, std::uint64_t bytes) {
  if (!parsing_ || parsing_->reason != parse) {
    parsing_ = {parse, {}};
    spend(now_, {parse}, 1);
  }
  const auto allowance = kParseAllowancePerByte * static_cast<Duration::rep>(std::min(bytes, kLargestRead));
  parsing_->allowance = std::min<Duration>(parsing_->allowance + allowance, 24h);
}

}  // namespace whylag::analysis
