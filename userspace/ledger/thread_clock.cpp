#include "ledger/thread_clock.h"

#include <algorithm>

#include "whylag/observations.h"

namespace whylag::ledger {
namespace {

// 4 MB/s, which is slower than common parsers of JSON, CSV and XML in interpreted languages.
constexpr Duration kParseAllowancePerByte{250};
constexpr std::size_t kMostHeldSegments = 4096;
// The kernel skips a sample that falls inside another tool's BPF program.
constexpr Duration kLongestUnsampledRun = 3 * CpuSample::kEvery;

}  // namespace

void ThreadClock::run(Instant end) {
  compute(is_sampled_ && end - now_ > kLongestUnsampledRun ? now_ + CpuSample::kEvery : end);
  spend(end, Reason::contended);
}

void ThreadClock::run_to_sample(Instant end) {
  is_sampled_ = true;
  run(end);
}

void ThreadClock::compute(Instant end) {
  if (parsing_ && end > now_) {
    const Duration parsed = std::min(parsing_->allowance, end - now_);
    parsing_->allowance -= parsed;
    spend(now_ + parsed, parsing_->reason);
  }
  spend(end, Reason::cpu);
}

void ThreadClock::spend(Instant end, Reason reason, std::uint64_t count) { book(end, reason, count, false); }

void ThreadClock::defer(Instant end, Reason unless_explained) { book(end, unless_explained, 0, true); }

void ThreadClock::book(Instant end, Reason reason, std::uint64_t count, bool is_deferred) {
  if (end <= now_ && count == 0) return;
  const Segment segment{now_, std::max(end, now_), reason, count};
  now_ = segment.end;
  if (held_.empty() && !is_deferred) {
    sink_(segment);
    return;
  }
  held_.push_back({segment, is_deferred});
  if (held_.size() > kMostHeldSegments) settle();
}

void ThreadClock::settle(std::optional<Reason> explanation) {
  for (auto& [segment, is_deferred] : held_) {
    if (is_deferred && explanation) segment.reason = *explanation;
    if (is_deferred && segment.reason == Reason::sleep) segment.count = 1;
    sink_(segment);
  }
  held_.clear();
}

std::optional<Instant> ThreadClock::deferred_since() const {
  return held_.empty() ? std::nullopt : std::optional{held_.front().segment.begin};
}

void ThreadClock::read_file(Reason parse, std::uint64_t bytes) {
  if (!parsing_ || parsing_->reason != parse) {
    parsing_ = {parse, {}};
    count(parse);
  }
  parsing_->allowance += kParseAllowancePerByte * static_cast<Duration::rep>(bytes);
}

}  // namespace whylag::ledger
