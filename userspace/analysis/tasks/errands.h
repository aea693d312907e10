#pragma once

#include <map>

#include "analysis/bounds.h"
#include "analysis/journal.h"

namespace whylag::analysis {

// For whom each thread of a process is working. That is passed on with every wake-up, and with every reply from the
// thread that sent its request, so it follows work through executors, selector threads and child processes.
class Errands {
 public:
  // How a thread stands to the records.
  enum class Part : std::uint8_t { other, worker, taker };

  explicit Errands(Instant start) : start_(start) {}

  void on_wait(const Event& at, const Wait& wait, Part part, Part part_of_waker);
  void on_transfer(const Event& at, const Transfer& transfer);
  void pass_on(Instant time, Tid from, Part part, Tid to);
  void on_child(const Event& at, Pid child) {
    pass_on(at.time, at.tid, Part::other, Tid{static_cast<std::uint32_t>(child)});
  }
  // A hook has seen it take up a record, whoever woke it.
  void on_handed(Tid thread);
  void forget(Tid thread) { threads_.erase(thread); }

  [[nodiscard]] Purpose purpose_of(Tid thread) const;
  [[nodiscard]] bool is_for_records(Tid thread) const {
    return threads_.contains(thread) && threads_.at(thread).is_for_records;
  }
  // Its present work comes from a request that the asker has made since then.
  [[nodiscard]] bool works_for(Tid thread, Tid asker, Instant since) const;

 private:
  struct Request {
    Tid by{};
    Instant time;
  };
  struct Errand {
    void add(Request request);

    std::vector<Request> requests;
    int calls_left_in_background = 0;
    bool is_for_records = false;
    bool is_strangers = false;
  };

  Instant start_;
  std::map<Tid, Errand> threads_;
  std::map<std::pair<std::uint64_t, std::uint32_t>, Errand> calls_;  // by socket and stream
};

}  // namespace whylag::analysis
