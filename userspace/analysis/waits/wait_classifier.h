// Question 3: what is that task waiting on?
#pragma once

#include "analysis/journal.h"

namespace whylag::analysis {

// What is known of a wait beyond the wait itself.
struct WaitEvidence {
  bool is_on_client_queue = false;
  // The peers that the thread has asked during its present work, and that have not answered.
  std::span<const Reason> awaited;
  // A call that other threads or a child have made for this thread, or other work that they have done for it.
  std::optional<Reason> end_of_chain;
  // The lock, by what the thread that ended the wait mostly did meanwhile.
  Reason lock = reason::lock;
  // By its runtime's word, where its stack was read meanwhile.
  std::optional<Reason> stated;
};

struct Classified {
  enum class Certainty : std::uint8_t {
    final,
    until_it_ends,      // a wait in progress, which who ends it will explain
    until_what_follows  // a timeout, which may be one of many in a wait for a lock or for more of a reply
  };

  Occupation what;
  Certainty certainty = Certainty::final;
};

Classified classify(const Wait& wait, const WaitEvidence& evidence, Reasons& reasons);

}  // namespace whylag::analysis
