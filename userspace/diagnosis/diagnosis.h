#pragma once

#include <vector>

#include "whylag/report.h"

namespace whylag::diagnosis {

// Gives each consumer its verdict and notes, and puts the worst first. Those that exited come in first, in that order.
void diagnose(std::vector<ConsumerReport>& consumers, const Thresholds& thresholds, Duration window);

}  // namespace whylag::diagnosis
