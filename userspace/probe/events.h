// The kernel's events as observations. librdkafka's hooks need to know the client: see librdkafka_clients.h.
#pragma once

#include <algorithm>
#include <cstring>
#include <optional>

#include "whylag/kernel_events.h"
#include "whylag/observations.h"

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
Observation observation_at(const wl_header& header);

// Nothing for the events of librdkafka's hooks and of process discovery.
std::optional<Observation> translate(Bytes raw);
RecordTaken translate_record(const wl_record& record);

}  // namespace whylag::probe
