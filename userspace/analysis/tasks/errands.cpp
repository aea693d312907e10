#include "analysis/tasks/errands.h"

#include "analysis/time_limits.h"

namespace whylag::analysis {
namespace {

// A thread that goes on for longer than this may be a worker that has slept, and that is never idle.
constexpr int kMostCallsOfAJob = 16;

}  // namespace

void Errands::Errand::add(Request request) {
  std::erase_if(requests, [&](const Request& each) { return each.by == request.by; });
  if (requests.size() >= kLongestChain) requests.erase(requests.begin());
  requests.push_back(request);
}

void Errands::pass_on(Instant time, Tid from, Part part, Tid to) {
  Errand errand = part != Part::taker && threads_.contains(from) ? threads_.at(from) : Errand{};
  errand.add({from, time});
  errand.is_for_records |= part == Part::taker;
  errand.is_strangers = !errand.is_for_records && (errand.is_strangers || part == Part::other);
  open_bounded(threads_, to, kMostThreads) = std::move(errand);
}

void Errands::on_wait(const Event& at, const Wait& wait, Part part, Part part_of_waker) {
  if (wait.in_progress || wait.activity == Activity::runnable) return;
  const Duration time = wait.woken - wait.blocked;
  if (part == Part::taker) return forget(at.tid);
  // Threads that are at work pass locks to one another too.
  const bool was_parked = wait.activity != Activity::futex || time >= (wait.timed ? kShortestTimedPark : kShortestIdle);
  if (wait.waker && was_parked) pass_on(wait.woken, *wait.waker, part_of_waker, at.tid);
  const bool may_be_long = time >= kShortestLongPoll || wait.blocked - start_ < kReactionTime;
  if (wait.waker || !wait.is_on_timer() || !may_be_long || (part == Part::worker && is_for_records(at.tid))) return;
  Errand& errand = open_bounded(threads_, at.tid, kMostThreads);
  errand = {std::move(errand.requests), kMostCallsOfAJob};
}

void Errands::on_transfer(const Event& at, const Transfer& transfer) {
  if (transfer.peer.name.empty() || (transfer.peer.accepted && transfer.is_send)) return;
  Errand& errand = open_bounded(threads_, at.tid, kMostThreads);
  const std::pair key{transfer.peer.inode, transfer.streams.empty() ? 0 : transfer.streams.back().number};
  if (transfer.peer.accepted) {
    errand = {{}, kMostCallsOfAJob};
  } else if (transfer.is_send) {
    Errand& sent = open_bounded(calls_, key, kMostSockets) = errand;
    sent.add({at.tid, at.time});
    sent.calls_left_in_background = std::max(sent.calls_left_in_background - 1, 0);
  } else if (const Errand* answered = find_in(calls_, key)) {
    errand = *answered;
    if (!transfer.streams.empty() && transfer.streams.back().has_ended) calls_.erase(key);
  } else {
    errand = {};
  }
}

void Errands::on_handed(Tid thread) {
  Errand& errand = open_bounded(threads_, thread, kMostThreads);
  errand = {.requests = std::move(errand.requests), .is_for_records = true};
}

Purpose Errands::purpose_of(Tid thread) const {
  const Errand* errand = find_in(threads_, thread);
  if (errand != nullptr && errand->calls_left_in_background > 0) return Purpose::background;
  return errand != nullptr && errand->is_strangers ? Purpose::strangers : Purpose::unknown;
}

bool Errands::works_for(Tid thread, Tid asker, Instant since) const {
  const Errand* errand = find_in(threads_, thread);
  return errand != nullptr && std::ranges::any_of(errand->requests, [&](const Request& each) {
           return each.by == asker && each.time >= since;
         });
}

}  // namespace whylag::analysis
