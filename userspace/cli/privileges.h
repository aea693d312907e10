#pragma once

#include "cli/options.h"

namespace whylag::cli {

// Gives up, for good, every capability that these options do not need, and core dumps, which would hold records.
// Capabilities belong to threads, so this comes before any is started.
void drop_privileges(const ReportOptions& options);

}  // namespace whylag::cli
