#pragma once

#include <string>
#include <string_view>

namespace whylag::output {

// Text from outside, made safe for a terminal. Control codes, invalid UTF-8 and the marks that reorder text
// become \xNN, byte by byte.
std::string printable(std::string_view text);

}  // namespace whylag::output
