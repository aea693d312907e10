#include "analysis/window/latencies.h"

#include <bit>

namespace whylag::analysis {
namespace {

// The fetch that is in flight at attach is never seen. So little waiting is split as the rest was.
constexpr double kMostUnseenShare = 0.05;
constexpr std::int64_t kMostColumns = 128;

void double_columns(Heatmap& heatmap) {
  heatmap.column_width *= 2;
  for (const auto& [cell, count] : std::exchange(heatmap.counts, {}))
    heatmap.counts[{cell.first / 2, cell.second}] += count;
}

}  // namespace

void add_latency(Heatmap& heatmap, Interval time, std::uint64_t records) {
  const auto row = std::bit_width(static_cast<std::uint64_t>(time.length() / std::chrono::milliseconds{1}));
  heatmap.counts[{(time.end - heatmap.origin) / heatmap.column_width, static_cast<int>(row)}] += records;
  narrow(heatmap, kMostColumns);
}

void add_totals(TopicTotals& totals, const TopicTotals& more) {
  totals.records += more.records;
  totals.over_budget += more.over_budget;
  totals.unproven += more.unproven;
  totals.latencies.add(more.latencies);
  totals.buckets += more.buckets;
  totals.unfetched += more.unfetched;
  totals.queued += more.queued;
  totals.arrival_unseen += more.arrival_unseen;
  totals.processing += more.processing;
  for (const auto& [cause, time] : more.causes) totals.causes[cause] += time;
}

void add_heatmap(Heatmap& heatmap, Heatmap more) {
  heatmap.origin = more.origin;
  while (heatmap.column_width < more.column_width) double_columns(heatmap);
  while (more.column_width < heatmap.column_width) double_columns(more);
  for (const auto& [cell, count] : more.counts) heatmap.counts[cell] += count;
  narrow(heatmap, kMostColumns);
}

void narrow(Heatmap& heatmap, std::int64_t most_columns) {
  const auto& cells = heatmap.counts;
  while (!cells.empty() && cells.rbegin()->first.first - cells.begin()->first.first >= most_columns)
    double_columns(heatmap);
}

void summarise_latency(ConsumerReport& report, Causes causes, Heatmap heatmap) {
  TopicTotals all;
  report.evidence.p99_by_topic.clear();
  for (const auto& [name, topic] : report.totals.topics) {
    add_totals(all, topic);
    if (topic.latencies.count() > 0) report.evidence.p99_by_topic[name] = topic.latencies.percentile(99);
  }
  Latencies& latencies = all.latencies;
  latencies.add_untimed(report.totals.untimed_records + all.records - std::min(all.records, latencies.count()));
  const auto count = static_cast<double>(latencies.count());
  report.evidence.late_time =
      weighted_sum(report.totals.late_time, count / (count + 1), report.totals.waiting_time, 1 / (count + 1));
  report.latency.reset();
  if (latencies.count() == 0) return;

  const auto mean = [count](Span sum) { return std::chrono::round<Duration>(sum / count); };
  Latency latency{latencies.percentile(50), latencies.percentile(95), latencies.percentile(99), latencies.max()};
  latency.processing = mean(all.processing);
  latency.causes = std::move(causes);
  latency.heatmap = std::move(heatmap);
  const Span seen = all.unfetched + all.queued;
  if (seen > Span::zero() && all.arrival_unseen <= (seen + all.arrival_unseen) * kMostUnseenShare) {
    const double scale = (seen + all.arrival_unseen) / seen;
    latency.unfetched = mean(all.unfetched * scale);
    latency.queued = mean(all.queued * scale);
  }
  report.latency = std::move(latency);
}

Causes weighted_sum(const Causes& some, double weight, const Causes& more, double weight_of_more) {
  // A peer's kind may be learnt late, so only a purpose tells two of its entries apart.
  using Key = std::tuple<Cause, std::string_view, std::string_view>;
  std::map<Key, std::size_t> places;
  Causes sum;
  for (const auto& [causes, times] : {std::pair{&some, weight}, std::pair{&more, weight_of_more}}) {
    for (const CauseTime& entry : *causes) {
      const bool is_protocol = std::ranges::count(kNames<Protocol>, entry.kind) > 0;
      const auto [place, is_new] =
          places.try_emplace({entry.cause, entry.target, is_protocol ? std::string_view{} : entry.kind}, sum.size());
      if (is_new) sum.push_back({entry.cause, entry.target});
      CauseTime& total = sum[place->second];
      if (!entry.kind.empty()) total.kind = entry.kind;
      total.time += std::chrono::round<Duration>(entry.time * times);
      if (entry.count) total.count = total.count.value_or(0) + *entry.count;
    }
  }
  std::erase_if(sum, [](const CauseTime& entry) { return entry.time <= Duration::zero(); });
  std::ranges::stable_sort(sum, std::greater{}, &CauseTime::time);
  return sum;
}

}  // namespace whylag::analysis
