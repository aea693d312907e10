#pragma once

#include <vector>

#include "whylag/report.h"

namespace whylag::diagnosis {

// What the reader should know of the evidence: what is missing, why, and the remedy.
std::vector<Note> notes_on(const ConsumerReport& consumer);

}  // namespace whylag::diagnosis
