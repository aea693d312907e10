#pragma once

#include "session/options.h"
#include "whylag/descriptor.h"
#include "whylag/result.h"

namespace whylag::session {

struct Replayed {
  Report report;
  bool was_cut_off = false;
};

// An error reads on from "cannot replay FILE: ".
Result<Replayed> replay(Descriptor capture, const Question& question);

}  // namespace whylag::session
