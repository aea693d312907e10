#include "output/phrases.h"

#include <algorithm>
#include <span>

#include "whylag/units.h"

namespace whylag::output {

std::string subject_of(const CauseTime& entry) {
  const std::string host = entry.name().empty() ? entry.target : fmt::format("{} ({})", entry.name(), entry.target);
  return entry.kind.empty() ? host : entry.kind + " " + host;
}

std::string label_of(const CauseTime& entry) {
  const std::string subject = subject_of(entry);
  return fmt::format("{}{}{}", name_of(entry.cause), subject.empty() ? "" : " ", subject);
}

std::string main_causes(const Causes& causes) {
  std::vector<std::string> parts;
  for (const CauseTime& entry : causes) {
    if (parts.size() == 3 || (!parts.empty() && entry.time < total_of(causes) / 20)) break;
    parts.push_back(label_of(entry) + " " + show(entry.time) +
                    (entry.operation().empty() ? "" : " for " + entry.operation()));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string describe_background(const Causes& background) {
  return fmt::format("Tied to no record, and not blamed: {}.", main_causes(background));
}

std::string lag_of(const std::vector<PartitionLag>& partitions) {
  std::uint64_t lag = 0;
  for (const PartitionLag& each : partitions) {
    if (each.is_unowned) continue;
    if (!each.records) return "?";
    lag += static_cast<std::uint64_t>(*each.records);
  }
  return partitions.empty() ? "?" : show_count(lag);
}

std::string offsets_of(const SlowWork& work) {
  std::vector<std::string> ranges;
  for (const OffsetRange& range : work.ranges) {
    ranges.push_back(fmt::format("{} @{}", show(range.partition), range.first));
    if (range.last != range.first) ranges.back() += fmt::format("-{}", range.last);
  }
  return ranges.empty() ? "offsets not seen" : fmt::format("{}", fmt::join(ranges, ", "));
}

std::string describe(const Stack& stack, std::size_t most_frames) {
  const auto shown = first_of(stack.frames, most_frames);
  const char* rest = stack.is_cut_short ? " (cut short)" : "";
  return fmt::format("{}{}", fmt::join(shown, " < "), shown.size() < stack.frames.size() ? " < ..." : rest);
}

std::string identity_of(const ConsumerReport& consumer, Duration window) {
  const Place& place = consumer.place;
  const std::string where = place.pod.empty() ? place.container : place.name_space + "/" + place.pod;
  return fmt::format("{}{}pid {}   {}{}   {}{}", where, where.empty() ? "" : "   ",
                     static_cast<std::uint32_t>(consumer.pid), consumer.command,
                     consumer.library.empty() ? "" : " (" + consumer.library + ")",
                     consumer.records ? show_count(*consumer.records, "record") + " in " : "", show(window));
}

std::string coverage_of(const ConsumerReport& consumer, const ProbeHealth& probe) {
  constexpr auto kPrecisions = names("exact records", "exact batches", "ranges of offsets");
  std::string text{kPrecisions.at(static_cast<std::size_t>(consumer.precision))};
  if (consumer.transport) text += fmt::format(", {}", name_of(*consumer.transport));
  text += fmt::format(", {} lost", show_count(probe.lost_events, "event"));
  return probe.decode_errors == 0 ? text : text + ", " + show_count(probe.decode_errors, "decode error");
}

std::string in_capitals(State state) {
  std::string name{name_of(state)};
  std::ranges::transform(name, name.begin(), [](char letter) { return static_cast<char>(letter - 'a' + 'A'); });
  return name;
}

std::vector<TaskReport> tasks_to_show(const ConsumerReport& consumer) {
  std::vector<TaskReport> tasks = consumer.tasks;
  if (tasks.size() == 1 && !tasks.front().code) return {};
  const auto order = [](const TaskReport& task) {
    return std::pair{task.code ? task.last_poll : std::nullopt,
                     total_of(task.causes) - total_of(task.causes, Cause::idle)};
  };
  std::ranges::stable_sort(tasks, std::greater{}, order);
  return tasks;
}

std::string last_poll_of(const TaskReport& task) {
  if (!task.last_poll) return "?";
  return task.last_poll == Duration::zero() ? "now" : show(*task.last_poll) + " ago";
}

std::string whereabouts_of(const TaskReport& task) {
  constexpr std::size_t kMostNamed = 4;
  std::vector<std::string> parts;
  for (const TopicPartition& each : first_of(task.partitions, kMostNamed)) parts.push_back(show(each));
  if (task.partitions.size() > kMostNamed) parts.push_back(fmt::format("{} more", task.partitions.size() - kMostNamed));
  if (task.code) parts.push_back("now in " + show(*task.code));
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace whylag::output
