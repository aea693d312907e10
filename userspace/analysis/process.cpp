#include "analysis/process.h"

#include "analysis/dispatch.h"
#include "analysis/task_reports.h"
#include "analysis/tasks/silent_loop.h"
#include "analysis/window/peers.h"

namespace whylag::analysis {

void Process::add(Event&& event) {
  if (event.late_by > Duration::zero()) event.time = std::max(event.time - event.late_by, context_.first_seen);
  const Instant time = event.time;
  if (event.after_loss) {
    threads_.lose_events(event);
    lose_events(time);
  }
  Told told;
  if (polls_.follows(event.tid)) follow_polls(event);
  classify(event, told);
  if (!holds<Wait, Transfer, CallsSummed, FileRead, TaskSeen, CallFound, RecordHanded, ThreadStarted, CallDescribed,
             PeerNamed, LinkSeen>(event.what))
    told.event = std::make_unique<const Event>(std::move(event));
  if (told.event) journal_.push_back({time, std::move(told)});
  if (journal_.size() + journal_records_ > std::max(context_.settings.room_for_records * 3 / 2, kShortestJournal))
    tell_consumers(time, false);
}

void Process::add_from_child(const Event& event) {
  Event own = event;
  if (holds<ProcessExited>(event.what))
    own = {event.time, {}, Tid{static_cast<std::uint32_t>(event.pid)}, {}, false, ThreadExited{}};
  own.pid = shared_.pid;
  if (is_threads_activity(own) || holds<ThreadExited>(own.what)) add(std::move(own));
}

void Process::classify(const Event& at, Told& told) {
  if (is_hook(at)) on_hook(at);
  match(
      at.what, [&](const Wait& wait) { on_wait(at, wait); },
      [&](const Transfer& transfer) { on_transfer(at, transfer); }, [&](const KafkaFact& fact) { on_fact(at, fact); },
      [&](const CallsSummed& sum) { threads_.add_summed(at, sum); },
      [&](const HooksWithdrawn&) {
        has_lost_source_ = true;
        lose_events(at.time);
      },
      [&](const FileRead& read) { threads_.read_file(at, read); },
      [&](const SocketReset& reset) { on_reset(at.time, reset.inode); },
      [&](const CallDescribed& described) { context_.exchanges.on_described(at.time, described); },
      [&](const PeerNamed& named) { context_.exchanges.on_named(named); }, [&](const LinkSeen& link) { on_link(link); },
      [&](const ConnectionChanged& changed) { on_changed(at, changed); },
      [&](const ProcessFound& found) { on_found(at.time, found); },
      [&](const ClientIdentified& client) { consumers_.identify(client); },
      [&](const TaskSeen& seen) { on_task(at.time, seen); },
      [&](const ClientState& state) { on_state(at.time, state); },
      [&](const CallFound& call) {
        calls_.on_found(at.time, call);
        context_.exchanges.on_found(call);
      },
      [&](const ProcessExited& exited) { std::tie(shared_.exit, shared_.exited_at) = std::tie(exited, at.time); },
      [&](const RingFull& full) {
        note_loss({at.time, full.until});
      },
      [&](const RecordMarked&) {
        consumers_.ensure_one();
        links_.on_marked(at);
      },
      [&](const RecordHanded& handed) {
        handed_.on_handed(at, handed);
        if (!handed.record) return;
        links_.on_handed(at);
        errands_.on_handed(at.tid);
      },
      [&](const ChildFound& found) { errands_.on_child(at, found.child); },
      [&](const ThreadStarted& start) {
        if (!context_.has_goroutines && links_.on_thread_started(at, start.started))
          errands_.pass_on(at.time, at.tid, links_.part_of(at.tid), start.started);
      },
      [&](const CpuSample& sample) {
        told.running = at.role == Role::collector ? Cause::gc : threads_.sample(at);
        links_.on_sample(at, sample.stack);
      },
      [&](const CallStack& call) {
        slow_calls_.push_back({at.time, at.tid, call.stack});
        if (slow_calls_.size() > kMostCalls) slow_calls_.pop_front();
      },
      [&](const QueueSampled& sampled) {
        open_bounded(sampled_queues_, at.tid, kMostHandlers) = sampled.futexes;
        told.last_heard = threads_.begin_turn(at);
      },
      [&](const ClientClosed& closed) {
        threads_.begin_turn(at);
        consumers_.close(closed.client, at.time);
      },
      [&](const ConnectionLost& lost) {
        if (lost.how == ConnectionLost::How::refused) context_.brokers.on_refused(at.time, lost.peer);
      },
      [&](const ThreadExited&) {
        threads_.exit(at);
        links_.on_thread_exited(at);
        tasks_.on_thread_exited(at.tid);
        polls_.on_thread_exited(at.tid);
        handed_.on_thread_exited(at);
      },
      kIgnoreOthers);
}

void Process::note_loss(Interval time) {
  calls_.abandon_calls(time.begin);
  context_.events_lost_until = std::max(context_.events_lost_until, time.end);
}

void Process::lose_events(Instant time) {
  note_loss({time, time});
  journal_.push_back({time, Told{std::make_unique<const Event>(Event{.time = time, .what = RingFull{time}})}});
}

void Process::on_wait(const Event& at, const Wait& wait) {
  if (at.role == Role::collector) return context_.pauses.add(at.time, at.tid, wait);
  const bool may_poll = at.role == Role::application && wait.activity == Activity::futex;
  const auto queue = may_poll ? consumers_.waited_on(wait.futex) : std::nullopt;
  const AddressRange* sampled = may_poll ? find_in(sampled_queues_, at.tid) : nullptr;
  if (queue) consumers_.note_poller(*queue, at.tid, true, false);
  // A process that cannot run shows nothing else, and its threads say that it is a consumer.
  if (wait.activity == Activity::stopped && identity_.may_consume) consumers_.ensure_one();
  const TaskSeen* seen = tasks_.seen_in(at.tid, wait);
  links_.on_wait(at, wait, queue,
                 seen == nullptr || (seen->awaiting != Awaiting::peer && seen->awaiting != Awaiting::lock));
  const ThreadLinks* waker = wait.waker ? find_in(links_.threads, *wait.waker) : nullptr;
  const bool is_by_runtime = waker != nullptr && (waker->role == Role::runtime || waker->role == Role::collector);
  if (!context_.has_goroutines && !is_by_runtime && at.role != Role::runtime)
    errands_.on_wait(at, wait, links_.part_of(at.tid), links_.part_of(wait.waker));
  const bool is_seen_polling =
      may_poll && seen != nullptr && seen->duty == Duty::polling && seen->awaiting == Awaiting::task;
  const bool is_on_queue =
      queue || is_seen_polling || (sampled != nullptr && wait.futex >= sampled->begin && wait.futex < sampled->end);
  tasks_.on_wait(at.tid, wait, threads_.wait(at, wait, is_on_queue, seen));
}

void Process::on_transfer(const Event& at, const Transfer& transfer) {
  links_.on_transfer(at, transfer);
  const bool is_tls = transfer.peer.protocol == Protocol::tls && !transfer.peer.accepted;
  const bool is_in_poll = is_tls && !transfer.is_send && consumers_.state_of(task_of(at.tid)) != nullptr &&
                          threads_.was_just_selected(at) && context_.threads_are_tasks;
  const bool is_broker = is_tls && context_.brokers.on_tls(transfer.peer, is_in_poll ? Role::client_other : at.role,
                                                           identity_.may_consume);
  // sarama has one connection for all that it asks of a broker.
  const bool is_go_clients = is_tls && context_.has_goroutines && !consumers_.states.empty();
  if (!shared_.transport && (is_broker || is_go_clients || (is_tls && threads_.is_polling(at.tid)))) {
    shared_.transport = Transport::tls;
    context_.is_wire_hidden = true;
    if (identity_.may_consume && !identity_.uses_librdkafka) consumers_.ensure_one();
  }
  if (is_tls && !context_.threads_are_tasks && !has_hooks_ && context_.brokers.has_tls_port(transfer.peer.name)) {
    using Traffic = InferredFetches::Traffic;
    const Traffic traffic = fetches_.on_transfer(at.time, transfer);
    if (traffic == Traffic::other && transfer.is_send && context_.has_inferred_fetches()) {
      links_.on_commit(at.time);
      on_inferred_fact(at.time, {.what = Committed{}});
    }
    if (traffic != Traffic::other && context_.has_inferred_fetches())
      links_.on_hidden_fetch(at, SocketId{transfer.peer.inode}, traffic == Traffic::answer);
  }
  for (const auto& [number, has_ended] : transfer.streams) {
    if (transfer.is_send && has_ended) context_.exchanges.on_given_up(at.time, transfer.peer.inode, number);
  }
  threads_.transfer(at, transfer);
  if (!context_.has_goroutines && links_.part_of(at.tid) != Errands::Part::taker) errands_.on_transfer(at, transfer);
}

void Process::on_reset(Instant time, std::uint64_t socket) {
  context_.exchanges.on_given_up(time, socket, 0);
  calls_.close(time, socket);
  context_.exchanges.on_closed(socket);
}

bool Process::is_broker(const std::string& peer, Instant now) const {
  return context_.brokers.may_include(peer, false, !context_.is_wire_hidden) ||
         context_.brokers.refusing(now).contains(peer);
}

void Process::on_link(const LinkSeen& link) {
  context_.exchanges.on_link(link);
  if (context_.brokers.may_include(link.peer, false, !context_.is_wire_hidden))
    add_link(open_bounded(broker_links_, link.peer, kMostLinks), link);
}

void Process::on_changed(const Event& at, const ConnectionChanged& changed) {
  const bool has_failed =
      changed.how == ConnectionChanged::How::refused || changed.how == ConnectionChanged::How::timed_out;
  const bool is_background = !context_.has_goroutines && links_.part_of(at.tid) == Errands::Part::other &&
                             errands_.purpose_of(at.tid) == Purpose::background;
  context_.exchanges.on_changed(
      at, changed, has_failed && at.role == Role::application && !is_background && !is_broker(changed.peer, at.time));
}

void Process::on_hook(const Event& hook) {
  const auto client = client_in(hook);
  // In a Go client the handle is a goroutine.
  if (client && (!context_.has_goroutines || identity_.uses_librdkafka))
    consumers_.note_poller(*client, hook.tid, holds<PollEntered>(hook.what), true);
  if (client && holds<RecordTaken>(hook.what)) {
    consumers_.ensure_one();
    links_.on_record_taken(hook);
  }
  if (holds<PollReturned>(hook.what)) links_.on_poll_returned(hook.time);
  if (client || holds<LoopEnded>(hook.what)) threads_.begin_turn(hook);
}

void Process::on_fact(const Event& at, const KafkaFact& fact) {
  // Facts with no socket were read from a client's memory.
  if (fact.socket != SocketId{}) {
    shared_.transport = is_tls_session(fact.socket) ? Transport::tls : Transport::plaintext;
    if (context_.has_inferred_fetches()) context_.is_read_from_state = false;
    context_.is_wire_hidden = false;
    context_.brokers.on_traffic(fact.broker);
  }
  // A lag exporter reads many groups' offsets, and is a member of none.
  const auto* committed = std::get_if<Committed>(&fact.what);
  if (fact.group && (committed == nullptr || !committed->is_lookup))
    consumers_.of_group(*fact.group).add_client_id(fact.client_id);
  links_.on_fact(at, fact);
  auto& apis = shared_.evidence.undecoded_apis;
  match(
      fact.what, [&](const TopicNamed& topic) { context_.topics.add(topic); },
      [&](const TopicDescribed& topic) { context_.brokers.on_described(at.time, topic); },
      [&](const NotDecoded& api) { insert_bounded(apis, std::pair(api.api_key, api.api_version), kMostApis); },
      [&](const ClientSoftware& used) { shared_.library = (used.name + " " + used.version).substr(0, 100); },
      [&](const Fetching& fetching) {
        consumers_.ensure_one();
        journal_records_ += fetching.offsets.size();
        if (context_.threads_are_tasks && links_.is_application(at.tid)) threads_.note_taker(at);
      },
      [&](const Fetched& fetched) {
        if (!fetched.batches.empty()) tasks_.on_records(at.time, fetched.partition);
        if (!fetched.batches.empty()) sleepers_.on_records(at.time);
        for (const FetchedBatch& batch : fetched.batches) journal_records_ += 1 + batch.records.size();
      },
      kIgnoreOthers);
}

// A consumer that is held in a call sends nothing to be found by.
void Process::on_task(Instant time, TaskSeen seen) {
  if (!sleepers_.admit(time, seen)) return;
  if (thread_of(seen.task) == Tid{} && !seen.has_ended) {
    const bool is_sleep = seen.is_worker && seen.awaiting == Awaiting::timer;
    context_.are_only_sleeps_read = is_sleep && (context_.are_only_sleeps_read || !context_.has_light_tasks);
  }
  if (seen.duty == Duty::unknown) calls_.note_waiter(seen.socket);
  tasks_.on_seen(time, seen);
  links_.on_stack(thread_of(seen.task), seen.stack);
  const TaskTable::Task* task = find_in(tasks_.all(), seen.task);
  if (task != nullptr && task->blocked && task->blocked->reason.cause == Cause::call &&
      task->blocked->stack == seen.stack && seen.protocol != Protocol::unknown)
    context_.peer_names.note_protocol(context_.reasons.name(task->blocked->reason).target, seen.protocol, true);
  if (task != nullptr && !task->is_thread() && seen.duty == Duty::handling && task->call_sent &&
      tasks_.is_handler(*task))
    links_.on_handler_awaits(task->blocked->reason);
  if (task != nullptr && task->has_duty && identity_.may_consume && !identity_.uses_librdkafka &&
      (seen.duty == Duty::polling || task->call_sent || (seen.is_worker && seen.awaiting == Awaiting::timer)))
    consumers_.ensure_one();
}

void Process::on_state(Instant time, const ClientState& state) {
  consumers_.on_state(state);
  journal_records_ += state.partitions.size();
  if (!consumers_.states.contains(state.client)) return;
  tasks_.on_state(time, state);
  for (const std::uint16_t port : state.broker_ports) context_.brokers.on_port(port);
  if (!has_hooks_ && !context_.threads_are_tasks && context_.is_wire_hidden && !state.broker_ports.empty()) {
    context_.is_read_from_state = true;
    fetches_.on_state(time, state);
  }
  if (has_hooks_ || !context_.threads_are_tasks) return;
  if (!shared_.transport) polls_.note_start(time, state);
  if (!context_.is_wire_hidden) return;
  consumers_.identify({state.client, state.group, state.client_id});
  if (const Tid poller = thread_of(state.poller); poller != Tid{})
    consumers_.note_poller(state.client, poller, false, true);
  polls_.on_state(time, state);
  context_.is_read_from_state = polls_.follows_any();
}

void Process::follow_polls(const Event& at) {
  if (const auto* transfer = std::get_if<Transfer>(&at.what)) return polls_.on_transfer(at, *transfer);
  if (holds<FileRead, CpuSample, CallsSummed>(at.what)) return polls_.on_work(at.tid, at.time);
  const auto* wait = std::get_if<Wait>(&at.what);
  if (wait == nullptr) return;
  const TaskTable::Task* task = tasks_.on_lane(at.tid);
  const ThreadLinks* waker = wait->waker ? find_in(links_.threads, *wait->waker) : nullptr;
  const bool is_for_client =
      waker != nullptr ? waker->role == Role::client_other : task != nullptr && task->last.duty == Duty::polling;
  polls_.on_wait(at, *wait, {is_for_client, tasks_.seen_in(at.tid, *wait), task != nullptr ? &task->last : nullptr});
}

void Process::on_inferred_hook(Event hook, bool is_late) {
  if (!is_late) on_hook(hook);
  if (holds<RecordTaken>(hook.what)) links_.on_record_taken(hook);
  const Instant time = hook.time;
  journal_.push_back({time, Told{std::make_unique<const Event>(std::move(hook))}});
}

void Process::on_inferred_fact(Instant time, KafkaFact fact) {
  if (const auto* fetched = std::get_if<Fetched>(&fact.what)) tasks_.on_records(time, fetched->partition);
  journal_.push_back({time, Told{std::make_unique<const Event>(Event{.time = time, .what = std::move(fact)})}});
}

void Process::on_found(Instant time, const ProcessFound& found) {
  identity_ = found;
  std::tie(shared_.command, shared_.executable) = std::tie(found.command, found.executable);
  if (found.place != Place{}) shared_.place = found.place;
  if (found.uses_librdkafka && shared_.library.empty()) shared_.library = "librdkafka";
  if (found.runtime != Runtime::other)
    shared_.evidence.client = found.runtime == Runtime::go ? ClientFamily::go : ClientFamily::java;
  if (found.uses_librdkafka) shared_.evidence.client = ClientFamily::librdkafka;
  if (!std::exchange(has_hooks_, !found.why_unhooked)) context_.hooked_at = time + kReactionTime;
  if (has_hooks_ && std::exchange(context_.is_read_from_state, false)) polls_.stop();
  context_.would_see_polls = has_hooks_ && found.uses_librdkafka;
  context_.threads_are_tasks = found.runtime == Runtime::jvm;
  context_.has_goroutines = found.runtime == Runtime::go;
}

void Process::tell_consumers(Instant until, bool is_last) {
  until = std::max(until, told_until_);
  threads_.end_period(until, is_last);
  tasks_.find_hung_workers([this](const Stack& stack) { return links_.is_workers(stack); });
  tasks_.guess_until(until);
  const std::vector<Call> open_calls = calls_.end_period(until);
  if (context_.exchanges.size() > kLongestJournal / 4) context_.exchanges.forget_old(told_until_);
  std::ranges::stable_sort(journal_, {}, &JournalEntry::time);
  const auto later = std::ranges::upper_bound(journal_, until, {}, &JournalEntry::time);
  const std::span entries{journal_.begin(), later};
  dispatch(entries, {std::exchange(told_until_, until), until},
           {{context_, links_, calls_, tasks_, consumers_}, entries});
  journal_.erase(journal_.begin(), later);
  if (journal_.capacity() > 4 * entries.size()) journal_.shrink_to_fit();
  journal_records_ = 0;
  // A pool that is new in the next period has to be told of the calls that are open.
  for (const Call& call : open_calls) journal_.push_back({call.sent, call});
  for (const auto& [tid, thread] : links_.threads) {
    if (thread.exited && *thread.exited < until - kReactionTime) errands_.forget(tid);
  }
  links_.forget_old(until - kReactionTime);
}

std::vector<ConsumerReport> Process::end_period(Instant now, bool is_last) {
  now = std::max(context_.has_inferred_fetches() ? fetches_.known_until(now) : now, told_until_);
  const bool is_silent = identity_.may_consume && !shared_.transport && !tasks_.has_duties() &&
                         now - context_.first_seen > kBetweenCommits;
  const auto silencer = is_silent ? find_call_that_silenced(calls_, context_.reasons) : std::nullopt;
  if (silencer) consumers_.ensure_one();
  tell_consumers(now, is_last);
  std::vector<ConsumerReport> reports;
  const bool may_have_waited = std::max(polls_.take_doubt(), fetches_.take_doubt());
  const auto names = context_.topics.take_news();
  for (Consumer& consumer : consumers_.all) {
    ConsumerReport report = shared_;
    consumer.end_period(now, is_last, report);
    complete(report);
    report_tasks({context_, links_, calls_, tasks_, consumers_}, consumer, now, report);
    for (SlowWork& work : report.slow_work) handed_.name_record(thread_of(work.task), work);
    if (silencer) {
      const Duration time = now - silencer->sent;
      report.evidence.stalls.push_back({.time = time, .causes = {context_.reasons.describe(silencer->peer, time)}});
      report.handler_time = {context_.reasons.describe(silencer->peer, total_of(report.handler_time))};
    }
    if (sleepers_.may_have_held_for(consumer.books.accounts.smallest_budget(), now))
      report.evidence.doubts[Doubt::task_held];
    if (may_have_waited) report.totals.doubts.insert(Doubt::between_readings);
    report.totals.topics_named = names;
    report.totals.broker_links = broker_links_;
    context_.exchanges.complete(report, now);
    if (!consumer.is_gone(now) || shared_.exit) reports.push_back(std::move(report));
  }
  context_.period_start = now;
  while (!slow_calls_.empty() && slow_calls_.front().answered < now - kMemory) slow_calls_.pop_front();
  tasks_.forget_old(now);
  consumers_.forget_gone(now);
  broker_links_.clear();
  context_.exchanges.forget_old(now);
  context_.reasons.forget_unused();
  return reports;
}

void Process::complete(ConsumerReport& report) const {
  Evidence& evidence = report.evidence;
  if (context_.settings.clock_stepped_at >= context_.period_start) report.totals.doubts.insert(Doubt::clock_stepped);
  if (!has_hooks_) evidence.why_unhooked = identity_.why_unhooked;
  if (context_.is_wire_hidden) evidence.why_tls_is_unread = identity_.why_tls_is_unread;
  if (context_.is_wire_hidden && !has_hooks_ && !context_.is_read_from_state) evidence.doubts[Doubt::encrypted];
  std::tie(evidence.why_tasks_are_unread, evidence.why_state_is_unread, evidence.is_read_from_state) =
      std::tie(identity_.why_tasks_are_unread, identity_.why_state_is_unread, context_.is_read_from_state);
  for (SlowWork& work : report.slow_work) add_stack(work);
}

// With no thread to go by, the stack must be that of the only slow call answered as the work ended.
void Process::add_stack(SlowWork& work) const {
  if (work.causes.empty() || work.causes.front().cause != Cause::call) return;
  const Instant end = work.start + work.time;
  const bool has_thread = work.handler != kPool;
  const Interval answered = has_thread ? Interval{work.start, end} : Interval{end - kReactionTime, end + kReactionTime};
  std::set<Stack> stacks;
  for (auto call = std::ranges::lower_bound(slow_calls_, answered.begin, {}, &SlowCall::answered);
       call != slow_calls_.end() && call->answered <= answered.end; ++call) {
    if (!has_thread || call->thread == work.handler) stacks.insert(call->stack);
  }
  if (stacks.size() == 1) work.stack = *stacks.begin();
}

void Process::introduce_to(Process& heir, Instant now) const {
  heir.shared_.first_seen = shared_.first_seen;
  heir.add({.time = now, .pid = shared_.pid, .what = identity_});
  for (const auto& [handle, client] : consumers_.clients) {
    if (!client.closed_at && client.identity.client == handle)
      heir.add({.time = now, .pid = shared_.pid, .what = client.identity});
  }
}

void Process::coarsen(Instant now) {
  tell_consumers(now, false);
  for (Consumer& consumer : consumers_.all) consumer.books.in_flight.coarsen();
  journal_.shrink_to_fit();
}

void Process::shed(Instant now) {
  lose_events(now);
  tell_consumers(now, false);
  for (Consumer& consumer : consumers_.all) consumer.books.in_flight.clear();
  journal_.shrink_to_fit();
}

bool Process::is_acquainted(Instant now) const {
  const bool has_nameless = std::ranges::any_of(consumers_.all, [](const Consumer& each) { return !each.group; });
  const bool may_be_in_long_fetch = consumers_.all.empty() && identity_.may_consume && !context_.would_see_polls;
  if (has_nameless || may_be_in_long_fetch) return now - context_.first_seen > kBetweenCommits;
  return context_.would_see_polls || now - context_.first_seen > kBetweenHeartbeats;
}

std::vector<Wanted> Process::wanted() const {
  std::vector<Wanted> all;
  for (const Consumer& consumer : consumers_.all) {
    Wanted& wanted = all.emplace_back(Wanted{shared_.pid, consumer.group});
    for (const auto& [key, account] : consumer.books.accounts.all()) wanted.partitions.push_back(key);
    if (consumers_.all.size() > 1 || !wanted.partitions.empty()) continue;
    for (const auto& [socket, connection] : links_.connections) {
      for (const auto& [key, end] : connection.partitions) wanted.partitions.push_back(context_.topics.named(key));
    }
  }
  return all;
}

std::size_t Process::size() const {
  std::size_t size = journal_.size() + journal_records_;
  for (const Consumer& consumer : consumers_.all) size += consumer.books.in_flight.size();
  return size;
}

}  // namespace whylag::analysis
