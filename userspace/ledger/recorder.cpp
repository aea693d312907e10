#include "ledger/recorder.h"

#include <algorithm>

#include "ledger/wait_rules.h"
#include "whylag/time_order.h"

namespace whylag::ledger {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMostRecordedThreads = 8192;
constexpr std::size_t kMostRecordedSockets = 4096;
constexpr std::size_t kMostLinks = 64;
// Go's monitor thread sleeps for up to 10 ms at a time.
constexpr Duration kLongestNap = 15ms;

std::size_t size_of(const Happening& happening) {
  std::size_t size = 1;
  if (const auto* arrived = std::get_if<RecordsArrived>(&happening.what)) {
    for (const FetchedBatch& batch : arrived->batches) size += 1 + batch.records.size();
  } else if (const auto* sent = std::get_if<FetchSent>(&happening.what)) {
    size += sent->fetching.offsets.size();
  }
  return size;
}

// Inode numbers rise, so the first is the oldest.
template <typename Key>
void link(std::set<Key>& links, Key key) {
  if (links.insert(key).second && links.size() > kMostLinks) links.erase(links.begin());
}

}  // namespace

void Recorder::add(const Observation& observation) {
  calls_.expire_datagrams(observation.time);
  if (observation.after_loss) record({observation.time, EventsLost{}});
  if (const auto* wait = std::get_if<Wait>(&observation.what)) {
    on_wait(observation, *wait);
  } else if (const auto* transfer = std::get_if<Transfer>(&observation.what)) {
    on_transfer(observation, *transfer);
  } else if (const auto* fact = std::get_if<KafkaFact>(&observation.what)) {
    on_fact(observation, *fact);
  } else if (const auto* full = std::get_if<RingFull>(&observation.what)) {
    record({observation.time, EventsLost{full->until}});
  } else if (const auto* closed = std::get_if<SocketReset>(&observation.what)) {
    calls_.reset(observation.time, closed->inode);
  } else if (const auto* read = std::get_if<FileRead>(&observation.what)) {
    if (Followed* thread = follow(observation, observation.time)) {
      thread->clock->run(observation.time);
      thread->clock->read_file(surroundings_.reasons.find(Cause::parse, read->path), read->bytes);
    }
  } else if (std::holds_alternative<ThreadExited>(observation.what)) {
    if (Followed* thread = follow(observation, observation.time)) {
      if (observation.role != Role::collector) thread->clock->run(observation.time);
      thread->exited = observation.time;
    }
  } else if (const auto* sample = std::get_if<CpuSample>(&observation.what)) {
    if (Followed* thread = follow(observation, observation.time)) {
      thread->clock->run_to_sample(observation.time);
      record({observation.time, ThreadSampled{observation.tid, thread->clock->cause_of_running(), sample->stack}});
    }
  } else if (surroundings_.runtime == Runtime::go) {
    on_go_mark(observation);
  }
}

void Recorder::on_go_mark(const Observation& at) {
  using Kind = GoMark::Kind;
  if (const auto* entered = std::get_if<PollEntered>(&at.what)) {
    record({at.time, GoMark{Kind::poll_entered, entered->client}});
  } else if (const auto* returned = std::get_if<PollReturned>(&at.what)) {
    record({at.time, GoMark{Kind::poll_returned, returned->client}});
  } else if (std::holds_alternative<MarksSuspended>(at.what)) {
    record({at.time, GoMark{Kind::suspended}});
  } else if (const auto* taken = std::get_if<RecordTaken>(&at.what)) {
    const Kind kind = taken->sight == RecordTaken::Sight::reached ? Kind::record_reached : Kind::record_returned;
    record({at.time, GoMark{kind, taken->client, record_of(*taken)}});
  } else {
    return;
  }
  if (Followed* thread = follow(at, at.time)) thread->traits.serves_client = true;
}

