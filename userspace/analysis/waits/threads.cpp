#include "analysis/waits/threads.h"

namespace whylag::analysis {
namespace {

bool is_in_turn(const Call& call, Instant work_start) {
  return call.sent >= work_start && (call.purpose != Purpose::background || call.kind == Call::Kind::commit);
}

}  // namespace

// With no room, the newest thread is forgotten.
Threads::Thread& Threads::thread_at(const Event& at) {
  if (Thread* known = find_in(threads_, at.tid); known != nullptr && !known->has_exited) {
    known->in_progress.reset();
    return *known;
  }
  threads_.erase(at.tid);
  if (threads_.size() >= kMostThreads) threads_.erase(std::prev(threads_.end()));
  const auto* wait = std::get_if<Wait>(&at.what);
  const Instant start = std::max(wait != nullptr ? wait->blocked : at.time, context_.first_seen);
  return threads_.emplace(at.tid, Thread{{at.tid, start, journal_}}).first->second;
}

Reason Threads::wait(const Event& at, const Wait& wait, bool is_on_client_queue, const TaskSeen* seen) {
  Thread& thread = thread_at(at);
  ThreadClock& clock = thread.clock;
  clock.run(wait.blocked);
  const Reason why =
      wait.activity == Activity::runnable ? reason::contended : block(thread, at.tid, wait, is_on_client_queue, seen);
  if (thread.in_progress && clock.now() < wait.woken) return why;
  // Time on the run queue after a reply has come is not the peer's fault.
  clock.spend(std::min(at.time, clock.now() + wait.throttled), {reason::throttled});
  clock.spend(at.time, {reason::contended});
  if (wait.activity != Activity::runnable) thread.last_wake = {wait.woken, at.time};
  // An application's short waits are for locks, while a client's own thread may be asked again at once.
  const bool was_parked = wait.woken - wait.blocked >= kShortestTimedPark || at.role == Role::client_main;
  if (wait.activity != Activity::runnable && (was_parked || !thread.last_waker)) thread.last_waker = wait.waker;
  if (wait.in_progress && (wait.activity == Activity::runnable || wait.woken < at.time))
    thread.in_progress = {wait.blocked < at.time ? reason::contended : reason::cpu};
  return why;
}

Reason Threads::block(Thread& thread, Tid tid, const Wait& wait, bool is_on_client_queue, const TaskSeen* seen) {
  using Certainty = Classified::Certainty;
  ThreadClock& clock = thread.clock;
  const bool waits_again = wait.activity == Activity::futex &&
                           Occupation{.futex = wait.futex}.is_on(thread.deferred_futex) &&
                           wait.blocked - thread.last_wake.end <= kNextToNothing;
  if (!waits_again) clock.settle();

  WaitEvidence evidence = evidence_on(thread, tid, wait, is_on_client_queue);
  if (seen != nullptr && (seen->awaiting == Awaiting::lock || !evidence.end_of_chain))
    evidence.stated = stated_reason(thread, wait, *seen);
  const auto [what, certainty] = classify(wait, evidence, context_.reasons);
  const Cause cause = what.reason.cause;
  thread.was_multiplexing = what.posture == Posture::multiplexing;
  // Shorter waits, for a page or an allocator's lock, happen in the middle of parsing.
  if ((cause != Cause::disk || wait.activity == Activity::sync) && wait.woken - wait.blocked >= kNextToNothing)
    clock.stop_parsing();
  if (what.posture == Posture::on_socket) calls_.block(tid, wait);
  if (wait.in_progress) thread.in_progress = what;

  // Only its end can tell a sleep from a lock or a call, and that is worth waiting for until it is nearly stuck.
  const Duration patience = context_.thresholds().stuck_after / 10 * 8;
  const bool is_open =
      certainty != Certainty::final && !thread.is_polling && wait.woken - clock.held_since(wait.blocked) < patience;
  if (is_open && certainty == Certainty::until_it_ends) return what.reason;
  if (is_open) {
    thread.deferred_futex = wait.futex;
    clock.spend(wait.woken, what, 0, true);
    return what.reason;
  }
  clock.settle(wait.waker || evidence.stated || evidence.end_of_chain ? std::optional{what.reason} : std::nullopt,
               what.waker);
  const bool is_counted = cause == Cause::disk || cause == Cause::sleep || cause == Cause::pipe ||
                          cause == Cause::lock || (what.is_parked() && cause == Cause::call);
  if (what.posture != Posture::multiplexing || evidence.awaited.empty()) {
    clock.spend(wait.woken, what, is_counted && !wait.in_progress && wait.woken > clock.now() ? 1 : 0);
    return what.reason;
  }
  // Calls that overlap share the wall time.
  const Instant begin = clock.now();
  for (std::int64_t shared = 0; const Reason peer : evidence.awaited)
    clock.spend(begin + (wait.woken - begin) * ++shared / std::ssize(evidence.awaited),
                {.reason = peer, .posture = what.posture, .has_run_out = what.has_run_out});
  return what.reason;
}

std::optional<Reason> Threads::stated_reason(const Thread& thread, const Wait& wait, const TaskSeen& seen) const {
  if (seen.duty == Duty::polling) return std::nullopt;
  const Instant since = thread.clock.held_since(wait.blocked);
  if (seen.awaiting == Awaiting::timer) return reason::sleep;
  if (seen.awaiting == Awaiting::lock || (seen.awaiting == Awaiting::task && seen.duty == Duty::handling)) {
    if (wait.waker) return lock_held_by(*wait.waker, {since, wait.woken});
    if (seen.awaiting == Awaiting::task && wait.in_progress) return reason::unknown;
    const Thread* holder = find_in(threads_, thread_of(seen.holder));
    return lock_for(holder != nullptr && holder->in_progress ? holder->in_progress->reason : reason::unknown);
  }
  if (seen.awaiting != Awaiting::peer) return std::nullopt;
  const bool is_from_before = since - context_.first_seen < kShortestLongPoll && !thread.turn_start;
  const auto call = calls_.find_awaited(
      seen.socket, {is_from_before ? Instant{} : since - kLongestRequest, since + kLongestRequest}, seen.protocol);
  if (call) return call->peer;
  const auto peer = seen.protocol == Protocol::grpc ? calls_.only_peer_with_streams() : std::nullopt;
  return peer || !wait.in_progress ? peer : reason::unknown;
}

WaitEvidence Threads::evidence_on(const Thread& thread, Tid tid, const Wait& wait, bool is_on_client_queue) {
  WaitEvidence evidence{is_on_client_queue};
  if (wait.activity == Activity::multiplex) {
    awaited_.clear();
    for (const std::uint64_t socket : thread.asked) {
      if (const Call* call = calls_.awaited_on(socket)) awaited_.push_back(call->peer);
    }
    evidence.awaited = awaited_;
  }
  if (is_on_client_queue) return evidence;
  const bool holds_records = thread.polled_at && !thread.is_polling;
  if (wait.in_progress && holds_records && wait.activity != Activity::multiplex)
    evidence.end_of_chain = work_in_progress_for(tid, *thread.polled_at);
  if (!wait.waker) return evidence;
  evidence.end_of_chain = end_of_chain(thread, tid, wait);
  // Most wake-ups end a wait for work, and only a thread that takes records is sure to have had some in hand.
  if (holds_records) evidence.lock = lock_held_by(*wait.waker, {thread.clock.held_since(wait.blocked), wait.woken});
  return evidence;
}

std::optional<Tid> Threads::waker_of(const Thread& helper, const Wait& wait, bool has_ended_wait) {
  if (helper.last_waker && helper.last_wake.end >= wait.woken - kLongestRequest) return helper.last_waker;
  return has_ended_wait ? wait.waker_of_waker : std::nullopt;
}

std::optional<Reason> Threads::own_work_of(const Thread& helper, Interval time) {
  const Reason doing = main_reason(helper, time);
  return doing.cause == Cause::lock || doing.cause == Cause::unknown ? std::nullopt : std::optional{doing};
}

// The waker itself may have been asked in a way that was not seen.
std::optional<Reason> Threads::lock_in_background(Tid holder, std::size_t depth, Interval time) const {
  const bool is_background = depth > 0 && errands_.purpose_of(holder) == Purpose::background;
  const auto work = is_background ? own_work_of(threads_.at(holder), time) : std::nullopt;
  return work ? std::optional{lock_for(*work)} : std::nullopt;
}

bool Threads::awaits_result(const Thread& thread, const Wait& wait) {
  return (thread.polled_at && !thread.is_polling) || wait.activity == Activity::child;
}

// Goes back through the threads whose wake-ups ended the wait, as from a future to an executor to a selector. A call
// that one of them made for the waiter explains the wait if it lasted for most of it. Else the work of one that the
// waiter had asked does. A chain that ends in background work is a lock that this work held.
std::optional<Reason> Threads::end_of_chain(const Thread& thread, Tid tid, const Wait& wait) const {
  const Interval time{thread.clock.held_since(wait.blocked), wait.woken};
  const auto lasted = [middle = time.part_way(0.5)](const Thread& helper) {
    return Interval{helper.last_answered->sent, helper.last_answered_at}.contains(middle);
  };
  const Instant work_start = thread.turn_start.value_or(std::min(thread.last_wake.end, time.begin));
  const Instant asked_from = thread.polled_at.value_or(work_start);
  const bool is_awaited = awaits_result(thread, wait);
  std::optional<Reason> brief_call;
  std::optional<Reason> work;
  std::optional<Tid> next = wait.waker;
  for (std::size_t depth = 0; next && next != tid && depth < kLongestChain; ++depth) {
    const Thread* helper = find_in(threads_, *next);
    if (helper == nullptr || helper->polled_at) break;
    const bool is_asked = errands_.works_for(*next, tid, asked_from);
    if (const auto& call = helper->last_answered; call && helper->last_answered_at >= time.begin) {
      // Room in a producer's buffer comes with any answer.
      const bool is_produce = is_awaited && context_.reasons.name(call->peer).kind == kProduce;
      const bool is_its_own = is_asked ? call->sent >= work_start || is_awaited : is_in_turn(*call, work_start);
      if (is_produce || (is_its_own && lasted(*helper))) return call->peer;
      if (is_its_own && !brief_call) brief_call = call->peer;
    }
    if (is_awaited && !work) work = is_asked ? own_work_of(*helper, time) : lock_in_background(*next, depth, time);
    next = waker_of(*helper, wait, depth == 0);
  }
  return work ? work : brief_call;
}

// What a thread or a child that it has asked is blocked in, if all that are blocked agree.
std::optional<Reason> Threads::work_in_progress_for(Tid tid, Instant asked_from) const {
  std::optional<Reason> agreed;
  for (const auto& [id, helper] : threads_) {
    const auto& doing = helper.in_progress;
    if (!doing || doing->posture == Posture::running || (doing->is_parked() && doing->reason.cause != Cause::call) ||
        doing->reason.cause == Cause::unknown || !errands_.works_for(id, tid, asked_from) ||
        context_.reasons.name(doing->reason).kind == name_of(Protocol::kafka))
      continue;
    if (agreed && agreed != doing->reason) return std::nullopt;
    agreed = doing->reason;
  }
  return agreed;
}

Reason Threads::main_reason(const Thread& thread, Interval time) {
  Tally doing = thread.clock.recent().between(time);
  // It was running when it ended the wait, and has not yet been charged for that.
  doing.add(reason::cpu, std::max(time.end - std::max(time.begin, thread.clock.now()), Duration::zero()));
  const Tally::Amount most = std::ranges::max(doing.amounts(), {}, &Tally::Amount::time);
  return most.time >= time.length() / 4 ? most.reason : reason::unknown;
}

Reason Threads::lock_held_by(Tid holder, Interval time) const {
  const Thread* thread = find_in(threads_, holder);
  return lock_for(thread != nullptr ? main_reason(*thread, time) : reason::unknown);
}

Reason Threads::lock_for(Reason holders) const {
  if (holders.cause == Cause::lock) return holders;
  if (holders.cause == Cause::unknown) return reason::lock;
  const Reasons::Name& name = context_.reasons.name(holders);
  const std::string target = name.kind == kInbound ? name.target.substr(0, name.target.rfind(':')) : name.target;
  return context_.reasons.find(Cause::lock, std::string{name_of(holders.cause)} + (target.empty() ? "" : " ") + target);
}

void Threads::transfer(const Event& at, const Transfer& transfer) {
  // Event loops wake themselves through unnamed socket pairs, and what a server sends is a reply.
  if (transfer.peer.name.empty() || transfer.peer.accepted) return;
  Thread& thread = thread_at(at);
  ThreadClock& clock = thread.clock;
  const std::uint64_t socket = transfer.peer.inode;
  // The kernel now and then misses a switch. A gap from its request straight to the reply was the wait for that reply.
  const Call* awaited = !transfer.is_send && clock.lacks_samples_until(at.time) ? calls_.awaited_on(socket) : nullptr;
  if (awaited != nullptr && awaited->thread == at.tid && clock.now() - awaited->sent <= kBackToBack)
    clock.spend(at.time, {awaited->peer, Posture::on_socket});
  clock.run(at.time);
  clock.stop_parsing();
  if (transfer.is_send) {
    clock.settle();
    const bool is_new_request = !thread.asked.contains(socket);
    const Reason peer = calls_.send(at.time, at.tid, transfer, is_new_request && thread.turn_start,
                                    thread.polled_at ? Purpose::unknown : errands_.purpose_of(at.tid));
    insert_bounded(thread.asked, socket, kMostAskedSockets);
    if (is_new_request) clock.spend(at.time, {peer}, 1);
    return;
  }
  // The reply came when it woke this thread, which may then have waited for a CPU.
  const Instant came = at.time - thread.last_wake.end <= kBackToBack ? thread.last_wake.begin : at.time;
  const auto call = calls_.receive(came, at.tid, transfer);
  thread.asked.erase(socket);
  if (call) std::tie(thread.last_answered, thread.last_answered_at) = std::tie(call, at.time);
  const bool is_more_of_its_reply =
      call && call->thread == at.tid && thread.deferred_futex == 0 && call->sent >= thread.turn_start;
  clock.settle(is_more_of_its_reply ? std::optional{call->peer} : std::nullopt);
}

void Threads::add_summed(const Event& at, const CallsSummed& sum) {
  Thread& thread = thread_at(at);
  ThreadClock& clock = thread.clock;
  clock.run(at.time - sum.blocked - sum.runnable);
  clock.stop_parsing();
  clock.settle();
  const Instant begin = clock.now();
  const auto peer = calls_.repeat(begin, at.tid, sum);
  if (!peer) return;
  clock.spend(begin + sum.blocked, {*peer, sum.count > 0 ? Posture::on_socket : Posture::running},
              std::max(sum.count, 1U));
  clock.spend(clock.now() + sum.runnable, {reason::contended});
  if (sum.count == 0) insert_bounded(thread.asked, sum.socket, kMostAskedSockets);
}

void Threads::read_file(const Event& at, const FileRead& read) {
  ThreadClock& clock = thread_at(at).clock;
  clock.run(at.time);
  clock.settle();
  clock.read_file(context_.reasons.find(Cause::parse, read.path), read.bytes);
}

Cause Threads::sample(const Event& at) {
  Thread& thread = thread_at(at);
  if (at.time - thread.last_wake.end > kBackToBack) thread.clock.settle();
  return thread.clock.run_to_sample(at.time);
}

Instant Threads::begin_turn(const Event& at) {
  Thread& thread = thread_at(at);
  const Instant last_heard = thread.clock.now();
  thread.clock.run(at.time);
  thread.clock.settle();
  thread.clock.stop_parsing();
  thread.asked.clear();
  thread.turn_start = at.time;
  thread.polled_at = at.time;
  thread.is_polling = holds<PollEntered>(at.what);
  return last_heard;
}

void Threads::lose_events(const Event& at) {
  Thread& thread = thread_at(at);
  const auto* wait = std::get_if<Wait>(&at.what);
  thread.clock.settle();
  thread.clock.stop_parsing();
  thread.clock.spend(wait != nullptr ? wait->blocked : at.time, {reason::lost_events, Posture::blocked});
  thread.is_polling = false;
}

// It is kept until the period's end: a thread that it has woken may run only after it has exited.
void Threads::exit(const Event& at) {
  Thread* thread = find_in(threads_, at.tid);
  if (thread == nullptr || std::exchange(thread->has_exited, true)) return;
  if (at.role != Role::collector) thread->clock.run(at.time);
  thread->clock.settle();
  thread->in_progress.reset();
}

void Threads::end_period(Instant end, bool is_final) {
  std::erase_if(threads_, [&](const auto& entry) {
    return entry.second.has_exited && end - entry.second.clock.now() > kReactionTime;
  });
  for (auto& [tid, thread] : threads_) {
    if (is_final) thread.clock.settle();
    if (is_final && thread.in_progress) thread.clock.spend(end, *thread.in_progress);
    thread.clock.guess_until(end, thread.in_progress);
    if (thread.in_progress) context_.reasons.keep(thread.in_progress->reason);
  }
}

}  // namespace whylag::analysis
