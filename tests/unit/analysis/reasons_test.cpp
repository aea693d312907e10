#include "analysis/waits/reasons.h"

#include <gtest/gtest.h>

#include "analysis/partitions/rate.h"

namespace whylag::analysis {
namespace {

TEST(Reasons, AForgottenTargetIsOtherAndNeverAnothersName) {
  Reasons reasons;
  Tally time;
  for (int port = 0; port < 3000; ++port) time.add(reasons.find(Cause::call, "old:" + std::to_string(port)), 1ms);
  reasons.forget_unused();
  reasons.forget_unused();
  time.add(reasons.find(Cause::call, "new:1"), 1s);
  const Causes causes = reasons.list(time);
  ASSERT_EQ(causes.size(), 2U);
  EXPECT_EQ(std::tuple(causes[0].cause, causes[0].target, causes[0].time), std::tuple(Cause::call, "other", 3s));
  EXPECT_EQ(std::tuple(causes[1].target, causes[1].time), std::tuple("new:1", 1s));
}

TEST(Rate, WhatHappenedOverHalfAMinuteAgoIsForgotten) {
  Rate rate;
  for (int second = 0; second <= 91; ++second) rate.add(Instant{1s * second}, 10 * second + 90 * std::min(second, 59));
  EXPECT_DOUBLE_EQ(rate.per_second(kRecentPast).value(), 10);
}

}  // namespace
}  // namespace whylag::analysis
