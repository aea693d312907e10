#pragma once

#include <algorithm>
#include <vector>

#include "whylag/basics.h"

namespace whylag {

// Gives `sink` the events up to `time`, by their times and then as they came. Only their places are sorted, because
// events are slow to move.
template <typename Events, typename Sink>
std::size_t take_in_order(Events& events, Instant time, const Sink& sink) {
  std::vector<std::pair<Instant, std::size_t>> order;
  for (std::size_t i = 0; i < events.size(); ++i) {
    if (events[i].time <= time) order.emplace_back(events[i].time, i);
  }
  if (order.empty()) return 0;
  std::ranges::stable_sort(order, {}, &std::pair<Instant, std::size_t>::first);
  const std::size_t last = std::ranges::max(order, {}, &std::pair<Instant, std::size_t>::second).second;
  for (const auto& [unused, index] : order) sink(std::move(events[index]));
  const auto end = events.begin() + static_cast<std::ptrdiff_t>(last) + 1;
  const auto is_taken = [time](const auto& event) { return event.time <= time; };
  events.erase(events.begin(), std::remove_if(std::reverse_iterator{end}, events.rend(), is_taken).base());
  return order.size();
}

}  // namespace whylag
