#pragma once

#include <optional>
#include <string_view>

#include "whylag/basics.h"
#include "whylag/result.h"

namespace whylag::cli {

// 500ms, 1.5s, 2m, 1h30m. More than zero, and at most a day.
Result<Duration> parse_duration(std::string_view text);

// 200MiB, 1.5GiB, 300MB, or as Kubernetes writes them, 200Mi.
Result<std::uint64_t> parse_memory(std::string_view text);
// 10% or 0.5%, as a share of 1.
std::optional<double> parse_percentage(std::string_view text);
// From 1 to a million.
Result<std::size_t> parse_count(std::string_view text);

}  // namespace whylag::cli