Recorder::Followed* Recorder::follow(const Observation& at, Instant first_seen) {
  if (threads_.size() >= kMostRecordedThreads && !threads_.contains(at.tid)) return nullptr;
  Followed& thread = threads_[at.tid];
  if (!std::holds_alternative<KafkaFact>(at.what)) {
    thread.traits.role = at.role;
    if (at.after_loss && thread.clock) thread.clock->spend(first_seen, Reason::idle);
  }
  if (thread.clock) return &thread;
  thread.clock.emplace(std::max(first_seen, surroundings_.first_seen),
                       [this, &thread, tid = at.tid](const Segment& segment) {
                         if (segment.reason == Reason::idle) return;
                         add_busy(tid, {segment.begin, segment.end}, segment.reason, Effort::work);
                         const Cause cause = surroundings_.reasons.cause_of(segment.reason);
                         if (cause != Cause::call && cause != Cause::unknown)
                           thread.traits.busy.add(segment.reason, segment.end - segment.begin);
                       });
  return &thread;
}

void Recorder::on_wait(const Observation& at, const Wait& wait) {
  Followed* thread = follow(at, wait.blocked);
  if (thread == nullptr) return;
  if (at.role == Role::collector) {
    if (const auto pause = pauses_.add(at.time, at.tid, wait)) add_busy(at.tid, *pause, Reason::gc, Effort::pause);
    return;
  }
  ThreadClock& clock = *thread->clock;
  clock.run(wait.blocked);
  if (wait.activity != Activity::runnable) {
    on_block(*thread, at.tid, wait);
    thread->last_wait = {wait.woken, at.time};
  }
  clock.spend(std::min(at.time, clock.now() + wait.throttled), Reason::throttled);
  clock.spend(at.time, Reason::contended);
}

void Recorder::note_waker(ThreadTraits& woken, Tid tid, const Wait& wait) {
  const auto found = wait.waker ? threads_.find(*wait.waker) : threads_.end();
  if (found == threads_.end()) return;
  ThreadTraits& waker = found->second.traits;
  if (woken.role == Role::client_other && !woken.fetches.empty()) link(waker.talks_to, tid);
  if (waker.fetches.empty()) return;
  link(woken.talks_to, found->first);
  if (wait.activity == Activity::futex) ++(wait.timed ? woken.timed_wakes : woken.untimed_wakes);
}

void Recorder::on_block(Followed& thread, Tid tid, const Wait& wait) {
  ThreadClock& clock = *thread.clock;
  const Interval blocked{clock.now(), wait.woken};
  thread.traits.multiplexes |= wait.activity == Activity::multiplex;
  note_waker(thread.traits, tid, wait);

  Reason reason = reason_of_plain_wait(wait, surroundings_.reasons).value_or(Reason::idle);
  const Cause cause = surroundings_.reasons.cause_of(reason);
  if (cause != Cause::disk && blocked.end - blocked.begin >= kBackToBack) clock.stop_parsing();
  if (cause == Cause::call) {
    // An open call is counted as such, and a long poll is none. What is left is a connect, or more of a reply.
    const bool is_more = calls_.on_blocked(wait, reason);
    if (!is_more || wait.target.accepted || wait.target.protocol == Protocol::kafka) reason = Reason::idle;
  } else if (cause == Cause::sleep) {
    add_busy(tid, blocked, reason, wait.woken - wait.blocked > kLongestNap ? Effort::work : Effort::nap);
    reason = Reason::idle;
  } else if (wait.activity == Activity::futex && wait.waker && surroundings_.runtime == Runtime::jvm && !wait.timed) {
    add_busy(tid, blocked, surroundings_.reasons.find(Cause::lock), Effort::lock, *wait.waker);
  } else if (wait.activity == Activity::futex && wait.timed) {
    add_busy(tid, blocked, wait.waker ? surroundings_.reasons.find(Cause::lock) : Reason::sleep, Effort::timed_futex);
  } else if (cause == Cause::unknown && !wait.uninterruptible) {
    reason = Reason::idle;
  }
  clock.spend(wait.woken, reason);
}

