#pragma once

#include "analysis/ownership.h"

namespace whylag::analysis {

// Tells the entries of one period's journal, which are in time order, to the consumers that each belongs to.
void dispatch(std::span<const JournalEntry> entries, Interval period, const Ownership& ownership);

}  // namespace whylag::analysis
