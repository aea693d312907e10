// Text from outside as the values of Prometheus labels, each of which makes a series.
#pragma once

#include <string>
#include <string_view>

namespace whylag::output {

inline constexpr std::string_view kOtherLabel = "other";

// Printable, and of bounded length.
std::string label_value(std::string_view text);

// The same, with `*` for each part of a path that holds an ID, and for a port that its peer was only lent.
std::string target_label(std::string_view target, std::string_view kind);

}  // namespace whylag::output
