// How `report`, `replay`, `top` and `serve` end.
#pragma once

#include "cli/destination.h"
#include "cli/options.h"
#include "session/watch.h"

namespace whylag::cli {

// `if_empty` goes on from "no consumer was found in ".
ExitStatus deliver(const Report& report, const ReportOptions& options, Destination& destination,
                   const std::string& if_empty);
ExitStatus complain(const session::Failure& failure);

}  // namespace whylag::cli
