#pragma once

#include "diagnosis/case.h"

namespace whylag::diagnosis {

// A transaction that stays open keeps records from it.
Ruling held_back(const Case& at);
// Records are late: whether the handler, a rebalance or their delivery is to blame.
Ruling late(const Case& at);
// It has been without partitions for longer than any record may wait, or is known to have. Those behind the pause are
// not yet seen.
Ruling still_rebalancing(const Case& at);

}  // namespace whylag::diagnosis
