#include "analysis/tasks/links.h"

namespace whylag::analysis {
namespace {

constexpr double kWeightOfSureHandOff = 2;
constexpr double kCallsOfLongService = 16;
constexpr int kFewestDeliveries = 16;
constexpr int kFewestRestlessSamples = kShortestLongPoll / CpuSample::kEvery;

void feed(ThreadLinks& fed, const ThreadLinks& feeder) {
  if (fed.drives_client()) return;
  for (const auto* sockets : {&feeder.fetches, &feeder.fed_from}) {
    for (const SocketId socket : *sockets) insert_bounded(fed.fed_from, socket, kMostLinks);
  }
}

}  // namespace

bool runs_in_executor(const Stack& stack) {
  const auto has = [&](std::string_view function) {
    return std::ranges::any_of(stack.frames, [&](const std::string& frame) { return frame.starts_with(function); });
  };
  return (has("ThreadPoolExecutor.runWorker") || has("ForkJoinPool.runWorker") || has("_worker (thread.py")) &&
         !has("ScheduledThreadPoolExecutor");
}

Errands::Part ThreadLinks::part() const {
  return took_record_at || polls() ? Errands::Part::taker : is_worker() ? Errands::Part::worker : Errands::Part::other;
}

ThreadLinks& Links::thread_at(const Event& at) {
  ThreadLinks& thread = open_bounded(threads, at.tid, kMostThreads);
  if (thread.exited && at.time > *thread.exited) thread = {};
  // The decoder knows only which thread it was.
  if (!holds<KafkaFact>(at.what)) thread.role = at.role;
  return thread;
}

void Links::on_wait(const Event& at, const Wait& wait, std::optional<ClientHandle> queue, bool awaits_work) {
  ThreadLinks& thread = thread_at(at);
  if (wait.activity != Activity::runnable && static_cast<std::uint64_t>(at.tid) == static_cast<std::uint64_t>(at.pid))
    thread.is_main_in_call |= wait.in_progress && wait.target.type == Target::Type::network && !wait.target.accepted;
  thread.waits_on_queue |= queue.has_value();
  const bool is_rest = wait.activity != Activity::runnable && wait.woken - wait.blocked >= kAnswerGrace;
  thread.has_rested |= is_rest;
  thread.has_idled |= is_rest && wait.activity == Activity::futex;
  if (is_rest && !wait.is_on_timer()) note_work_of(thread);
  if (wait.in_progress || context_.has_goroutines) return;
  if (const ThreadLinks* reader = queue && wait.waker ? find_in(threads, *wait.waker) : nullptr) {
    for (const SocketId socket : reader->fetches) {
      if (FetchConnection* connection = find_in(connections, socket)) connection->client = *queue;
    }
  }
  const bool is_reply = wait.waker && part_of(wait.waker) != Errands::Part::taker &&
                        errands_.works_for(*wait.waker, at.tid, wait.blocked - kLongestRequest);
  if (wait.waker && (is_reply || !awaits_work)) return;
  if (wait.waker) return note_waker(thread, wait);
  // A worker's timeouts while it waits for work say nothing. A thread that is woken by its own timer is not one.
  const bool is_own_timer = wait.activity == Activity::sleep || wait.activity == Activity::read ||
                            wait.activity == Activity::other ||
                            (wait.activity == Activity::futex && !thread.idles_with_timeout.is_majority());
  if (!is_own_timer || wait.woken - wait.blocked < kShortestLongPoll) return;
  // One that has fallen behind is handed nothing, and goes from one record's long wait to the next.
  if (thread.is_worker() && thread.handed.weight() >= 3 * kWeightOfSureHandOff && errands_.is_for_records(at.tid))
    return;
  if (!std::exchange(thread.was_just_handed, false)) thread.handed.add(0, kWeightOfSureHandOff);
}

void Links::note_work_of(const ThreadLinks& thread) {
  if (!thread.may_be_timer) return;
  started_.on_work();
  for (auto& [tid, each] : threads) each.may_be_timer = false;
}

void Links::note_waker(ThreadLinks& woken, const Wait& wait) {
  ThreadLinks* waker = find_in(threads, *wait.waker);
  if (waker == nullptr) return;
  if (woken.role == Role::client_other && !woken.fetches.empty() && waker->is_application() &&
      wait.activity == Activity::multiplex) {
    waker->meets_client = true;
    feed(*waker, woken);
  }
  if (!woken.is_application() || woken.drives_client()) return;
  // A client's own thread wakes the application for a commit's answer too.
  const bool is_after_records =
      std::max(last_arrival_, waker->took_record_at.value_or(last_arrival_)) >= wait.woken - kReactionTime;
  const bool is_by_client =
      !waker->is_application() && !waker->fetches.empty() && (waker->role == Role::client_other || is_after_records);
  const bool is_by_taker = waker->part() == Errands::Part::taker;
  const bool has_records = is_by_taker || (waker->is_worker() && errands_.is_for_records(*wait.waker));
  const bool was_parked = wait.woken - wait.blocked >= (wait.timed ? kShortestTimedPark : kNextToNothing);
  const bool is_handed = has_records && was_parked && (is_after_records || (context_.threads_are_tasks && is_by_taker));
  if (!is_by_client && !is_handed) return;
  feed(woken, *waker);
  woken.meets_client |= is_by_client && was_parked && !context_.would_see_polls;
  if (!is_by_client && woken.polls()) return;
  // A short wait may have been for a lock that the waker happened to hold.
  const double length = Span{wait.woken - wait.blocked} / kReactionTime;
  const double weight = std::min(length * length, kWeightOfSureHandOff);
  if (is_handed) woken.handed.add(weight, weight);
  woken.was_just_handed = is_handed && !wait.timed && (weight >= 1 || woken.is_worker());
  if (waker->took_record_at) insert_bounded(woken.fed_by, *wait.waker, kMostLinks);
  for (const Tid handler : waker->fed_by) insert_bounded(woken.fed_by, handler, kMostLinks);
  if (wait.activity != Activity::futex || (weight < 1 && woken.idle_futex != 0)) return;
  woken.idle_futex = wait.futex;
  woken.idles_with_timeout.add(wait.timed ? 4 : 0, 1);
}

void Links::on_transfer(const Event& at, const Transfer& transfer) {
  if (transfer.peer.name.empty()) return;
  ThreadLinks& thread = thread_at(at);
  note_work_of(thread);
  if (transfer.peer.accepted && !transfer.is_send) last_prompt_ = {at.time, PromptedBy::request};
  if (transfer.is_send) thread.serving.vote(transfer.peer.accepted);
}

void Links::on_fact(const Event& at, const KafkaFact& fact) {
  const auto* fetching = std::get_if<Fetching>(&fact.what);
  const auto* fetched = std::get_if<Fetched>(&fact.what);
  if (fetching == nullptr && (fetched == nullptr || !connections.contains(fact.socket))) return;
  const bool is_new = !connections.contains(fact.socket);
  FetchConnection& connection = open_bounded(connections, fact.socket, kMostSockets);
  insert_bounded(thread_at(at).fetches, fact.socket, kMostLinks);
  connection.last_used = at.time;
  if (fetching != nullptr) {
    last_fetch_ = at.time;
    if (is_new) connection.client_id = fact.client_id;
    for (const PartitionOffset& asked : first_of(fetching->offsets, kMostLinks))
      open_bounded(connection.partitions, asked.partition, kMostLinks);
  } else {
    note_timestamps(at.time, connection, *fetched);
    if (!fetched->batches.empty() && at.time > last_arrival_) started_.on_answer(records_);
    for (const FetchedBatch& batch : fetched->batches) records_ += batch.records.size();
  }
  // The answer to the fetch before the first was not seen, and may have had records.
  if (is_new || (fetched != nullptr && !fetched->batches.empty())) note_arrival(at.time, fact.socket);
}

void Links::on_hidden_fetch(const Event& at, SocketId socket, bool is_answer) {
  insert_bounded(thread_at(at).fetches, socket, kMostLinks);
  last_fetch_ = at.time;
  if (is_answer) note_arrival(at.time, socket);
}

void Links::note_arrival(Instant time, SocketId socket) {
  follows_lull_ = last_arrival_ < time - kShortestLongPoll;
  last_arrival_ = time;
  deliveries_ = std::min(deliveries_ + 1, kFewestDeliveries);
  last_prompt_ = {time, PromptedBy::records, socket};
}

// This is learnt ahead of the accounts, so that the first records of the window are not taken for an hour late.
void Links::note_timestamps(Instant time, FetchConnection& connection, const Fetched& fetched) {
  const auto last =
      std::exchange(open_bounded(connection.partitions, fetched.partition, kMostLinks), {{fetched.end, time}});
  if (!last || fetched.batches.empty() || fetched.batches.back().records.empty()) return;
  const FetchedRecord& newest = fetched.batches.back().records.back();
  if (newest.offset >= last->offset && newest.timestamp &&
      context_.settings.instant_of(*newest.timestamp) < last->time - kEventTimeAge)
    context_.topics.note_event_time(fetched.partition.topic, time);
}

void Links::on_record_taken(const Event& at) {
  thread_at(at).took_record_at = at.time;
  deliveries_ = std::min(deliveries_ + 1, kFewestDeliveries);
  if (context_.is_wire_hidden) last_fetch_ = at.time;
  const SocketId source = at.time - kReactionTime <= last_arrival_ ? last_prompt_.source : SocketId{};
  last_prompt_ = {at.time, PromptedBy::records, source};
}

void Links::on_handed(const Event& at) { thread_at(at).handed.add(kWeightOfSureHandOff, kWeightOfSureHandOff); }

void Links::on_marked(const Event& at) {
  if (follows_answer(at.time)) return on_handler_awaits(last_answer_->first);
  if (context_.is_wire_hidden) on_record_taken(at);
}

void Links::on_poll_returned(Instant time) { poll_returned_at_ = time; }

// A worker that has been behind since before whylag came is never handed a record, and shows only by its code.
void Links::on_sample(const Event& at, const Stack& stack) {
  on_stack(at.tid, stack);
  if (context_.has_goroutines || at.role != Role::application) return;
  ThreadLinks& thread = thread_at(at);
  if (thread.has_rested || thread.part() != Errands::Part::other) return;
  thread.samples_without_rest = std::min(thread.samples_without_rest + 1, kFewestRestlessSamples);
  if (thread.samples_without_rest < kFewestRestlessSamples) return;
  note_work_of(thread);
  if (stack.entry.empty()) return;
  Tid& first = open_bounded(restless_by_entry_, stack.entry, kMostLinks);
  if (first == Tid{}) first = at.tid;
  // Several that were started alike, where records set no call off, are a pool with a backlog.
  const bool is_in_pool = first != at.tid && deliveries_ == kFewestDeliveries &&
                          std::ranges::none_of(peers, [](const auto& each) { return each.second.serves_records(); });
  if (is_in_pool) insert_bounded(workers_entries_, stack.entry, kMostLinks);
  if (is_workers(stack)) on_handed(at);
}

void Links::on_stack(Tid thread, const Stack& stack) {
  const Errands::Part part = part_of(thread);
  if (part == Errands::Part::worker && !stack.entry.empty() &&
      threads.at(thread).handed.weight() >= 2 * kWeightOfSureHandOff)
    insert_bounded(workers_entries_, stack.entry, kMostLinks);
  if (part == Errands::Part::taker && stack.code) insert_bounded(takers_functions_, stack.code->function, kMostLinks);
}

// javac names a lambda Class.lambda$method$number.
bool Links::is_workers(const Stack& stack) const {
  constexpr std::string_view kLambda = "lambda$";
  std::string enclosing = stack.entry.substr(0, stack.entry.rfind('$'));
  const std::size_t lambda = enclosing.find(kLambda);
  return workers_entries_.contains(stack.entry) ||
         (lambda != std::string::npos && runs_in_executor(stack) &&
          takers_functions_.contains(enclosing.erase(lambda, kLambda.size())));
}

bool Links::on_thread_started(const Event& at, Tid started) {
  const ThreadLinks starter = thread_at(at);
  const Instant fed_at = std::max(last_arrival_, starter.took_record_at.value_or(last_arrival_));
  const bool is_after_records = fed_at >= at.time - kReactionTime;
  const bool has_records = starter.part() == Errands::Part::taker
                               ? is_after_records || starts_workers()
                               : starter.is_worker() && errands_.is_for_records(at.tid);
  if (!starter.is_application() || !has_records) return false;
  const auto lifetime = started_.on_started(at.time, fed_at, records_);
  if (!starts_workers()) return false;
  ThreadLinks& worker = open_bounded(threads, started, kMostThreads) = {};
  feed(worker, starter);
  worker.fed_by = starter.took_record_at ? std::set{at.tid} : starter.fed_by;
  worker.handed.add(2 * kWeightOfSureHandOff, 2 * kWeightOfSureHandOff);
  worker.was_just_handed = true;
  if (starter.lifetime == ThreadLinks::Lifetime::not_started_for_record) worker.lifetime = lifetime;
  worker.may_be_timer = started_.may_be_timers() && starter.called_for_record_at > at.time - kRecentPast;
  return true;
}

void Links::on_thread_exited(const Event& at) {
  ThreadLinks* thread = find_in(threads, at.tid);
  if (thread == nullptr) return;
  thread->exited = at.time;
  note_work_of(*thread);
  if (thread->lifetime != ThreadLinks::Lifetime::not_started_for_record)
    started_.on_ended(thread->has_idled || thread->idle_futex != 0);
}

Prompt Links::prompt_of(const Call& call, const CallerLinks& caller) const {
  const bool is_at_attach = call.sent <= context_.first_seen + kReactionTime;
  if (call.kind == Call::Kind::unasked)
    return {call.sent, is_at_attach ? PromptedBy::before_window : caller.last_reply.by};
  if (caller.last_reply.time >= call.sent - kBackToBack) return caller.last_reply;
  if (const PeerLinks* peer = find_in(peers, call.peer);
      peer != nullptr && !peer->quick.is_majority() && peer->last_long_reply.time >= call.sent - kLongestRequest)
    return peer->last_long_reply;
  if (last_prompt_.time >= call.sent - kReactionTime) return last_prompt_;
  if (poll_returned_at_ >= call.sent - kBackToBack) return {call.sent, PromptedBy::records};
  return {call.sent, !can_see_records() || is_at_attach ? PromptedBy::before_window : PromptedBy::timer};
}

// A batch is written and then committed, whatever set that off.
void Links::on_commit(Instant time) {
  const PeerLinks* peer = follows_answer(time) ? find_in(peers, last_answer_->first) : nullptr;
  if (peer != nullptr && (peer->quick.is_majority() || !peer->is_continuous)) on_handler_awaits(last_answer_->first);
}

// A timer's run of calls, one for each record since its last, writes those records.
void Links::count_in_run(const Call& call, PeerLinks& peer) {
  constexpr std::uint64_t kFewestToBeNoChance = 5;
  PeerLinks::Run& run = peer.run;
  if (call.sent - peer.answered_at > kReactionTime) {
    if (run.calls >= kFewestToBeNoChance && run.calls + 1 >= run.records && run.calls <= run.records + 1)
      on_handler_awaits(call.peer);
    run = {0, records_ - run.records_until, records_};
  }
  ++run.calls;
}

void Links::on_call_began(const Call& call) {
  ThreadLinks* thread = find_in(threads, call.thread);
  if (thread != nullptr) thread->commits |= call.kind == Call::Kind::commit;
  if (call.kind == Call::Kind::commit) on_commit(call.sent);
  if (call.kind == Call::Kind::commit || call.kind == Call::Kind::kafka || call.purpose == Purpose::background) return;
  CallerLinks& caller = open_bounded(callers, call.caller, kMostSockets);
  PeerLinks& peer = peers[call.peer];
  const Prompt prompt = prompt_of(call, caller);
  open_bounded(open_calls_, call.id, kMostSockets) = prompt.by;
  const bool follows_on =
      peer.open_calls > 0 || call.sent - peer.answered_at <= kBackToBack || prompt.time == peer.last_long_reply.time;
  peer.is_called_concurrently |= peer.open_calls++ > 0;
  if (call.kind == Call::Kind::unasked) return;
  count_in_run(call, peer);
  // A run of calls that a timer set off may be a batch's, and counts against that only once.
  const bool is_in_run =
      prompt.by == PromptedBy::timer && call.sent - peer.answered_at <= kBackToBack && peer.quick.is_majority();
  if (prompt.by != PromptedBy::before_window && !is_in_run) peer.prompted.vote(prompt.by == PromptedBy::records);
  if (thread != nullptr && peer.serves_records() && !context_.may_be_tls_broker(call.peer))
    thread->called_for_record_at = call.sent;
  peer.has_long_served = peer.prompted.weight() >= kCallsOfLongService && peer.is_prompted();
  peer.is_continuous =
      prompt.by == PromptedBy::before_window || (peer.is_continuous && follows_on && prompt.by != PromptedBy::request);
  peer.followed_lone_record = prompt.by == PromptedBy::records && (follows_lull_ || peer.followed_lone_record);
  caller.prompted.vote(prompt.source != SocketId{});
  if (prompt.source == SocketId{}) return;
  if (caller.source_lead == 0) caller.source = prompt.source;
  caller.source_lead =
      std::min(caller.source_lead + (caller.source == prompt.source ? 1 : -1), static_cast<int>(kMostLinks));
}

// What follows a reply goes on from whatever set the call off. But a long poll follows its own reply for ever, so the
// record that once came just before it explains nothing.
void Links::on_call_ended(Instant time, const Call& call) {
  const auto open = open_calls_.extract(call.id);
  if (!open) return;
  PeerLinks& peer = peers[call.peer];
  const bool is_quick = time - call.sent < kShortestLongPoll;
  peer.answered_at = time;
  last_answer_ = {call.peer, time};
  peer.open_calls = std::max(peer.open_calls - 1, 0);
  if (call.kind == Call::Kind::request) peer.quick.vote(is_quick);
  const bool may_be_long_poll =
      !is_quick && last_fetch_ > call.sent && !peer.serves_records() && !peer.is_called_concurrently;
  const Prompt reply{time,
                     may_be_long_poll && open.mapped() == PromptedBy::records ? PromptedBy::timer : open.mapped()};
  open_bounded(callers, call.caller, kMostSockets).last_reply = reply;
  if (!is_quick || call.sent <= context_.first_seen + kReactionTime) peer.last_long_reply = reply;
  if (reply.by == PromptedBy::records || last_prompt_.time < time - kBackToBack) last_prompt_ = reply;
}

void Links::forget_old(Instant now) {
  started_.forget_old(now);
  std::erase_if(threads, [now](const auto& entry) { return entry.second.exited && *entry.second.exited < now; });
  std::erase_if(callers, [now](const auto& entry) {
    return entry.second.last_reply.time > Instant::min() && entry.second.last_reply.time < now - kMemory;
  });
  std::erase_if(peers, [this](const auto& entry) { return !context_.reasons.is_known(entry.first); });
  std::erase_if(connections, [now](const auto& entry) { return entry.second.last_used < now - kLongMemory; });
}

}  // namespace whylag::analysis
