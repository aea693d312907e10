// The kernel's events as the model's.
#pragma once

#include <algorithm>
#include <cstring>
#include <optional>

#include "whylag/events.h"
#include "whylag/kernel_events.h"

namespace whylag::probe {

// Events are cut short after their last byte in use. What is past their lengths is not set.
template <typename Event>
Event read_event(Bytes raw) {
  constexpr std::size_t kLargestFixedPart = 160;
  Event event;
  std::memset(&event, 0, std::min(sizeof(event), kLargestFixedPart));
  std::memcpy(&event, raw.data(), std::min(raw.size(), sizeof(event)));
  return event;
}

// With its time and origin, and with `what` still to be set.
Event event_at(const wl_header& header);

// Nothing for signs of a client, and for what only a follower can read: stacks, and the events of librdkafka's hooks.
std::optional<Event> translate(Bytes raw);
RecordTaken translate_record(const wl_record& record);

inline std::uint64_t socket_of_transfer(Bytes raw) {
  return value_in<std::uint64_t>(raw, offsetof(wl_io, target) + offsetof(wl_target, inode));
}

}  // namespace whylag::probe
