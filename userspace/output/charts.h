// The HTML report's pictures. A shape's class is its cause, which the style sheet colours.
#pragma once

#include "output/markup.h"
#include "whylag/report.h"

namespace whylag::output {

Markup causes_over_time(const ConsumerReport& consumer, const Report& report);
Markup lag_over_time(const std::vector<LagSample>& lags, const Report& report);
Markup latency_heatmap(const Heatmap& heatmap, const Report& report);
// `scale` is the time that fills the width.
Markup waterfall(const SlowWork& work, Duration scale);
Markup flame_graph(const std::vector<SampledStack>& stacks);

}  // namespace whylag::output
