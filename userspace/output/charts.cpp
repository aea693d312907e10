#include "output/charts.h"

#include <algorithm>
#include <cmath>

#include "output/formats.h"
#include "output/phrases.h"
#include "whylag/units.h"

namespace whylag::output {
namespace {

constexpr double kPlotLeft = 56;
constexpr double kPlotWidth = 1000;
constexpr double kPlotTop = 18;
constexpr double kAxisHeight = 22;
constexpr std::int64_t kColumns = 125;

double share(Duration part, Duration whole) {
  return whole > Duration::zero() ? to_seconds(part) / to_seconds(whole) : 0;
}

double x_of(Duration since_start, const Report& report) {
  return kPlotLeft + kPlotWidth * std::clamp(share(since_start, report.length), 0.0, 1.0);
}

// With the time of day along the bottom.
Markup over_window(std::string_view name, const Markup& plot, double height, const Report& report) {
  constexpr int kTicks = 5;
  Markup chart;
  chart.add(R"(<svg role="img" aria-label="{}" viewBox="0 0 {} {}">{})", name, kPlotLeft + kPlotWidth,
            kPlotTop + height + kAxisHeight, plot);
  for (int tick = 0; tick <= kTicks; ++tick) {
    const Duration time = report.length * tick / kTicks;
    const std::string clock = to_iso8601(report.start.to_wall(report.start.monotonic + time)).substr(11, 10);
    chart.add(R"(<text x="{:.1f}" y="{}" text-anchor="{}">{}</text>)", x_of(time, report), kPlotTop + height + 16,
              tick == kTicks ? "end" : "middle", clock);
  }
  return chart.add("</svg>");
}

void add_row_label(Markup& plot, double y, const std::string& label) {
  plot.add(R"(<text x="{}" y="{:.1f}" text-anchor="end">{}</text>)", kPlotLeft - 6, y + 4, label);
}

struct Frame {
  std::uint64_t samples = 0;
  Cause cause = Cause::cpu;
  std::map<std::string, Frame> callees;
};

// Returns the depth drawn.
int add_frames(Markup& plot, const Frame& caller, double left, double per_sample, int depth) {
  constexpr double kRow = 18;
  constexpr double kLetter = 6.8;
  int deepest = depth;
  for (const auto& [name, frame] : caller.callees) {
    const double width = per_sample * static_cast<double>(frame.samples);
    plot.add(
        R"(<svg x="{:.1f}" y="{}" width="{:.1f}" height="17"><title>{}: {}</title><rect class="{}" width="100%" height="17"/>)",
        left, depth * kRow, std::max(width - 1, 0.5), name, show_count(frame.samples, "sample"), name_of(frame.cause));
    if (width > 4 * kLetter) plot.add(R"(<text class="inside" x="4" y="13">{}</text>)", name);
    plot.add("</svg>");
    deepest = std::max(deepest, add_frames(plot, frame, left, per_sample, depth + 1));
    left += width;
  }
  return deepest;
}

}  // namespace

Markup causes_over_time(const ConsumerReport& consumer, const Report& report) {
  constexpr double kHeight = 150;
  const Duration width = report.length / kColumns + Duration{1};
  std::vector<std::map<Cause, Duration>> columns(kColumns);
  for (const Track& track : consumer.tracks) {
    for (const auto& [start, what] : track.steps) {
      const Duration begin = std::max(start - report.start.monotonic, Duration{});
      const Duration end = begin + what.time;
      for (std::int64_t column = begin / width; column < kColumns && column * width < end; ++column) {
        columns[static_cast<std::size_t>(column)][what.cause] +=
            std::min(end, (column + 1) * width) - std::max(begin, column * width);
      }
    }
  }

  Markup plot;
  for (std::int64_t column = 0; const auto& causes : columns) {
    double y = kPlotTop + kHeight;
    for (const auto& [cause, time] : causes) {
      const Duration whole = width * std::ssize(consumer.tracks);
      const double height = kHeight * share(time, whole);
      y -= height;
      if (height < 0.2) continue;
      plot.add(R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"><title>{} {}</title></rect>)",
               name_of(cause), x_of(column * width, report), y, kPlotWidth / kColumns, height, name_of(cause),
               show_share(time, whole));
    }
    ++column;
  }
  add_row_label(plot, kPlotTop, "100%");
  add_row_label(plot, kPlotTop + kHeight, "0");
  for (const Rebalance& each : consumer.rebalances) {
    const double left = x_of(each.start - report.start.monotonic, report);
    const double right = x_of(each.start + each.time - report.start.monotonic, report);
    plot.add(R"(<path class="marker" d="M{0:.1f} {1}V8H{2:.1f}V{1}"><title>rebalance: {3}, trigger {4}</title></path>)",
             left, kPlotTop + kHeight, right, show(each.time), name_of(each.trigger));
  }
  return over_window("Causes over time", plot, kHeight, report);
}

// Each column has the greatest of its samples, and reaches back to the sample before.
Markup lag_over_time(const std::vector<LagSample>& lags, const Report& report) {
  constexpr double kHeight = 90;
  const std::int64_t most = std::max<std::int64_t>(std::ranges::max(lags, {}, &LagSample::records).records, 1);
  Markup plot;
  plot.add(R"(<rect class="idle" x="{}" y="{}" width="{}" height="{}"/>)", kPlotLeft, kPlotTop, kPlotWidth, kHeight);
  double left = x_of(
      2 * lags[0].time.time_since_epoch() - lags[1].time.time_since_epoch() - report.start.monotonic.time_since_epoch(),
      report);
  std::int64_t greatest = 0;
  for (const LagSample& lag : lags) {
    greatest = std::max(greatest, lag.records);
    const double right = x_of(lag.time - report.start.monotonic, report);
    if (right - left < kPlotWidth / kColumns && &lag != &lags.back()) continue;
    const double height = kHeight * static_cast<double>(greatest) / static_cast<double>(most);
    plot.add(R"(<rect class="heat" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"><title>{}</title></rect>)",
             left, kPlotTop + kHeight - height, right - left, height,
             show_count(static_cast<std::uint64_t>(greatest), "record"));
    left = right;
    greatest = 0;
  }
  add_row_label(plot, kPlotTop, show_count(static_cast<std::uint64_t>(most)));
  add_row_label(plot, kPlotTop + kHeight, "0");
  return over_window("Lag over time", plot, kHeight, report);
}

