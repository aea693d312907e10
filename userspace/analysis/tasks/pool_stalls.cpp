#include "analysis/tasks/pool_stalls.h"

namespace whylag::analysis {

void PoolStalls::add(const Workers::Worker& worker, Instant end, bool may_be_named) {
  if (!books_.is_slow({worker.operation.time.begin, end}) || worker.is_finished || worker.is_blurred(end)) return;
  SlowWork stall = describe(worker, end);
  const bool may_go_on = workers_.moves(worker.operation);
  if (may_go_on) std::erase_if(held_, [&](const SlowWork& part) { return part.start == stall.start; });
  if (!stall.ranges.empty() || worker.is_untraceable || (worker.may_hold_unseen && holds<CallId>(*worker.open)))
    held_.push_back(std::move(stall));
  if ((!may_go_on && !may_be_named) || held_.size() >= kMostSlowWorks) list();
}

void PoolStalls::drop_ending_after(Instant time) {
  std::erase_if(held_, [time](const SlowWork& stall) { return stall.start + stall.time > time; });
}

void PoolStalls::list() {
  for (SlowWork& stall : std::exchange(held_, {})) {
    const auto goes_on_with_it = [&](const Workers::Worker& worker) {
      return worker.open && workers_.moves(worker.operation) && worker.operation.time.begin == stall.start;
    };
    if (std::ranges::none_of(workers_.all(), goes_on_with_it)) books_.period.slow_works.add(std::move(stall));
  }
}

// Its own stall says what it waited for, where the pool's time is shared with other handlers.
void PoolStalls::list_marked(const Work& work, bool is_exact) {
  const auto is_its_own = [&](const SlowWork& stall) {
    return stall.start >= work.start - kAnswerGrace && stall.time >= (work.end - work.start) / 2;
  };
  const auto stall = std::find_if(held_.rbegin(), held_.rend(), is_its_own);
  if (stall == held_.rend() && !is_exact) return;
  SlowWork slow = books_.describe(work);
  if (stall != held_.rend()) {
    std::tie(slow.causes, slow.task, slow.steps) = std::tie(stall->causes, stall->task, stall->steps);
    held_.erase(std::prev(stall.base()));
  }
  books_.period.slow_works.add(std::move(slow));
}

SlowWork PoolStalls::describe(const Workers::Worker& worker, Instant end) const {
  const Interval time{worker.operation.time.begin, end};
  const auto* call = std::get_if<CallId>(&*worker.open);
  const PoolClock::Run* run = call == nullptr ? find_in(clock_.runs, std::get<Tid>(*worker.open)) : nullptr;
  const bool is_one_run = run != nullptr && (!workers_.moves(worker.operation) || run->causes.total() >= time.length());
  Tally causes = is_one_run ? run->causes : books_.time_of(kPool, time);
  if (call != nullptr) {
    const Tally all = std::exchange(causes, {});
    for (const Reason overriding : {reason::gc, reason::stopped}) causes.add(overriding, all.total(overriding.cause));
    causes.add(clock_.calls.at(*call).peer, time.length() - causes.total(), 1);
  }
  // A goroutine's call, or an event loop's, is made on whichever thread.
  const Tid caller = call != nullptr && !books_.context.has_goroutines ? clock_.calls.at(*call).thread : Tid{};
  const bool is_callers = call != nullptr && books_.period.has_task(caller);
  // Records that came between the same two readings of the client may have come in any order.
  const Duration blur = books_.context.has_inferred_fetches() ? kAnswerGrace : Duration{};
  return books_.in_flight.describe({.ranges = workers_.ranges_of(worker, blur),
                                    .start = time.begin,
                                    .time = time.length(),
                                    .causes = books_.context.reasons.list(causes),
                                    .task = task_of(is_callers       ? caller
                                                    : run != nullptr ? std::get<Tid>(*worker.open)
                                                                     : Tid{})});
}

}  // namespace whylag::analysis