void Recorder::on_transfer(const Observation& at, const Transfer& transfer) {
  Followed* thread = transfer.peer.name.empty() ? nullptr : follow(at, at.time);
  if (thread == nullptr) return;
  if (transfer.peer.accepted) {
    if (transfer.goroutine != 0) calls_.on_served(transfer.goroutine);
    if (transfer.goroutine == 0 && transfer.is_send) ++thread->traits.requests_served;
    return;
  }
  thread->clock->run(at.time);
  thread->clock->stop_parsing();
  const Reason peer = reason_of_call(transfer.peer, transfer.api_key, surroundings_.reasons);
  // Of a client's own requests only a commit is waited for by a handler.
  const bool is_commit = transfer.api_key && is_commit_api(*transfer.api_key);
  if ((transfer.api_key || transfer.peer.protocol == Protocol::kafka || at.role != Role::application) && !is_commit)
    return;

  if (transfer.is_send) {
    thread->traits.calls += is_commit ? 0 : 1;
    calls_.on_send(at.time,
                   {at.tid, peer, transfer.goroutine != 0 ? transfer.goroutine : transfer.peer.inode, is_commit},
                   transfer.peer);
  } else {
    // The reply came when it woke this thread, which may then have waited for a CPU.
    const Instant came = at.time - thread->last_wait.end <= kBackToBack ? thread->last_wait.begin : at.time;
    calls_.on_receive({came, at.time}, transfer.peer.inode);
  }
}

void Recorder::on_fact(const Observation& at, const KafkaFact& fact) {
  const auto* joining = std::get_if<Joining>(&fact.what);
  if (const auto* fetching = std::get_if<Fetching>(&fact.what)) {
    if (fetch_sockets_.size() >= kMostRecordedSockets) fetch_sockets_.erase(fetch_sockets_.begin());
    FetchSocket& socket = fetch_sockets_[fact.socket];
    socket.client_id = fact.client_id;
    for (const PartitionOffset& asked : fetching->offsets) link(socket.partitions, asked.partition);
    if (Followed* sender = follow(at, at.time)) link(sender->traits.fetches, fact.socket);
    record({at.time, FetchSent{fact.socket, *fetching}});
  } else if (const auto* fetched = std::get_if<Fetched>(&fact.what); fetched != nullptr && !fetched->batches.empty()) {
    calls_.on_arrival(at.time, fact.socket);
    record({at.time, RecordsArrived{fact.socket, fetched->partition, fetched->batches}});
  } else if (const auto* answer = std::get_if<FetchAnswered>(&fact.what)) {
    if (Followed* reader = follow(at, at.time)) link(reader->traits.fetches, fact.socket);
    record({at.time, FetchReturned{fact.socket, answer->throttle}});
  } else if (const auto* commit = std::get_if<Committed>(&fact.what); commit != nullptr && !commit->is_lookup) {
    record({at.time, OffsetsCommitted{fact.group.value_or(""), commit->offsets}});
  } else if (joining != nullptr && !joining->keeps_partitions) {
    record({at.time, RebalanceBegun{fact.group.value_or(""), true}});
  } else if (std::holds_alternative<RebalanceAnnounced>(fact.what)) {
    record({at.time, RebalanceBegun{fact.group.value_or(""), false}});
  }
}

void Recorder::add_busy(Tid thread, Interval interval, Reason reason, Effort effort, Tid waker) {
  if (interval.end <= interval.begin) return;
  record({interval.begin, ThreadBusy{thread, reason, effort, ++last_id_, waker}});
  record({interval.end, Ended{last_id_}});
}

void Recorder::record(Happening happening) {
  size_ += size_of(happening);
  happenings_.push_back(std::move(happening));
}

void Recorder::take_until(Instant time, const std::function<void(const Happening&)>& sink) {
  take_in_order(happenings_, time, [&](const Happening& happening) {
    size_ -= size_of(happening);
    sink(happening);
  });
}

void Recorder::prune(Instant time) {
  std::erase_if(threads_, [time](const auto& entry) { return entry.second.exited && *entry.second.exited < time; });
}

const ThreadTraits* Recorder::traits_of(Tid thread) const {
  const auto found = threads_.find(thread);
  return found == threads_.end() ? nullptr : &found->second.traits;
}

std::vector<Tid> Recorder::threads() const {
  std::vector<Tid> all;
  all.reserve(threads_.size());
  for (const auto& [tid, thread] : threads_) all.push_back(tid);
  return all;
}

}  // namespace whylag::ledger
