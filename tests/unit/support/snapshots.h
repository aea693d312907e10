// Adds to a story the snapshots that the probe would have taken.
#pragma once

#include <algorithm>
#include <map>
#include <span>

#include "whylag/events.h"

namespace whylag::test {

inline constexpr Duration kBetweenSnapshots = std::chrono::seconds{2};

// A thread's wait as a snapshot at `time` tells it.
inline Event in_progress(Event event, Instant time) {
  Wait& wait = std::get<Wait>(event.what);
  if (wait.in_progress || wait.woken > time) wait.woken = time;
  wait.throttled = std::min(wait.throttled, time - wait.woken);
  wait.waker = wait.waker_of_waker = std::nullopt;
  wait.in_progress = wait.is_interim = true;
  event.time = time;
  return event;
}

// What each thread was doing shows in its next event. A thread of which the story says no more is left out.
inline void add_snapshot(std::vector<Event>& events, Instant time, std::span<const Event> later) {
  std::map<Tid, const Event*> next;
  for (const Event& event : later) {
    if (!std::holds_alternative<KafkaFact>(event.what) && event.tid != Tid{}) next.try_emplace(event.tid, &event);
  }
  for (const auto& [thread, event] : next) {
    if (event->after_loss) continue;
    const auto* wait = std::get_if<Wait>(&event->what);
    const auto is_own = [&](const Event& each) { return each.tid == event->tid; };
    if (wait != nullptr && wait->blocked <= time) {
      events.push_back(in_progress(*event, time));
    } else if (event->role == Role::application && std::ranges::any_of(events, is_own)) {
      events.push_back(
          in_progress({time, event->pid, thread, event->role, false, Wait{time, time, Activity::runnable}}, time));
    }
  }
  events.push_back({.time = time, .what = SnapshotEnded{time}});
}

inline std::vector<Event> with_snapshots(std::span<const Event> story, Instant start) {
  std::vector<Event> events;
  Instant due = start + kBetweenSnapshots;
  for (; !story.empty(); story = story.subspan(1)) {
    for (; due < story.front().time; due += kBetweenSnapshots) add_snapshot(events, due, story);
    events.push_back(story.front());
  }
  return events;
}

}  // namespace whylag::test
