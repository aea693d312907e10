#pragma once

#include <vector>

#include "whylag/events.h"

namespace whylag::calls {

// Each address of an answer, with the name that was asked for.
std::vector<PeerNamed> names_in_answer(Bytes message);

}  // namespace whylag::calls
