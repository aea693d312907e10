// Tells the analysis the story of an event loop that has no hooks.
#pragma once

#include "support/script.h"

namespace whylag::test {

class WireScript : public Script {
 public:
  explicit WireScript(std::string topic = "orders", Runtime runtime = {})
      : Script(ProcessFound{"app", "/bin/app", false, "no hooks.", runtime}), partition_{std::move(topic), 0} {
    wait(1us).wire(StillMember{});
  }

  WireScript& wait(Duration time) {
    block(time, {.activity = Activity::multiplex});
    return *this;
  }

  // The next fetch goes out before the records in hand are handled.
  WireScript& prefetch() {
    wire(Fetching{{{partition_, next_}}, 500ms});
    return *this;
  }

  // A fetch that is answered after `time`, with records that were produced `age` before that.
  WireScript& fetch(Duration time, int count, Duration age = {}) {
    prefetch().wait(time);
    FetchedBatch batch{next_, next_ + count - 1, {}};
    for (; next_ <= batch.last_offset; ++next_) {
      const PackedTraceId trace{.other = std::make_shared<const TraceId>("trace" + std::to_string(next_))};
      batch.records.push_back({next_, std::chrono::floor<std::chrono::milliseconds>(wall_time() - age), trace});
    }
    wire(Fetched{partition_, next_, count > 0 ? std::vector{batch} : std::vector<FetchedBatch>{}, next_});
    wire(FetchAnswered{}).pass(10us);
    return *this;
  }

  WireScript& await(const Target& to, Duration time) {
    send(to);
    wait(time).receive(to).pass(10us);
    return *this;
  }

  WireScript& keep_up(int records) {
    while (records-- > 0) fetch(50ms, 1).await(database(), 5ms);
    return *this;
  }

  void seek(Offset offset) { next_ = offset; }
  [[nodiscard]] Offset next_offset() const { return next_; }

 private:
  TopicPartition partition_;
  Offset next_ = 100;
};

}  // namespace whylag::test
