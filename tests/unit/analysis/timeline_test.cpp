#include "analysis/waits/timeline.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "support/picking.h"
#include "whylag/histogram.h"

namespace whylag::analysis {
namespace {

using test::pick;

RC_GTEST_PROP(Timeline, LayingAgreesWithAddingUpSliceBySliceThroughCoarsening, ()) {
  Timeline timeline{16};
  Instant now{Duration{5000}};
  Tally expected;
  Tally layer;
  Span laid{};
  for (int steps = pick(200); steps > 0; --steps) {
    const Instant end = now + Duration{1 + pick(1000)};
    timeline.append({std::exchange(now, end), end}, {0, static_cast<Cause>(pick(5))});
    const Instant since = now - Duration{pick(20'000)};
    timeline.lay(layer, {since, now}, reason::idle, 1);
    expected.add(timeline.between({since, now}));
    laid += now - since;
  }
  timeline.settle();
  for (const auto& [reason, time, count] : expected.amounts())
    RC_ASSERT(std::abs((layer.total(reason.cause) - time).count()) < 0.01);
  RC_ASSERT(std::abs((layer.total() - laid).count()) < 0.01);
}

RC_GTEST_PROP(Histogram, APercentileIsWithinHalfAPercent, ()) {
  auto values = *rc::gen::nonEmpty(rc::gen::container<std::vector<long>>(rc::gen::inRange(1000L, 1L << 40)));
  Histogram histogram;
  for (const long value : values) histogram.add(Duration{value});
  std::ranges::sort(values);
  for (const std::size_t percent : {50, 95, 99}) {
    const auto exact = static_cast<double>(values[(values.size() * percent + 99) / 100 - 1]);
    RC_ASSERT(
        std::abs(static_cast<double>(histogram.at_rank((histogram.count() * percent + 99) / 100).count()) / exact - 1) <
        0.006);
  }
}

}  // namespace
}  // namespace whylag::analysis
