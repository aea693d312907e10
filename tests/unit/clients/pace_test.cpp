#include "clients/pace.h"

#include <gtest/gtest.h>

namespace whylag::test {
namespace {

using namespace std::chrono_literals;

// Of readings that are asked for every 2 s, and that each take 5 ms of CPU time.
int readings_in_a_minute(clients::Pace pace) {
  int readings = 0;
  for (Instant now{1h}; now < Instant{1h + 1min}; now += 2s) {
    pace.run(now, [&] {
      ++readings;
      for (const std::clock_t began = std::clock(); std::clock() - began < CLOCKS_PER_SEC / 200;) {
      }
    });
  }
  return readings;
}

TEST(Pace, AFewCostlyReadingsAreForgivenAndNoMore) {
  EXPECT_LE(readings_in_a_minute({80ms, 0.0001}), 3);
  const int with_grant = readings_in_a_minute({80ms, 0.0001, 50ms});
  EXPECT_GT(with_grant, 4);
  EXPECT_LE(with_grant, 15);
}

}  // namespace
}  // namespace whylag::test
