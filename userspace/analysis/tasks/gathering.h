#pragma once

#include "analysis/recent_share.h"
#include "analysis/work.h"

namespace whylag::analysis {

// An application may put records aside and write them out together later, and they are not finished until then. That
// looks like a handler that ignores most records, except that its writes come evenly, or are followed by a commit.
class Gathering {
 public:
  void on_finished(const Work& work);
  void on_write(Instant time, Duration budget);
  void on_commit(Instant time);

  [[nodiscard]] bool is_suspected(Instant now) const;

 private:
  struct Round {
    std::uint64_t records = 0;
    Interval time;
  };

  Round round_;
  std::optional<Round> last_round_;
  Instant written_at_ = Instant::min();
  bool awaits_commit_ = false;
  RecentShare even_rounds_;
};

}  // namespace whylag::analysis
