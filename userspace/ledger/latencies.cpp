#include "ledger/latencies.h"

#include <bit>

namespace whylag::ledger {
namespace {

// The fetch that is in flight at attach is never seen. So little waiting is split as the rest was.
constexpr double kMostUnseenShare = 0.05;
constexpr std::int64_t kMostColumns = 128;

void add_to(Heatmap& heatmap, Duration finished, Duration latency) {
  while (finished / heatmap.column_width >= kMostColumns) {
    heatmap.column_width *= 2;
    for (const auto& [cell, count] : std::exchange(heatmap.counts, {}))
      heatmap.counts[{cell.first / 2, cell.second}] += count;
  }
  const auto milliseconds = static_cast<std::uint64_t>(latency / std::chrono::milliseconds{1});
  ++heatmap.counts[{finished / heatmap.column_width, static_cast<int>(std::bit_width(milliseconds))}];
}

}  // namespace

void Latencies::add(const std::string& topic, const Journey& journey, Instant window_start) {
  const Duration latency = journey.finished - journey.created;
  all_.add(latency);
  add_to(heatmap_, journey.finished - window_start, latency);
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
  latency.heatmap = heatmap_;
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
