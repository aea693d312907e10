#include "analysis/task_reports.h"

#include <fmt/format.h>

namespace whylag::analysis {
namespace {

using Task = TaskTable::Task;
using Blocked = TaskTable::Blocked;

struct TaskReporter : Observations {
  const Consumer& consumer;
  Instant now;
  ConsumerReport& report;

  [[nodiscard]] bool is_own(const Task& task) const {
    return tasks.is_handler(task) && consumers.of_task(task.last.task) == &consumer;
  }

  // Any thread that a hook has seen poll, or that is linked to the records, has a row too.
  [[nodiscard]] bool is_own(TaskId id) const {
    const Task* task = find_in(tasks.all(), id);
    return task != nullptr && task->has_duty ? is_own(*task) : row_of(id) != nullptr;
  }

  [[nodiscard]] TaskReport* row_of(TaskId id) const {
    const auto row = std::ranges::find(report.tasks, id, &TaskReport::task);
    return row == report.tasks.end() ? nullptr : &*row;
  }

  void name_rows() const {
    // A pool's thread that was never found in the application's code may be a library's, or the runtime's.
    std::erase_if(report.tasks, [&](const TaskReport& row) {
      const Tid lane = thread_of(row.task);
      return tasks.on_lane(lane) == nullptr && !consumer.polls_on(lane);
    });
    for (TaskReport& row : report.tasks) {
      const Tid lane = thread_of(row.task);
      if (const Task* task = tasks.on_lane(lane))
        std::tie(row.task, row.name) = std::tie(task->last.task, task->last.name);
      if (row.name.empty()) row.name = fmt::format("thread {}", static_cast<std::uint32_t>(lane));
    }
    for (const auto& [id, task] : tasks.all()) {
      if (is_own(task) && row_of(id) == nullptr && !task.last.name.empty())
        report.tasks.push_back({id, task.last.name});
    }
    for (TaskReport& row : report.tasks) describe(row);
  }

  void describe(TaskReport& row) const {
    const Task* task = find_in(tasks.all(), row.task);
    const ClientState* client = consumers.state_of(row.task);
    for (const ClientState::Partition& each : client != nullptr ? client->partitions : decltype(client->partitions){}) {
      if (each.handler == row.task || (each.handler == TaskId{} && client->poller == row.task))
        row.partitions.push_back(context.topics.named(each.partition));
    }
    const bool is_only_handler = task != nullptr && is_own(*task) && report.tasks.size() == 1;
    for (const auto& [key, account] : consumer.books.accounts.all()) {
      if (client == nullptr &&
          (is_only_handler || (account.handler != kPool && account.handler == thread_of(row.task))))
        row.partitions.push_back(key);
    }
    if (task != nullptr && is_own(*task) && !task->is_worker) {
      const Instant polled = task->last.duty == Duty::polling ? now : std::max(task->polled_at, task->first_seen);
      row.last_poll = std::max(now - polled, Duration::zero());
    }
    if (client != nullptr && client->poller == row.task && client->last_poll && row.last_poll != Duration::zero())
      row.last_poll = std::max(now - *client->last_poll, Duration::zero());
  }

  // Its wait, if it was read in it lately enough to be in it still.
  [[nodiscard]] const Blocked* present_wait(const Task& task) const {
    const bool is_current =
        task.blocked && task.blocked->time.end >= now - (task.is_thread() ? kAnswerGrace : kBetweenFetches);
    return is_current && task.blocked->time.length() > Duration::zero() ? &*task.blocked : nullptr;
  }

  // One that waits for a future, or for room in a queue, waits for whatever holds the workers up.
  [[nodiscard]] Reason reason_of(const Task& task, const Blocked& wait) const {
    const bool is_unexplained = wait.reason == reason::lock || wait.reason == reason::unknown;
    return (is_unexplained && task.last.awaiting == Awaiting::task ? tasks.holding_up_workers() : std::nullopt)
        .value_or(wait.reason);
  }

  [[nodiscard]] Stall stall_of(const Task& task, const Blocked& wait, const TaskReport& row) const {
    const ClientState* client = consumers.state_of(row.task);
    Instant since = std::min(wait.time.begin, task.call_sent.value_or(now));
    if (wait.is_first_seen && !task.call_sent && client != nullptr && client->poller == row.task)
      since = std::min(since, client->last_poll.value_or(now));
    Stall stall{.time = now - since,
                .causes = {context.reasons.describe(reason_of(task, wait), now - wait.time.begin)}};
    stall.task = row.task;
    for (const Task* each : tasks.deadlock_behind(task)) stall.deadlocked.push_back(each->last.name);
    if (row.partitions.size() != 1) return stall;
    stall.partition = row.partitions.front();
    const Account* account = find_in(consumer.books.accounts.all(), *stall.partition);
    if (account == nullptr || account->in_client.position.value_or(0) == 0) return stall;
    stall.offset = *account->in_client.position - 1;
    stall.is_offset_exact = account->committed == stall.offset;
    stall.is_offset_last = true;
    return stall;
  }

