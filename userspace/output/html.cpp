#include <algorithm>
#include <span>

#include "output/charts.h"
#include "output/formats.h"
#include "output/hosts.h"
#include "output/phrases.h"
#include "whylag/units.h"

namespace whylag::output {
namespace {

constexpr std::size_t kMostBars = 50;
constexpr std::size_t kOpenWaterfalls = 5;
constexpr std::size_t kMostListedTraces = 5;

void add_bar(Markup& bars, const std::string& label, std::string_view colour, double share, const std::string& figure) {
  bars.add(
      R"(<span>{}</span><div class="lane"><i class="{}" style="width:{:.2f}%"></i></div><span class="figure">{}</span>)",
      label, colour, 100 * share, figure);
}

Markup bars_of(const Causes& causes) {
  const Duration total = total_of(causes);
  Markup bars;
  for (const CauseTime& entry : first_of(causes, kMostBars)) {
    if (entry.time < total / 200) break;
    add_bar(bars, label_of(entry), name_of(entry.cause), to_seconds(entry.time) / to_seconds(total),
            fmt::format("{}, {}", show(entry.time), show_share(entry.time, total)));
  }
  return Markup{}.add(R"(<div class="bars">{}</div>)", bars);
}

void add_operations(Markup& page, const ConsumerReport& consumer) {
  constexpr std::size_t kMostOperationBars = 10;
  const std::vector<HostTime> hosts = by_host(consumer);
  for (const auto& [cause, operations, errors] : first_of(hosts, kMostBars)) {
    if (operations.empty() && errors.empty()) continue;
    Markup bars;
    for (const auto& [name, totals] : first_of(operations, kMostOperationBars)) {
      add_bar(bars, name, "call",
              to_seconds(totals.time) / to_seconds(std::max(operations.front().totals.time, Duration{1})),
              fmt::format("{}, {}, p99 {}", show(totals.time), show_count(totals.count(), "call"), show(totals.p99())));
    }
    page.add(R"(<h3>Calls to {}</h3><div class="bars">{}</div>)", subject_of(cause), bars);
    if (!errors.empty()) page.add("<p>Errors: {}</p>", show_errors(errors));
  }
}

void add_handler_time(Markup& page, const ConsumerReport& consumer, const Report& report) {
  if (!consumer.tracks.empty()) {
    Markup legend;
    std::set<Cause> seen;
    for (const CauseTime& entry : consumer.handler_time) {
      if (seen.insert(entry.cause).second) legend.add(R"(<i class="key {0}"></i>{0})", name_of(entry.cause));
    }
    page.add("<h3>Causes over time</h3>{}<p><small>{}{}</small></p>", causes_over_time(consumer, report),
             consumer.rebalances.empty() ? "" : "A bracket marks each rebalance.", legend);
  }
  if (!consumer.handler_time.empty()) page.add("<h3>Handler time</h3>{}", bars_of(consumer.handler_time));
  add_operations(page, consumer);
  if (!consumer.background.empty()) page.add("<h3>Background</h3><p>{}</p>", describe_background(consumer.background));
}

void add_tasks(Markup& page, const ConsumerReport& consumer) {
  const std::vector<TaskReport> tasks = tasks_to_show(consumer);
  if (tasks.empty()) return;
  Markup rows;
  for (const TaskReport& task : first_of(tasks, kMostBars)) {
    rows.add(R"(<span>{} <small>{}</small></span><div class="lane">)", task.name, whereabouts_of(task));
    const double total = to_seconds(total_of(task.causes));
    for (double left = 0; const CauseTime& entry : task.causes) {
      const double width = 100 * to_seconds(entry.time) / total;
      rows.add(R"(<i class="{}" style="left:{:.2f}%;width:{:.2f}%" title="{}: {}"></i>)", name_of(entry.cause),
               std::exchange(left, left + width), width, label_of(entry), show(entry.time));
    }
    rows.add(R"(</div><span class="figure">last poll {}</span>)", last_poll_of(task));
  }
  page.add(R"(<h3>Handlers</h3><div class="bars">{}</div>)", rows);
}

void add_latency(Markup& page, const Latency& latency, const Report& report) {
  page.add("<h3>Latency</h3><p>p50 {}, p95 {}, p99 {}, max {}</p>{}", show(latency.p50), show(latency.p95),
           show(latency.p99), show(latency.max), latency_heatmap(latency.heatmap, report));
  page.add("<h3>What the mean record waited on</h3>{}", bars_of(latency.causes));
}

void add_lag(Markup& page, std::vector<PartitionLag> partitions) {
  if (partitions.empty()) return;
  std::ranges::stable_sort(partitions, std::greater{}, &PartitionLag::records);
  const auto most = static_cast<double>(std::max<std::int64_t>(partitions.front().records.value_or(0), 1));
  Markup bars;
  for (const PartitionLag& lag : first_of(partitions, kMostBars)) {
    std::string figure = lag.records ? show_count(static_cast<std::uint64_t>(*lag.records), "record") : "not seen";
    if (lag.age > Duration::zero()) figure += ", " + show(*lag.age);
    if (is_held_up(lag.state)) figure += fmt::format(", {}", lag.error.empty() ? name_of(lag.state) : lag.error);
    add_bar(bars, show(lag.partition), "heat", static_cast<double>(lag.records.value_or(0)) / most, figure);
  }
  page.add(R"(<h3>Lag by partition</h3><div class="bars">{}</div>)", bars);
}

Markup describe_work(const SlowWork& work, Duration scale) {
  Markup facts;
  if (work.in_progress) facts.add("still in progress; ");
  if (work.waited) facts.add("waited {} first; ", show(*work.waited));
  if (work.delayed_records > 0) facts.add("delayed {}; ", show_count(work.delayed_records, "other"));
  facts.add("{} precision", name_of(work.precision));
  for (const TraceId& id : first_of(work.trace_ids, kMostListedTraces)) facts.add("; trace <code>{}</code>", id);
  if (work.trace_ids.size() > kMostListedTraces) facts.add(" and {} more", work.trace_ids.size() - kMostListedTraces);
  Markup block;
  block.add(R"(<div class="work"><p><b>{}</b> took {} <small>{}</small></p>{})", offsets_of(work), show(work.time),
            facts, waterfall(work, scale));
  if (work.stack && work.stack->code) block.add("<p>in <code>{}</code></p>", show(*work.stack->code));
  if (work.stack)
    block.add("<p><small>at <code>{}</code></small></p>", describe(*work.stack, work.stack->frames.size()));
  return block.add("</div>");
}

void add_slow_work(Markup& page, const std::vector<SlowWork>& works) {
  if (works.empty()) return;
  page.add("<h3>Slowest records</h3>");
  for (std::size_t i = 0; i < works.size(); ++i) {
    if (i == kOpenWaterfalls) page.add("<details><summary>{} more</summary>", works.size() - i);
    page.add("{}", describe_work(works[i], works.front().time));
  }
  if (works.size() > kOpenWaterfalls) page.add("</details>");
}

void add_consumer(Markup& page, const ConsumerReport& consumer, const Report& report) {
  page.add("<h2>{} <small>{}</small></h2>", consumer.group.value_or("(no group)"),
           identity_of(consumer, report.length));
  page.add("{}", box_of(consumer.verdict));
  add_handler_time(page, consumer, report);
  add_tasks(page, consumer);
  if (consumer.latency) add_latency(page, *consumer.latency, report);
  if (consumer.lags.size() > 1) page.add("<h3>Lag over time</h3>{}", lag_over_time(consumer.lags, report));
  add_lag(page, consumer.partitions);
  add_slow_work(page, consumer.slow_work);
  if (!consumer.stacks.empty()) page.add("<h3>Stacks, on and off the CPU</h3>{}", flame_graph(consumer.stacks));
  if (!consumer.rebalances.empty()) page.add("<h3>Rebalances</h3>");
  for (const Rebalance& each : first_of(consumer.rebalances, kMostBars)) {
    page.add("<p>{}: took {}, paused {}, trigger {} <small>{}</small></p>",
             to_iso8601(report.start.to_wall(each.start)).substr(11), show(each.time), show(each.paused),
             name_of(each.trigger), each.reason);
  }
  page.add("<h3>Coverage</h3><p>{}</p>", coverage_of(consumer, report.probe));
  for (const Note& note : consumer.notes) page.add("<p><small>{}</small></p>", note.message);
}

}  // namespace

std::string to_html(const Report& report) {
  const std::string title =
      fmt::format("whylag: {} from {}", show(report.length), to_iso8601(report.start.to_wall(report.start.monotonic)));
  Markup page;
  if (report.consumers.empty()) {
    page.add("<p>No Kafka consumer was found.</p>");
    for (const Note& note : report.probe.notes) page.add("<p><small>{}</small></p>", note.message);
  }
  for (int number = 0; const ConsumerReport& each :
                       first_of(report.consumers, report.consumers.size() > 1 ? report.consumers.size() : 0)) {
    page.add(R"(<p data-state="{}"><b class="state">{}</b> <a href="#c{}">{}</a> <small>pid {}</small></p>)",
             name_of(each.verdict.state), in_capitals(each.verdict.state), ++number, each.group.value_or("(no group)"),
             static_cast<std::uint32_t>(each.pid));
  }
  for (int number = 0; const ConsumerReport& consumer : report.consumers) {
    page.add("\n<section id=\"c{}\">", ++number);
    add_consumer(page, consumer, report);
    page.add("</section>");
  }
  return document_of(title, page);
}

}  // namespace whylag::output
