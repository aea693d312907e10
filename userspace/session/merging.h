#pragma once

#include "whylag/report.h"

namespace whylag::session {

// With `verdicts_only`, what only a reader would look at is left out: tracks, stacks and heatmaps.
enum class Detail : std::uint8_t { whole, verdicts_only };

// Extends an undiagnosed report by the period that follows it. Counts add up, and the present state is the later's.
void extend(Report& report, const Report& later, Detail detail = Detail::whole);

// Makes merged periods a report: nothing more will be added to it.
void settle(Report& report);

// Cuts a period down to what is worth keeping for long.
void condense(Report& period);

}  // namespace whylag::session