  void add_stall(const Task& task, const Blocked& wait, TaskReport& row) const {
    row.code = wait.stack.code;
    const Stall own = stall_of(task, wait, row);
    std::vector<Stall>& stalls = report.evidence.stalls;
    const auto is_same = [&](const Stall& each) { return each.kind == Stall::Kind::waiting && each.task == row.task; };
    for (Stall& known : stalls) {
      if (!is_same(known) || wait.time.length() < known.time / 2) continue;
      known.time = std::max(known.time, own.time);
      if (!known.partition)
        std::tie(known.partition, known.offset, known.is_offset_exact, known.is_offset_last) =
            std::tie(own.partition, own.offset, own.is_offset_exact, own.is_offset_last);
      if (reason_of(task, wait) != reason::unknown) known.causes = own.causes;
      known.deadlocked = own.deadlocked;
      std::tie(known.task_name, known.code) = std::tie(row.name, row.code);
    }
    if (!is_own(task)) return;
    // Where nothing shows the call, it may have been many short ones.
    if (task.is_worker && !task.is_thread() && wait.reason == reason::unknown) {
      if (own.time > smallest_budget()) report.evidence.doubts.try_emplace(Doubt::task_held);
      return;
    }
    if (!task.is_worker) row.last_poll = std::max(row.last_poll, std::optional{own.time});
    if (std::ranges::none_of(stalls, is_same)) {
      stalls.push_back(own);
      std::tie(stalls.back().task_name, stalls.back().code) = std::tie(row.name, row.code);
    }
    for (PartitionLag& lag : report.partitions) {
      if (own.time >= context.thresholds().too_long(lag.partition) && lag.state != PartitionState::failing &&
          std::ranges::count(row.partitions, lag.partition) > 0)
        lag.state = PartitionState::blocked;
      if (lag.partition == own.partition && own.offset &&
          own.time > context.thresholds().budget_of(lag.partition.topic))
        hold_back(lag, own);
    }
    if (std::ranges::none_of(report.slow_work,
                             [&](const SlowWork& work) { return work.in_progress && is_in(work, wait); }))
      add_work_in_progress(own, wait);
  }

  // The record that it holds is not finished, and is at least as old as its wait.
  static void hold_back(PartitionLag& lag, const Stall& stall) {
    if (lag.state == PartitionState::caught_up) lag.state = PartitionState::flowing;
    lag.least_age = std::max(lag.least_age, stall.time);
    if (lag.position && lag.position <= stall.offset) return;
    lag.position = stall.offset;
    lag.records = lag.end > lag.position ? std::optional{*lag.end - *lag.position} : std::nullopt;
    lag.age = lag.most_age = std::nullopt;
  }

  // A task holds records only of its own partitions, and none that its client has yet to hand over.
  void narrow(SlowWork& work) const {
    const TaskReport* row = consumers.state_of(work.task) != nullptr ? row_of(work.task) : nullptr;
    if (row == nullptr || work.precision != Precision::range || work.was_reported) return;
    std::vector<OffsetRange> ranges = work.ranges;
    std::erase_if(ranges,
                  [&](const OffsetRange& each) { return std::ranges::count(row->partitions, each.partition) == 0; });
    const Account* account =
        row->partitions.size() == 1 ? find_in(consumer.books.accounts.all(), row->partitions.front()) : nullptr;
    const auto next = account != nullptr && work.in_progress ? account->in_client.position : std::nullopt;
    if (next && account->committed && account->committed < next)
      ranges = {{row->partitions.front(), *account->committed, *next - 1}};
    if (!next && ranges.size() == work.ranges.size()) return;
    work.ranges = std::move(ranges);
    work.records = 0;
    work.trace_ids.clear();
    work.span_ids.clear();
    work = consumer.books.in_flight.describe(std::move(work));
  }

  // One that reaches back to the start of the partition says nothing, unless nearly all of it was seen, and the rest
  // may miss the record.
  void drop_open_ranges(SlowWork& work) const {
    const auto is_open = [&](const OffsetRange& range) {
      const Account* account = find_in(consumer.books.accounts.all(), range.partition);
      constexpr Offset kSeenForEachUnseen = 10;
      const Offset first_seen = account != nullptr ? account->fetches.first_offset.value_or(range.last) : range.last;
      return range.first == 0 && range.last > 0 && first_seen > range.last / kSeenForEachUnseen;
    };
    if (work.precision != Precision::range || std::ranges::none_of(work.ranges, is_open)) return;
    work.ranges.clear();
    work.trace_ids.clear();
    work.span_ids.clear();
  }

