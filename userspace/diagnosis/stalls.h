#pragma once

#include "diagnosis/case.h"

namespace whylag::diagnosis {

// Some of its work has made no progress for too long.
Ruling stuck(const Case& at);

// "Fetches of orders/1 have failed for 12.0 s with TOPIC_AUTHORIZATION_FAILED." It names every partition that is held
// up in the same way.
std::string describe(const Stall& stall, const std::vector<Stall>& all);

}  // namespace whylag::diagnosis
