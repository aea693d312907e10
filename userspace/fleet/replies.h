#pragma once

#include "whylag/fleet.h"

namespace whylag::fleet {

// A daemon's JSON report. A field that is missing, or that a later version has changed, is not known.
Node read_reply(const std::string& node, std::string reply, const std::optional<std::string>& group, bool keeps_json);

}  // namespace whylag::fleet