  void add_work_in_progress(const Stall& stall, const Blocked& wait) const {
    SlowWork work{.precision = Precision::range,
                  .start = wait.time.begin,
                  .time = now - wait.time.begin,
                  .in_progress = true,
                  .began_before_window = wait.is_first_seen,
                  .causes = stall.causes,
                  .stack = wait.stack,
                  .task = wait.task};
    const auto place =
        std::ranges::find_if(report.slow_work, [&](const SlowWork& each) { return each.time < work.time; });
    report.slow_work.insert(place, std::move(work));
  }

  // With no task to go by, or only a library's own, the wait must have the work's cause, and have lasted for about as
  // long.
  [[nodiscard]] bool is_in(const SlowWork& work, const Blocked& wait) const {
    const Interval time{work.start, work.start + work.time};
    if (work.task == wait.task) return time.overlap(wait.time) > Duration::zero();
    if (work.task != TaskId{} && is_own(work.task)) return false;
    if (work.causes.empty() || !is_own(wait.task) || time.overlap(wait.time) < work.time / 2) return false;
    const CauseTime waited = context.reasons.describe(wait.reason, {});
    return waited.cause == work.causes.front().cause && waited.target == work.causes.front().target;
  }

  // The stack in which it was blocked for most of its time.
  void add_stack(SlowWork& work, const std::vector<const Blocked*>& waits) const {
    if (work.was_reported || (work.stack && work.stack->code)) return;
    std::map<Stack, Duration> stacks;
    for (const Blocked* wait : waits) {
      if (is_in(work, *wait)) stacks[wait->stack] += wait->time.overlap({work.start, work.start + work.time});
    }
    const auto longest = std::ranges::max_element(stacks, {}, [](const auto& entry) { return entry.second; });
    if (longest != stacks.end() && longest->second >= work.time / 3 && (is_own(work.task) || stacks.size() == 1))
      work.stack = longest->first;
    const auto is_its = [&](const Blocked* wait) {
      return is_in(work, *wait) && std::chrono::abs(wait->time.begin - work.start) <= kReactionTime;
    };
    if (work.task == TaskId{} && std::ranges::count_if(waits, is_its) == 1)
      work.task = (*std::ranges::find_if(waits, is_its))->task;
  }

  [[nodiscard]] Duration smallest_budget() const {
    return context.thresholds().smallest_budget(report.partitions, &PartitionLag::partition);
  }

  // A handler that stood still held a record, unless it sleeps between polls.
  void check_is_explained(const Blocked& wait) const {
    const Task* task = find_in(tasks.all(), wait.task);
    if (task == nullptr || task->is_thread() || !is_own(*task) || wait.reason == reason::sleep ||
        wait.time.length() <= smallest_budget())
      return;
    const auto covers_it = [&](const SlowWork& work) {
      return wait.time.overlap({work.start, work.start + work.time}) > wait.time.length() / 2;
    };
    if (std::ranges::none_of(report.slow_work, covers_it)) report.totals.doubts.insert(Doubt::task_held);
  }

  void add_time_off_cpu(const std::vector<const Blocked*>& waits) const {
    Profile profile;
    profile.add(report);
    for (const Blocked* wait : waits) {
      const auto samples = wait->time.overlap({context.period_start, now}) / CpuSample::kEvery;
      if (samples > 0 && is_own(wait->task))
        profile.add_stack({wait->reason.cause, wait->stack, static_cast<std::uint64_t>(samples)});
    }
    profile.complete(report);
  }

  void run() const {
    name_rows();
    for (SlowWork& work : report.slow_work) {
      if (const Task* task = tasks.on_lane(thread_of(work.task))) work.task = task->last.task;
    }
    std::vector<const Blocked*> waits;
    for (const Blocked& wait : tasks.past()) waits.push_back(&wait);
    for (const auto& [id, task] : tasks.all()) {
      const Blocked* wait = present_wait(task);
      if (wait == nullptr) continue;
      waits.push_back(wait);
      if (TaskReport* row = row_of(id); row != nullptr && consumer.books.is_slow(wait->time) && !consumer.has_left())
        add_stall(task, *wait, *row);
    }
    std::ranges::stable_sort(report.evidence.stalls, std::greater{}, &Stall::time);
    for (SlowWork& work : report.slow_work) {
      add_stack(work, waits);
      narrow(work);
      drop_open_ranges(work);
    }
    for (const Blocked& wait : tasks.past()) {
      if (wait.time.end > context.period_start) check_is_explained(wait);
    }
    for (const TaskReport& row : report.tasks) {
      const ClientState* client = consumers.state_of(row.task);
      if (client != nullptr && client->last_poll && row.last_poll > context.thresholds().too_long())
        report.evidence.doubts[Doubt::task_held] = row.name;
    }
    if (!waits.empty()) add_time_off_cpu(waits);
  }
};

}  // namespace

void report_tasks(const Observations& observed, const Consumer& consumer, Instant now, ConsumerReport& report) {
  TaskReporter{observed, consumer, now, report}.run();
}

}  // namespace whylag::analysis
