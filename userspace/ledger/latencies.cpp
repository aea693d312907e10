#include "ledger/latencies.h"

namespace whylag::ledger {
namespace {

// The fetch that is in flight at attach is never seen. So little waiting is split as the rest was.
constexpr double kMostUnseenShare = 0.05;

}  // namespace

void Latencies::add(const std::string& topic, const Journey& journey) {
  const Duration latency = journey.finished - journey.created;
  all_.add(latency);
  by_topic_[topic].add(latency);
  processing_ += journey.finished - journey.taken;
  if (journey.arrived) {
    const Instant arrived = std::clamp(*journey.arrived, journey.created, journey.taken);
    unfetched_ += arrived - journey.created;
    queued_ += journey.taken - arrived;
  } else {
    arrival_unseen_ += journey.taken - journey.created;
  }
}

std::optional<Latency> Latencies::summary() const {
  if (count() == 0) return std::nullopt;
  const auto mean = [&](Span sum) { return std::chrono::round<Duration>(sum / static_cast<double>(count())); };
  Latency latency;
  latency.p50 = all_.percentile(50);
  latency.p95 = all_.percentile(95);
  latency.p99 = all_.percentile(99);
  latency.max = all_.max();
  latency.processing = mean(processing_);
  const Span seen = unfetched_ + queued_;
  if (seen > Span::zero() && arrival_unseen_ <= (seen + arrival_unseen_) * kMostUnseenShare) {
    const double scale = (seen + arrival_unseen_) / seen;
    latency.unfetched = mean(unfetched_ * scale);
    latency.queued = mean(queued_ * scale);
  }
  return latency;
}

std::map<std::string, Duration> Latencies::p99_by_topic() const {
  std::map<std::string, Duration> percentiles;
  for (const auto& [topic, histogram] : by_topic_) percentiles[topic] = histogram.percentile(99);
  return percentiles;
}

}  // namespace whylag::ledger
