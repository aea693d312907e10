#pragma once

#include <vector>

#include "whylag/report.h"

namespace whylag::diagnosis {

// Gives each consumer its verdict and notes, and puts the worst first.
void diagnose(std::vector<ConsumerReport>& consumers, const Thresholds& thresholds);

}  // namespace whylag::diagnosis
