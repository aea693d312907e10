#pragma once

#include <vector>

#include "whylag/report.h"

namespace whylag::diagnosis {

// Being told to stop is not one.
bool is_crash(const ProcessExited& exit);

// Gives each consumer its verdict and notes, and puts the worst first. Those that exited come in first, in that order.
void diagnose(std::vector<ConsumerReport>& consumers, const Thresholds& thresholds, Duration window);

// The same, and each consumer gets the probe's own notes too.
void diagnose(Report& report, const Thresholds& thresholds);

}  // namespace whylag::diagnosis
