#pragma once

#include "whylag/report.h"

namespace whylag::diagnosis {

// The line of the application's on which the stacks show over half of the cause's time, if there is one.
std::optional<Code> code_behind(const CauseTime& cause, const ConsumerReport& consumer);

}  // namespace whylag::diagnosis
