#pragma once

#include <vector>

#include "ledger/work.h"

namespace whylag::ledger {

SlowWork describe_work(const Work& work, const Reasons& reasons);

// A consumer's slowest finished work.
class SlowWorks {
 public:
  static constexpr std::size_t kMostKept = 500;

  void add(Tid handler, SlowWork work);
  // A record that the handler has now taken was already waiting at `since`.
  void count_delayed(Tid handler, Instant since, std::uint64_t records);

  // Work that has delayed more records since is listed again, with only those.
  void restart(Instant now);
  // Slowest first, with the work in progress.
  [[nodiscard]] std::vector<SlowWork> list(std::vector<SlowWork> in_progress) const;

 private:
  struct Kept {
    Tid handler{};
    SlowWork work;
  };

  std::vector<Kept> works_;  // in the order of their ends
};

}  // namespace whylag::ledger
