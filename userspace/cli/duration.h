#pragma once

#include <string_view>

#include "whylag/basics.h"
#include "whylag/result.h"

namespace whylag::cli {

// 500ms, 1.5s, 2m, 1h30m. More than zero, and at most a day.
Result<Duration> parse_duration(std::string_view text);

}  // namespace whylag::cli
