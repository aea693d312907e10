#pragma once

#include <vector>

#include "whylag/report.h"

namespace whylag::diagnosis {

// What the reader should know of the evidence: what is missing, why, and the remedy.
std::vector<Note> notes_on(const ConsumerReport& consumer);
std::optional<Note> note_on_unused_budgets(const std::vector<ConsumerReport>& consumers, const Thresholds& thresholds);

}  // namespace whylag::diagnosis
