#include <algorithm>
#include <sstream>
#include <utility>

#include "output/formats.h"
#include "output/printable.h"
#include "whylag/units.h"

namespace whylag::output {
namespace {

constexpr std::size_t kWidth = 100;
constexpr std::size_t kLabelWidth = 12;
constexpr std::size_t kBarWidth = 10;
constexpr std::size_t kMostRows = 10;
constexpr std::size_t kMostTraceIds = 3;

// Every line goes through here, so nothing from outside reaches the terminal as a control code.
class Page {
 public:
  template <typename... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    std::string text = printable(fmt::format(format, std::forward<Arguments>(arguments)...));
    text.erase(text.find_last_not_of(' ') + 1);
    text_ += text + "\n";
  }

  void paragraph(std::string label, const std::string& text) {
    std::istringstream words{printable(text)};
    std::string row;
    for (std::string word; words >> word; row += " " + word) {
      if (row.empty() || kLabelWidth + row.size() + 1 + word.size() <= kWidth) continue;
      line("{:<{}}{}", std::exchange(label, {}), kLabelWidth, std::exchange(row, {}));
    }
    line("{:<{}}{}", label, kLabelWidth, row);
  }

  template <typename Row, typename Print>
  void rows(const std::vector<Row>& all, Print print) {
    for (const Row& row : std::span{all}.first(std::min(all.size(), kMostRows))) print(row);
    if (all.size() > kMostRows) line("  and {} more, in --format json", show_count(all.size() - kMostRows));
    line("");
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

std::string subject_of(const CauseTime& entry) {
  return entry.kind.empty() ? entry.target : entry.kind + " " + entry.target;
}

// Those of the largest three that have a twentieth of the time.
std::string main_causes(const Causes& causes) {
  std::vector<std::string> parts;
  for (const CauseTime& entry : causes) {
    if (parts.size() == 3 || entry.time < total_of(causes) / 20) break;
    const std::string subject = subject_of(entry);
    parts.push_back(
        fmt::format("{}{}{} {}", name_of(entry.cause), subject.empty() ? "" : " ", subject, show(entry.time)));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

template <typename Value>
std::string or_unknown(const std::optional<Value>& value) {
  if (!value) return "?";
  if constexpr (std::is_integral_v<Value>) {
    return std::to_string(*value);
  } else {
    return show(*value);
  }
}

void print_heading(Page& page, const ConsumerReport& consumer, Duration window) {
  page.line("{}   pid {}   {}{}   {}{}", consumer.group.value_or("(no group)"),
            static_cast<std::uint32_t>(consumer.pid), consumer.command,
            consumer.library.empty() ? "" : " (" + consumer.library + ")",
            consumer.records ? show_count(*consumer.records, "record") + " in " : "", show(window));
  page.line("");
  std::string state{name_of(consumer.verdict.state)};
  std::ranges::transform(state, state.begin(), [](char letter) { return static_cast<char>(letter - 'a' + 'A'); });
  page.paragraph(state, consumer.verdict.summary);
  page.line("");
}

void print_handler_time(Page& page, const ConsumerReport& consumer) {
  const Duration total = total_of(consumer.handler_time);
  Causes shown = consumer.handler_time;
  std::erase_if(shown, [&](const CauseTime& entry) { return entry.time < total / 1000; });
  if (shown.empty()) return;
  std::size_t width = 12;
  for (const CauseTime& entry : std::span{shown}.first(std::min(shown.size(), kMostRows))) {
    width = std::max(width, printable(subject_of(entry)).size());
  }
  page.line("{:<{}}{:>6}{:>9}{:>9}", "HANDLER TIME", 14 + width + kBarWidth, "share", "time", "count");
  page.rows(shown, [&](const CauseTime& entry) {
    const auto filled = static_cast<std::size_t>(std::lround(to_seconds(entry.time) / to_seconds(total) * kBarWidth));
    page.line("  {:<10}{:<{}}  {:.<{}}{:>6}{:>9}{:>9}", name_of(entry.cause), printable(subject_of(entry)), width,
              std::string(filled, '#'), kBarWidth, show_share(entry.time, total), show(entry.time),
              entry.count ? show_count(*entry.count) : "");
  });
}

void print_slow_work(Page& page, const SlowWork& work) {
  std::vector<std::string> ranges;
  for (const OffsetRange& range : work.ranges) {
    ranges.push_back(fmt::format("{} @{}", show(range.partition), range.first));
    if (range.last != range.first) ranges.back() += fmt::format("-{}", range.last);
  }
  if (ranges.empty()) ranges.emplace_back("offsets not seen");
  std::string remark;
  if (work.delayed_records > 0) remark = "   delayed " + show_count(work.delayed_records, "other");
  if (work.in_progress) remark = "   still in progress";
  page.line("  {}   {}{}{}", fmt::join(ranges, ", "), work.in_progress || work.began_before_window ? "over " : "",
            show(work.time), remark);
  if (!work.causes.empty()) page.line("      {}", main_causes(work.causes));
  const std::size_t traces = work.trace_ids.size();
  for (std::size_t i = 0; i < std::min(traces, kMostTraceIds); ++i) {
    const bool is_last_shown = i + 1 == kMostTraceIds && traces > kMostTraceIds;
    page.line("      trace {}{}", work.trace_ids[i],
              is_last_shown ? fmt::format(" and {} more", traces - kMostTraceIds) : "");
  }
}

void print_partitions(Page& page, std::vector<PartitionLag> partitions) {
  if (partitions.empty()) return;
  std::ranges::stable_sort(partitions, std::greater{}, [](const PartitionLag& lag) {
    return std::pair{lag.age, lag.records};
  });
  std::size_t width = 10;
  for (const PartitionLag& lag : partitions) width = std::max(width, printable(show(lag.partition)).size());
  page.line("{:<{}}{:>13}{:>13}{:>11}{:>9}", "PARTITIONS", width + 2, "position", "end", "lag", "behind");
  page.rows(partitions, [&](const PartitionLag& lag) {
    page.line("  {:<{}}{:>13}{:>13}{:>11}{:>9}", printable(show(lag.partition)), width, or_unknown(lag.position),
              or_unknown(lag.end), or_unknown(lag.records), or_unknown(lag.age));
  });
}

void print_rebalances(Page& page, const std::vector<Rebalance>& rebalances, const Clocks& clocks) {
  if (rebalances.empty()) return page.paragraph("REBALANCES", "none seen");
  page.line("REBALANCES");
  page.rows(rebalances, [&](const Rebalance& rebalance) {
    page.line("  {}   took {}, paused {}   trigger {}{}", to_iso8601(clocks.to_wall(rebalance.start)).substr(11),
              show(rebalance.time), show(rebalance.paused), name_of(rebalance.trigger),
              rebalance.in_progress ? "   still in progress" : "");
    if (!rebalance.reason.empty()) page.line("      the client says: {}", rebalance.reason);
  });
}

std::string coverage_of(const ConsumerReport& consumer, const ProbeHealth& probe) {
  constexpr auto kPrecisions = names("exact records", "exact batches", "ranges of offsets");
  std::string text{kPrecisions.at(static_cast<std::size_t>(consumer.precision))};
  if (consumer.transport) text += fmt::format(", {}", name_of(*consumer.transport));
  text += fmt::format(", {} lost", show_count(probe.lost_events, "event"));
  return probe.decode_errors == 0 ? text : text + ", " + show_count(probe.decode_errors, "decode error");
}

void print_consumer(Page& page, const ConsumerReport& consumer, const Report& report) {
  print_heading(page, consumer, report.length);
  print_handler_time(page, consumer);
  if (!consumer.slow_work.empty()) {
    page.line("SLOWEST RECORDS");
    page.rows(consumer.slow_work, [&](const SlowWork& work) { print_slow_work(page, work); });
  }
  print_partitions(page, consumer.partitions);
  print_rebalances(page, consumer.rebalances, report.start);
  if (const auto& latency = consumer.latency) {
    page.paragraph("LATENCY", fmt::format("p50 {}, p95 {}, p99 {}, max {}", show(latency->p50), show(latency->p95),
                                          show(latency->p99), show(latency->max)));
    page.paragraph("", fmt::format("mean {}: {}", show(total_of(latency->causes)), main_causes(latency->causes)));
  }
  if (!consumer.verdict.advice.empty()) page.paragraph("NEXT", consumer.verdict.advice);
  for (const Note& note : consumer.notes) page.paragraph("NOTE", note.message);
  page.paragraph("COVERAGE", coverage_of(consumer, report.probe));
}

}  // namespace

std::string to_text(const Report& report) {
  Page page;
  if (report.consumers.empty()) page.line("No Kafka consumer was found in {}.", show(report.length));
  for (const ConsumerReport& consumer : report.consumers) {
    if (!page.text().empty()) {
      page.line("");
      page.line("{:-<{}}", "", kWidth);
    }
    print_consumer(page, consumer, report);
  }
  return page.text();
}

}  // namespace whylag::output
