#pragma once

#include <deque>
#include <memory>
#include <mutex>

#include "session/merging.h"

namespace whylag::session {

// The periods of the recent past. The older they are, the more of them are merged into one. Any thread may read it.
class History {
 public:
  explicit History(Duration retention) : retention_(retention) {}

  void add(Report period);
  // Drops the oldest periods. False if there is too little left for that.
  bool shed();

  // Undiagnosed, and up to a sixth and one period longer than asked. Nothing before the first period has ended.
  [[nodiscard]] std::optional<Report> last(Duration length, Detail detail = Detail::whole) const;
  // Who the consumers were that exited in periods that ended within the interval, and how they exited.
  [[nodiscard]] std::vector<ConsumerReport> exits(Interval interval) const;

 private:
  using Periods = std::deque<std::shared_ptr<const Report>>;

  [[nodiscard]] Periods periods() const;
  void replace(Periods periods);

  Duration retention_;
  mutable std::mutex mutex_;
  Periods periods_;
};

}  // namespace whylag::session
