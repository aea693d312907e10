#include "whylag/time_order.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace whylag::test {
namespace {

struct Numbered {
  Instant time;
  std::size_t number = 0;

  bool operator==(const Numbered&) const = default;
};

RC_GTEST_PROP(TimeOrder, WhatIsDueComesSortedAndTheRestStaysAsItWas,
              (const std::vector<std::int8_t>& times, std::int8_t due)) {
  std::vector<Numbered> events;
  std::vector<Numbered> earlier;
  std::vector<Numbered> later;
  for (const std::int8_t time : times) {
    events.push_back({Instant{Duration{time}}, events.size()});
    (time <= due ? earlier : later).push_back(events.back());
  }
  std::ranges::stable_sort(earlier, {}, &Numbered::time);

  std::vector<Numbered> taken;
  take_in_order(events, Instant{Duration{due}}, [&](Numbered&& event) { taken.push_back(event); });
  RC_ASSERT(taken == earlier);
  RC_ASSERT(events == later);
}

}  // namespace
}  // namespace whylag::test
