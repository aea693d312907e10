#include "session/merging.h"

#include <algorithm>
#include <utility>

#include "analysis/bounds.h"
#include "analysis/window/latencies.h"
#include "analysis/window/peers.h"
#include "analysis/window/profile.h"

namespace whylag::session {
namespace {

using analysis::weighted_sum;

constexpr std::size_t kMostWorks = 500;
constexpr std::size_t kMostWholeSteps = 16384;
constexpr std::size_t kStepsFolded = 64;
constexpr std::size_t kMostLagSamples = 8192;
constexpr std::size_t kMostTasks = 256;
constexpr std::size_t kKeptTasks = 16;
constexpr std::size_t kKeptTaskCauses = 8;
constexpr std::size_t kKeptWorks = 50;
constexpr std::size_t kKeptTraceIds = 20;
constexpr std::size_t kKeptCauses = 50;
constexpr std::size_t kKeptStacks = 8;
constexpr std::size_t kKeptTracks = 64;
constexpr std::size_t kKeptRebalances = 200;
constexpr std::int64_t kKeptColumns = 4;

// The smallest targets of each cause become its "other".
void shorten(Causes& causes, std::size_t most = kKeptCauses) {
  if (causes.size() <= most) return;
  for (CauseTime& entry : std::span{causes}.subspan(most)) {
    if (!entry.target.empty()) entry = {entry.cause, "other", {}, entry.time, entry.count};
  }
  causes = weighted_sum(causes, 1, {}, 0);
}

void shorten(Track& track) {
  if (track.steps.empty()) return;
  Causes causes;
  for (const Step& step : track.steps) causes.push_back({step.what.cause, {}, {}, step.what.time});
  Instant start = std::exchange(track.steps, {}).front().start;
  for (CauseTime& entry : weighted_sum(causes, 1, {}, 0)) {
    track.steps.push_back({std::exchange(start, start + entry.time), std::move(entry)});
  }
}

void fold_steps(Track& track) {
  const std::vector<Step> steps = std::exchange(track.steps, {});
  for (std::size_t first = 0; first < steps.size(); first += kStepsFolded) {
    const auto some = std::span{steps}.subspan(first, std::min(kStepsFolded, steps.size() - first));
    Track part{track.handler, {some.begin(), some.end()}};
    shorten(part);
    std::ranges::move(part.steps, std::back_inserter(track.steps));
  }
}

void keep_latest(std::vector<Rebalance>& rebalances, std::size_t most) {
  rebalances.erase(rebalances.begin(),
                   rebalances.end() - static_cast<std::ptrdiff_t>(std::min(rebalances.size(), most)));
}

void keep_latest_exits(std::vector<ConsumerReport>& consumers) {
  auto exits = static_cast<std::size_t>(
      std::ranges::count_if(consumers, [](const ConsumerReport& each) { return each.exit.has_value(); }));
  std::erase_if(consumers,
                [&](const ConsumerReport& each) { return each.exit && exits-- > analysis::kMostExitedConsumers; });
}

// Those that are held up stay.
void shorten(std::vector<TaskReport>& tasks) {
  if (tasks.size() > kKeptTasks) std::ranges::stable_sort(tasks, std::greater{}, &TaskReport::last_poll);
  tasks.resize(std::min(tasks.size(), kKeptTasks));
  tasks.shrink_to_fit();
  for (TaskReport& task : tasks) task.causes.resize(std::min(task.causes.size(), kKeptTaskCauses));
}

void add_profile(ConsumerReport& report, const ConsumerReport& later) {
  analysis::Profile profile;
  profile.add(report);
  profile.add(later);
  profile.complete(report);
}

void shorten_profile(ConsumerReport& report) {
  analysis::Profile profile;
  profile.add(report, kKeptStacks);
  profile.complete(report);
}

void add_slow_work(std::vector<SlowWork>& works, const std::vector<SlowWork>& later) {
  std::erase_if(works, [](const SlowWork& work) { return work.in_progress; });
  for (const SlowWork& work : later) {
    const auto is_same = [&](const SlowWork& each) { return each.start == work.start && each.handler == work.handler; };
    const auto earlier = work.was_reported ? std::ranges::find_if(works, is_same) : works.end();
    if (earlier == works.end()) {
      works.push_back(work);
    } else {
      earlier->delayed_records += work.delayed_records;
    }
  }
  std::ranges::stable_sort(works, std::greater{}, &SlowWork::time);
  std::size_t finished = 0;
  std::erase_if(works, [&](const SlowWork& work) { return !work.in_progress && ++finished > kMostWorks; });
}

// A task that has gone keeps its time, and nothing else.
void add_tasks(std::vector<TaskReport>& tasks, const std::vector<TaskReport>& later) {
  for (TaskReport& each : tasks) each = {.task = each.task, .name = each.name, .causes = std::move(each.causes)};
  for (const TaskReport& task : later) {
    auto same = std::ranges::find(tasks, task.task, &TaskReport::task);
    if (same == tasks.end() && tasks.size() >= kMostTasks)
      same = std::ranges::find_if(tasks, [](const TaskReport& each) { return !each.last_poll; });
    if (same == tasks.end()) {
      if (tasks.size() < kMostTasks) tasks.push_back(task);
      continue;
    }
    Causes causes = weighted_sum(same->causes, same->task == task.task ? 1 : 0, task.causes, 1);
    (*same = task).causes = std::move(causes);
  }
}

void add_tracks(std::vector<Track>& tracks, const std::vector<Track>& later) {
  for (Track track : later) {
    auto same = std::ranges::find(tracks, track.handler, &Track::handler);
    if (same == tracks.end() && tracks.size() >= kMostTasks) continue;
    if (same == tracks.end()) same = tracks.insert(same, {track.handler});
    if (same->steps.size() * tracks.size() > 2 * kMostWholeSteps) fold_steps(*same);
    if (same->steps.size() * tracks.size() > kMostWholeSteps) shorten(track);
    same->steps.insert(same->steps.end(), track.steps.begin(), track.steps.end());
  }
}

void name_topics(ConsumerReport& report, const std::map<std::string, std::string>& names) {
  if (names.empty()) return;
  Totals& totals = report.totals;
  totals.topics_named.insert(names.begin(), names.end());
  for (const auto& [id, name] : names) {
    if (const auto by_id = totals.topics.extract(id)) analysis::add_totals(totals.topics[name], by_id.mapped());
  }
  for (SlowWork& work : report.slow_work) {
    for (OffsetRange& range : work.ranges) {
      if (names.contains(range.partition.topic)) range.partition.topic = names.at(range.partition.topic);
    }
  }
}

void add_findings(Totals& totals, const Totals& later) {
  totals.doubts.insert(later.doubts.begin(), later.doubts.end());
  totals.records_from_the_future += later.records_from_the_future;
  totals.clock_skew = std::max(totals.clock_skew, later.clock_skew);
  totals.records_with_event_time += later.records_with_event_time;
  for (const auto& [partition, count] : later.records_skipped) totals.records_skipped[partition] += count;
  totals.commits_trail |= later.commits_trail;
  totals.throttled += later.throttled;
}

void add_latency(ConsumerReport& report, const ConsumerReport& later, Detail detail) {
  const auto count = static_cast<double>(report.totals.timed_records());
  const auto later_count = static_cast<double>(later.totals.timed_records());
  const auto mean = [&](const Causes& some, const Causes& more) {
    const double all = std::max(count + later_count, 1.0);
    return weighted_sum(some, count / all, more, later_count / all);
  };
  Totals& totals = report.totals;
  for (const auto& [name, topic] : later.totals.topics) analysis::add_totals(totals.topics[name], topic);
  totals.untimed_records += later.totals.untimed_records;
  totals.estimated_records += later.totals.estimated_records;
  totals.late_time = mean(totals.late_time, later.totals.late_time);
  totals.waiting_time = later.totals.waiting_time;
  totals.unsettled = later.totals.unsettled;

  Latency latency = std::move(report.latency).value_or(Latency{});
  if (later.latency && detail == Detail::whole) {
    latency.causes = mean(latency.causes, later.latency->causes);
    analysis::add_heatmap(latency.heatmap, later.latency->heatmap);
  }
  analysis::summarise_latency(report, std::move(latency.causes), std::move(latency.heatmap));
}

bool may_finish_unseen(const ConsumerReport& consumer) {
  return std::ranges::any_of(
      std::array{Doubt::handed_off, Doubt::hidden_wait, Doubt::gathering, Doubt::between_readings},
      [&](Doubt doubt) { return has_doubt(consumer, doubt); });
}

void extend(ConsumerReport& report, const ConsumerReport& later, Detail detail) {
  name_topics(report, later.totals.topics_named);
  // A period in which nothing was handled says little of how well records can be seen.
  if (report.records.value_or(0) == 0 || later.records > 0U) {
    const bool is_first = report.records.value_or(0) == 0;
    report.precision = is_first ? later.precision : std::max(report.precision, later.precision);
    report.attribution = is_first ? later.attribution : std::max(report.attribution, later.attribution);
  }
  if (later.records) report.records = report.records.value_or(0) + *later.records;
  report.handlers = std::max(report.handlers, later.handlers);
  report.handler_time = weighted_sum(report.handler_time, 1, later.handler_time, 1);
  report.background = weighted_sum(report.background, 1, later.background, 1);
  for (Causes* causes : {&report.handler_time, &report.background}) shorten(*causes, analysis::kMostTargetsPerCause);
  for (const auto& [error, count] : later.commit_failures) report.commit_failures[error] += count;
  std::erase_if(report.rebalances, [](const Rebalance& each) { return each.in_progress; });
  report.rebalances.insert(report.rebalances.end(), later.rebalances.begin(), later.rebalances.end());
  keep_latest(report.rebalances, analysis::kMostRebalances);
  add_slow_work(report.slow_work, later.slow_work);
  add_tasks(report.tasks, later.tasks);
  report.evidence = later.evidence;
  add_findings(report.totals, later.totals);
  analysis::add_peers(report.totals, later.totals);
  add_latency(report, later, detail);
  if (detail == Detail::whole) {
    if (std::size_t place = 0; report.lags.size() >= kMostLagSamples)
      std::erase_if(report.lags, [&](const LagSample&) { return place++ % 2 == 1; });
    report.lags.insert(report.lags.end(), later.lags.begin(), later.lags.end());
    add_tracks(report.tracks, later.tracks);
    if (!later.stacks.empty()) add_profile(report, later);
  }
  report.exited_at = later.exited_at;
  std::tie(report.command, report.library, report.group, report.client_ids, report.place, report.exit, report.transport,
           report.partitions) = std::tie(later.command, later.library, later.group, later.client_ids, later.place,
                                         later.exit, later.transport, later.partitions);
}

}  // namespace

void extend(Report& report, const Report& later, Detail detail) {
  using Key = std::tuple<Pid, Instant, std::optional<std::string>>;
  std::map<Key, std::size_t> places;
  for (std::size_t i = 0; const ConsumerReport& each : report.consumers)
    places[{each.pid, each.first_seen, each.group}] = i++;
  for (const ConsumerReport& each : later.consumers) {
    auto place = places.find({each.pid, each.first_seen, each.group});
    // Its group may have become known.
    const auto is_still_nameless = [&](const ConsumerReport& other) { return other.pid == each.pid && !other.group; };
    if (place == places.end() && std::ranges::none_of(later.consumers, is_still_nameless)) {
      place = places.find({each.pid, each.first_seen, std::nullopt});
    }
    if (place == places.end()) {
      report.consumers.push_back(each);
    } else {
      extend(report.consumers[places.extract(place).mapped()], each, detail);
    }
  }
  keep_latest_exits(report.consumers);
  report.length = later.start.monotonic + later.length - report.start.monotonic;
  report.start.wall = later.start.wall - (later.start.monotonic - report.start.monotonic);
  // What was shed stays missing, where the other notes are of the present.
  std::vector<Note> notes = later.probe.notes;
  const auto shed = std::ranges::find(report.probe.notes, "memory_limit", &Note::code);
  if (shed != report.probe.notes.end() && std::ranges::count(notes, shed->code, &Note::code) == 0)
    notes.push_back(*shed);
  report.probe = {report.probe.lost_events + later.probe.lost_events,
                  report.probe.decode_errors + later.probe.decode_errors, report.probe.cpu + later.probe.cpu,
                  std::move(notes)};
}

void settle(Report& report) {
  for (ConsumerReport& consumer : report.consumers) {
    std::erase_if(consumer.slow_work, [](const SlowWork& work) { return work.was_reported; });
    // Where finishing is estimated, a stall may be known better than which record it held.
    for (const SlowWork& work : consumer.slow_work) {
      if (consumer.latency && !work.in_progress) consumer.latency->max = std::max(consumer.latency->max, work.time);
    }
    if (consumer.latency && may_finish_unseen(consumer)) {
      for (Estimate* each : {&consumer.latency->p50, &consumer.latency->p95, &consumer.latency->p99})
        each->most.reset();
      for (auto& [topic, p99] : consumer.evidence.p99_by_topic) p99.most.reset();
    }
    consumer.handler_time =
        weighted_sum(consumer.handler_time, 1, {{Cause::unknown, {}, {}, consumer.totals.unsettled}}, 1);
    analysis::label_calls(consumer);
  }
}

void condense(Report& period) {
  for (ConsumerReport& consumer : period.consumers) {
    consumer.totals.calls = {};
    analysis::shorten(consumer.totals.peers);
    shorten(consumer.handler_time);
    shorten(consumer.background);
    shorten(consumer.totals.late_time);
    shorten(consumer.tasks);
    consumer.tracks.resize(std::min(consumer.tracks.size(), kKeptTracks));
    for (Track& track : consumer.tracks) shorten(track);
    if (consumer.latency) {
      shorten(consumer.latency->causes);
      analysis::narrow(consumer.latency->heatmap, kKeptColumns);
    }
    if (consumer.stacks.size() > kKeptStacks) shorten_profile(consumer);
    keep_latest(consumer.rebalances, kKeptRebalances);

    std::size_t whole = 0;
    std::erase_if(consumer.slow_work, [&](const SlowWork& work) { return !work.was_reported && ++whole > kKeptWorks; });
    consumer.slow_work.resize(std::min(consumer.slow_work.size(), 2 * kKeptWorks));
    consumer.slow_work.shrink_to_fit();
    for (SlowWork& work : consumer.slow_work) {
      work.trace_ids.resize(std::min(work.trace_ids.size(), kKeptTraceIds));
      work.trace_ids.shrink_to_fit();
      work.span_ids = {};
      shorten(work.causes);
    }
  }
}

}  // namespace whylag::session
