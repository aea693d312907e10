// A handler whose marks are suspended. Its time is cut into stretches in which the head of its queue does not move.
#include "ledger/consumer.h"
#include "ledger/thread.h"

namespace whylag::ledger {
namespace {

// After a shorter wait, the record that ends it says better which were taken before.
constexpr Duration kLongIdle = std::chrono::milliseconds{50};

}  // namespace

// The end of the work in hand will not be seen.
void Thread::suspend_marks() {
  if (work_owner_ == nullptr && served_.size() == 1) work_owner_ = served_.front();
  if (work_owner_ == nullptr || phase_ == Phase::glimpsed) return;
  work_owner_->advance(work_);
  work_owner_->suspend_marks(work_.handler);
  is_idle_ = phase_ == Phase::polling;
  phase_ = Phase::glimpsed;
  unexplained_.reset();
  begin_work(work_owner_);
  moved_since_ = clock_.now();
}

// The kernel looks at the head at each wait and CPU sample, so it had not moved by the last of them.
void Thread::end_stretch() {
  clock_.settle();
  work_.end = clock_.now();
  if (work_.end > work_.start) {
    work_owner_->finish_stretch(work_);
    moved_since_ = work_.end;
  }
  held_records_until_ = Instant::max();
  work_.start = work_.end;
  work_.causes.clear();
}

void Thread::glimpse(Instant time, const Glimpsed& glimpsed) {
  if (phase_ != Phase::glimpsed || work_owner_ == nullptr) return;
  queue_futexes_ = glimpsed.futexes;
  const bool has_just_woken = time == clock_.now() && is_idle_;
  if (!is_idle_) end_stretch();
  clock_.run(time);
  work_.start = work_.end = time;
  work_.causes.clear();
  is_idle_ = false;

  Interval busy{unexplained_ ? unexplained_->begin : moved_since_, time};
  if (has_just_woken && unexplained_) busy = *unexplained_;
  work_owner_->on_head(work_.handler, glimpsed.next ? std::optional{record_of(*glimpsed.next)} : std::nullopt, busy);
  unexplained_ = glimpsed.next ? std::nullopt : std::optional{busy};
  moved_since_ = time;
}

bool Thread::waits_for_records(const Wait& wait, const WaitContext& context) const {
  return context.polled != nullptr ||
         (wait.activity == Activity::futex && wait.futex >= queue_futexes_.begin && wait.futex < queue_futexes_.end);
}

void Thread::idle_between_glimpses(Instant woken, const Wait& wait) {
  if (!is_idle_) end_stretch();
  if (!unexplained_) unexplained_ = {moved_since_, clock_.now()};
  if (woken - wait.blocked >= kLongIdle)
    work_owner_->on_idle(work_.handler, *std::exchange(unexplained_, std::nullopt));
  block_idle(woken);
  begin_work(work_owner_);
  moved_since_ = woken;
  is_idle_ = true;
}

}  // namespace whylag::ledger
