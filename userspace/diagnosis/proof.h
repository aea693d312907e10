// `healthy` is never what is left over: every partition must be shown to be in time.
#pragma once

#include "diagnosis/case.h"

namespace whylag::diagnosis {

// The evidence cannot be trusted even to say that records are late.
Ruling unreadable(const Case& at);
// No record is known to be late, and not all are known to be in time. The verdict says what is missing.
Ruling unproven(const Case& at);
// Only for a case that is neither.
Verdict healthy(const Case& at);

}  // namespace whylag::diagnosis
