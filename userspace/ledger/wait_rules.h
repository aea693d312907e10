#pragma once

#include <optional>

#include "ledger/reasons.h"
#include "whylag/observations.h"

namespace whylag::ledger {

// The reason for a wait that its system call and descriptor explain. Nothing for a futex or a multiplexed wait,
// whose meaning depends on what else happened.
std::optional<Reason> reason_of_plain_wait(const Wait& wait, Reasons& reasons);

// OffsetCommit and TxnOffsetCommit.
inline bool is_commit_api(std::int16_t api_key) { return api_key == 8 || api_key == 28; }

Reason reason_of_call(const Target& peer, std::optional<std::int16_t> api_key, Reasons& reasons);

}  // namespace whylag::ledger
