#pragma once

#include <functional>
#include <string>

#include "whylag/fleet.h"

namespace whylag::output {

std::string to_json(const Report& report);
std::string to_text(const Report& report);
// One page, with no script and nothing to fetch.
std::string to_html(const Report& report);
// The Trace Event Format, which Perfetto opens.
std::string to_trace(const Report& report);

// A member at a time, for as long as `write` returns true.
bool fleet_to_json(const Fleet& fleet, const std::function<bool(std::string_view)>& write);
std::string fleet_to_text(const Fleet& fleet);
std::string fleet_to_html(const Fleet& fleet);

// One line of JSON, with the time first. Fields with no value are left out.
using LogFields = std::vector<std::pair<std::string, std::string>>;
std::string to_log_line(WallTime time, const LogFields& fields);

// 2026-01-01T03:12:00.000Z
std::string to_iso8601(WallTime time);

}  // namespace whylag::output
