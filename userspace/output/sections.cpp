#include "output/sections.h"

#include <algorithm>

#include "output/formats.h"
#include "output/hosts.h"
#include "output/phrases.h"

namespace whylag::output {
namespace {

constexpr std::size_t kBarWidth = 10;
constexpr std::size_t kMostTraceIds = 3;
constexpr std::size_t kMostFrames = 6;
constexpr std::size_t kMostShownFunctions = 5;
constexpr std::size_t kMostShownOperations = 4;

template <typename Value>
std::string or_unknown(const std::optional<Value>& value) {
  if (!value) return "?";
  if constexpr (std::is_integral_v<Value>) {
    return std::to_string(*value);
  } else {
    return show(*value);
  }
}

// A library's own frames give way to the application's.
void print_stack(Page& page, Stack stack) {
  const auto is_own = [&](const std::string& frame) { return stack.code && frame.starts_with(stack.code->function); };
  std::vector<std::string>& frames = stack.frames;
  if (const auto own = std::ranges::find_if(frames, is_own); own != frames.end() && own - frames.begin() > 3)
    *frames.erase(frames.begin() + 1, own - 2) = "...";
  page.wrapped("      at ", describe(stack, kMostFrames));
}

void print_work(Page& page, const SlowWork& work) {
  std::string remark;
  if (work.delayed_records > 0) remark = "   delayed " + show_count(work.delayed_records, "other");
  if (work.in_progress) remark = "   still in progress";
  page.line("  {}   {}{}{}", offsets_of(work), work.in_progress || work.began_before_window ? "over " : "",
            show(work.time), remark);
  if (!work.causes.empty()) page.line("      {}", main_causes(work.causes));
  if (work.stack && work.stack->code) page.line("      in {}", show(*work.stack->code));
  // One frame says only that it was reading.
  if (work.stack && work.stack->frames.size() > 1) print_stack(page, *work.stack);
  const std::size_t traces = work.trace_ids.size();
  for (std::size_t i = 0; i < std::min(traces, kMostTraceIds); ++i) {
    const bool is_last_shown = i + 1 == kMostTraceIds && traces > kMostTraceIds;
    page.line("      trace {}{}", work.trace_ids[i],
              is_last_shown ? fmt::format(" and {} more", traces - kMostTraceIds) : "");
  }
}

void print_functions(Page& page, const ConsumerReport& consumer) {
  const Duration running = total_of(consumer.handler_time, Cause::cpu) + total_of(consumer.handler_time, Cause::parse);
  if (consumer.functions.empty() || running < total_of(consumer.handler_time) / 10) return;
  const std::size_t width = std::min<std::size_t>(page.room_beside(18), 64);
  page.line("{:<{}}{:>6}", "TOP FUNCTIONS", 12 + width, "share");
  for (const SampledFunction& each : first_of(consumer.functions, kMostShownFunctions)) {
    page.line("  {:<10}{:<{}}{:>5.0f}%", name_of(each.cause), fitted(each.name, width), width, 100 * each.share);
  }
  page.line("");
}

}  // namespace

void print_verdict(Page& page, const ConsumerReport& consumer, Duration window) {
  page.line("{}   {}", consumer.group.value_or("(no group)"), identity_of(consumer, window));
  page.line("");
  page.paragraph(in_capitals(consumer.verdict.state), consumer.verdict.summary);
  page.line("");
}

void print_handler_time(Page& page, const ConsumerReport& consumer) {
  const Duration total = total_of(consumer.handler_time);
  const std::vector<HostTime> shown = by_host(consumer);
  if (total <= Duration::zero()) return;
  std::size_t width = 12;
  for (const HostTime& host : page.shown(shown)) {
    width = std::max(width, printable(subject_of(host.cause)).size());
    for (const auto& each : first_of(host.operations, kMostShownOperations))
      width = std::max(width, 2 + printable(each.name).size());
  }
  width = std::min(width, page.room_beside(38 + kBarWidth));
  page.line("{:<{}}{:>6}{:>9}{:>9}", "HANDLER TIME", 14 + width + kBarWidth, "share", "time", "count");
  page.rows(shown, [&](const HostTime& host) {
    const CauseTime& entry = host.cause;
    const auto filled = static_cast<std::size_t>(std::lround(to_seconds(entry.time) / to_seconds(total) * kBarWidth));
    page.line("  {:<10}{:<{}}  {:.<{}}{:>6}{:>9}{:>9}", name_of(entry.cause), fitted(subject_of(entry), width), width,
              std::string(filled, '#'), kBarWidth, show_share(entry.time, total), show(entry.time),
              entry.count ? show_count(*entry.count) : "");
    for (const auto& [name, totals] : first_of(host.operations, kMostShownOperations))
      page.line("{:14}{:<{}}  {:<{}}{:>9}{:>9}", "", fitted(name, width - 2), width - 2, "p99 " + show(totals.p99()),
                kBarWidth + 6, show(totals.time), show_count(totals.count()));
    if (!host.errors.empty()) page.line("{:14}errors: {}", "", show_errors(host.errors));
  });
  print_functions(page, consumer);
}

void print_tasks(Page& page, const ConsumerReport& consumer) {
  const std::vector<TaskReport> tasks = tasks_to_show(consumer);
  if (tasks.empty()) return;
  std::size_t width = 10;
  for (const TaskReport& task : page.shown(tasks)) width = std::max(width, printable(task.name).size());
  width = std::min(width, page.room_beside(56));
  page.line("{:<{}}{:>11}  {}", "HANDLERS", width + 2, "last poll", "time");
  page.rows(tasks, [&](const TaskReport& task) {
    page.line("  {:<{}}{:>11}  {}", fitted(task.name, width), width, last_poll_of(task), main_causes(task.causes));
    if (const std::string where = whereabouts_of(task); !where.empty()) page.line("      {}", where);
  });
}

void print_slow_work(Page& page, const ConsumerReport& consumer) {
  if (consumer.slow_work.empty()) return;
  page.line("SLOWEST RECORDS");
  page.rows(consumer.slow_work, [&](const SlowWork& work) { print_work(page, work); });
}

void print_partitions(Page& page, std::vector<PartitionLag> partitions) {
  if (partitions.empty()) return;
  std::ranges::stable_sort(partitions, std::greater{}, [](const PartitionLag& lag) {
    return std::tuple{is_held_up(lag.state), lag.age, lag.records};
  });
  std::size_t width = 10;
  for (const PartitionLag& lag : partitions) width = std::max(width, printable(show(lag.partition)).size());
  width = std::min(width, page.room_beside(59));
  page.line("{:<{}}{:>13}{:>13}{:>11}{:>9}  state", "PARTITIONS", width + 2, "position", "end", "lag", "behind");
  page.rows(partitions, [&](const PartitionLag& lag) {
    page.line("  {:<{}}{:>13}{:>13}{:>11}{:>9}  {}", fitted(show(lag.partition), width), width,
              or_unknown(lag.position), or_unknown(lag.end), or_unknown(lag.records), or_unknown(lag.age),
              name_of(lag.state));
    if (!lag.error.empty()) page.line("      the broker says: {}", lag.error);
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

void print_closing(Page& page, const ConsumerReport& consumer, const ProbeHealth& probe) {
  if (const auto& latency = consumer.latency) {
    page.paragraph("LATENCY", fmt::format("p50 {}, p95 {}, p99 {}, max {}", show(latency->p50), show(latency->p95),
                                          show(latency->p99), show(latency->max)));
    page.paragraph("", fmt::format("mean {}: {}", show(total_of(latency->causes)), main_causes(latency->causes)));
  }
  if (!consumer.background.empty()) page.paragraph("BACKGROUND", describe_background(consumer.background));
  if (!consumer.verdict.advice.empty()) page.paragraph("NEXT", consumer.verdict.advice);
  for (const Note& note : consumer.notes) page.paragraph("NOTE", note.message);
  page.paragraph("COVERAGE", coverage_of(consumer, probe));
}

}  // namespace whylag::output