Markup latency_heatmap(const Heatmap& heatmap, const Report& report) {
  constexpr int kFewestRows = 8;
  constexpr double kRow = 13;
  int top = 0;
  int bottom = std::numeric_limits<int>::max();
  std::uint64_t most = 1;
  for (const auto& [cell, count] : heatmap.counts) {
    top = std::max(top, cell.second);
    bottom = std::min(bottom, cell.second);
    most = std::max(most, count);
  }
  bottom = std::max(std::min(bottom, top - kFewestRows + 1), 0);
  top = std::max(top, bottom + kFewestRows - 1);
  const auto limit_of = [](int row) { return show(std::chrono::milliseconds{std::int64_t{1} << std::min(row, 42)}); };

  Markup plot;
  const double height = kRow * (top - bottom + 1);
  plot.add(R"(<rect class="idle" x="{}" y="{}" width="{}" height="{}"/>)", kPlotLeft, kPlotTop, kPlotWidth, height);
  for (const auto& [cell, count] : heatmap.counts) {
    const Duration begin = heatmap.origin + cell.first * heatmap.column_width - report.start.monotonic;
    const double left = x_of(begin, report);
    const double weight = 0.3 + 0.7 * std::log1p(static_cast<double>(count)) / std::log1p(static_cast<double>(most));
    plot.add(
        R"(<rect class="heat" x="{:.1f}" y="{}" width="{:.1f}" height="{}" opacity="{:.2f}"><title>{} under {}</title></rect>)",
        left, kPlotTop + kRow * (top - cell.second), x_of(begin + heatmap.column_width, report) - left, kRow, weight,
        show_count(count, "record"), limit_of(cell.second));
  }
  for (int row = top; row >= bottom; row -= 2) add_row_label(plot, kPlotTop + kRow * (top - row), limit_of(row));
  return over_window("Latency heatmap", plot, height, report);
}

Markup waterfall(const SlowWork& work, Duration scale) {
  std::vector<Step> steps = work.steps;
  for (Instant start = work.start; const CauseTime& cause : work.steps.empty() ? work.causes : Causes{}) {
    steps.push_back({start, cause});
    start += cause.time;
  }
  Markup rows;
  for (const CauseTime& cause : work.causes) {
    if (cause.time < work.time / 100) break;
    rows.add(R"(<span>{}</span><div class="lane">)", label_of(cause));
    for (const auto& [start, what] : steps) {
      if (what.cause != cause.cause || what.target != cause.target) continue;
      rows.add(R"(<i class="{}" style="left:{:.2f}%;width:{:.2f}%"></i>)", name_of(cause.cause),
               100 * share(start - work.start, scale), 100 * share(what.time, scale));
    }
    rows.add(R"(</div><span class="figure">{}</span>)", show(cause.time));
  }
  return Markup{}.add(R"(<div class="bars waterfall">{}</div>)", rows);
}

Markup flame_graph(const std::vector<SampledStack>& stacks) {
  Frame root;
  for (const auto& [cause, stack, samples] : stacks) {
    std::vector<std::string> path{std::string{name_of(cause)}};
    if (stack.is_cut_short) path.emplace_back("(cut short)");
    path.insert(path.end(), stack.frames.rbegin(), stack.frames.rend());
    root.samples += samples;
    for (Frame* frame = &root; const std::string& name : path) {
      frame = &frame->callees[name];
      frame->samples += samples;
      frame->cause = cause;
    }
  }
  Markup plot;
  const double width = kPlotLeft + kPlotWidth;
  const int depth = add_frames(plot, root, 0, width / static_cast<double>(root.samples), 0);
  return Markup{}.add(R"(<svg role="img" aria-label="Flame graph" viewBox="0 0 {} {}">{}</svg>)", width, depth * 18,
                      plot);
}

}  // namespace whylag::output
