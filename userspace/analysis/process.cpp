#include "analysis/process.h"

#include "analysis/time_limits.h"

namespace whylag::analysis {
namespace {

constexpr std::size_t kLongestJournal = 150'000;
constexpr std::size_t kMostSlowCalls = 2000;
constexpr std::size_t kMostUndecodedApis = 64;
constexpr std::size_t kMostSampledQueues = 1024;
constexpr std::size_t kLongestSoftwareName = 100;

ClientFamily family_of(const ProcessFound& process) {
  if (process.uses_librdkafka) return ClientFamily::librdkafka;
  if (process.runtime == Runtime::jvm) return ClientFamily::java;
  return process.runtime == Runtime::go ? ClientFamily::go : ClientFamily::unknown;
}

}  // namespace

Process::Process(Pid pid, const Settings& settings, Instant first_seen)
    : pid_(pid),
      context_{settings, first_seen},
      calls_(context_.reasons, first_seen,
             {[this](const Call& call) {
                links_.on_call_began(call);
                journal_.push_back({call.sent, CallBegan{call}});
              },
              [this](Instant time, const Call& call, bool was_answered) {
                links_.on_call_ended(time, call);
                journal_.push_back({time, CallEnded{call, was_answered}});
              }}) {}

void Process::add(Event&& event) {
  const Instant time = event.time;
  if (serves_kafka_ && !std::holds_alternative<ProcessExited>(event.what)) return;
  calls_.expire_datagrams(time);
  if (event.after_loss) lose_events(event);
  if (const auto* wait = std::get_if<Wait>(&event.what)) {
    on_wait(event, *wait);
  } else if (const auto* transfer = std::get_if<Transfer>(&event.what)) {
    on_transfer(event, *transfer);
  } else if (const auto client = client_in(event)) {
    on_hook(std::move(event), *client);
  } else if (std::holds_alternative<KafkaFact>(event.what)) {
    on_fact(std::move(event));
  } else {
    on_other(std::move(event));
  }
  if (journal_.size() + journal_records_ > kLongestJournal) tell_consumers(time, false);
}

void Process::write(Event&& event, Instant last_looked) {
  const Instant time = event.time;
  journal_.push_back({time, Told{std::make_unique<const Event>(std::move(event)), last_looked}});
}

void Process::lose_events(const Event& at) {
  threads_.lose_events(at);
  calls_.abandon_calls(at.time);
  write({.time = at.time, .what = RingFull{at.time}});
}

void Process::on_wait(const Event& at, const Wait& wait) {
  if (at.role == Role::collector) {
    if (const auto pause = context_.pauses.add(at.time, at.tid, wait))
      journal_.push_back({pause->begin, GcPause{pause->end}});
    return;
  }
  const bool may_poll = at.role == Role::application && wait.activity == Activity::futex;
  const auto queue = may_poll ? consumers_.waited_on(wait.futex) : std::nullopt;
  const AddressRange* sampled = may_poll ? find_in(sampled_queues_, at.tid) : nullptr;
  if (queue) consumers_.note_poll(*queue, at.tid);
  // A process that cannot run shows nothing else, and its threads say that it is a consumer.
  if (wait.activity == Activity::stopped && identity_.may_consume) consumers_.ensure_one();
  links_.on_wait(at, wait, queue);
  threads_.wait(at, wait, queue || (sampled != nullptr && wait.futex >= sampled->begin && wait.futex < sampled->end));
}

void Process::on_transfer(const Event& at, const Transfer& transfer) {
  links_.on_transfer(at, transfer);
  encrypted_.add(transfer, at.role);
  if (!transport_ && transfer.peer.protocol == Protocol::tls) {
    const bool seems_to_consume = identity_.may_consume && encrypted_.has_two_connections_to_one_port();
    if (encrypted_.has_broker() || seems_to_consume || threads_.is_polling(at.tid)) {
      transport_ = Transport::tls;
      context_.is_wire_hidden = true;
      if (identity_.may_consume && !identity_.uses_librdkafka) consumers_.ensure_one();
    }
  }
  threads_.transfer(at, transfer);
}

void Process::on_hook(Event&& hook, ClientHandle client) {
  const auto* taken = std::get_if<RecordTaken>(&hook.what);
  const bool is_freed = taken != nullptr && taken->sight == RecordTaken::Sight::freed;
  // In a Go client the handle is a goroutine.
  const bool names_client = !is_freed && !std::holds_alternative<LoopEnded>(hook.what) &&
                            (!context_.has_goroutines || identity_.uses_librdkafka);
  if (names_client && std::holds_alternative<PollEntered>(hook.what)) consumers_.note_poll(client, hook.tid);
  if (names_client) consumers_.of_client(client);
  if (taken != nullptr && !is_freed) {
    consumers_.ensure_one();
    links_.on_record_taken(hook);
  }
  if (!is_freed) threads_.begin_turn(hook);
  write(std::move(hook));
}

void Process::on_fact(Event&& at) {
  const KafkaFact& fact = std::get<KafkaFact>(at.what);
  // Facts with no socket were read from a client's memory.
  if (fact.socket != SocketId{}) {
    transport_ = is_tls_session(fact.socket) ? Transport::tls : Transport::plaintext;
    context_.is_wire_hidden = false;
    context_.brokers.on_traffic(fact.broker);
  }
  const auto* committed = std::get_if<Committed>(&fact.what);
  if (const auto* topic = std::get_if<TopicNamed>(&fact.what)) {
    context_.topics.add(*topic);
  } else if (const auto* described = std::get_if<TopicDescribed>(&fact.what)) {
    context_.brokers.on_described(at.time, *described);
  } else if (const auto* api = std::get_if<NotDecoded>(&fact.what)) {
    insert_bounded(undecoded_apis_, {api->api_key, api->api_version}, kMostUndecodedApis);
  } else if (const auto* software = std::get_if<ClientSoftware>(&fact.what)) {
    software_ = (software->name + " " + software->version).substr(0, kLongestSoftwareName);
  } else {
    // A lag exporter reads many groups' offsets, and is a member of none.
    if (fact.group && (committed == nullptr || !committed->is_lookup))
      consumers_.of_group(*fact.group).add_client_id(fact.client_id);
    if (const auto* fetching = std::get_if<Fetching>(&fact.what)) {
      consumers_.ensure_one();
      journal_records_ += fetching->offsets.size();
      if (context_.threads_are_tasks && links_.is_application(at.tid)) threads_.note_taker(at.tid);
    }
    if (const auto* fetched = std::get_if<Fetched>(&fact.what)) {
      for (const FetchedBatch& batch : fetched->batches) journal_records_ += 1 + batch.records.size();
    }
    links_.on_fact(at, fact);
    write(std::move(at));
  }
}

void Process::on_found(const ProcessFound& found) {
  const Place place = found.place == Place{} ? identity_.place : found.place;
  identity_ = found;
  identity_.place = place;
  is_found_ = true;
  context_.threads_are_tasks = found.runtime == Runtime::jvm;
  context_.has_goroutines = found.runtime == Runtime::go;
}

void Process::on_other(Event&& event) {
  auto& what = event.what;
  if (auto* sample = std::get_if<CpuSample>(&what)) {
    if (event.role == Role::collector) return;
    const Cause cause = threads_.sample(event);
    journal_.push_back(
        {event.time, Sampled{event.tid, cause, std::make_unique<const Stack>(std::move(sample->stack))}});
  } else if (const auto* read = std::get_if<FileRead>(&what)) {
    threads_.read_file(event, *read);
  } else if (const auto* reset = std::get_if<SocketReset>(&what)) {
    calls_.close(event.time, reset->inode);
  } else if (auto* call = std::get_if<CallStack>(&what)) {
    slow_calls_.push_back({event.time, event.tid, std::move(call->stack)});
    if (slow_calls_.size() > kMostSlowCalls) slow_calls_.pop_front();
  } else if (const auto* found = std::get_if<ProcessFound>(&what)) {
    on_found(*found);
  } else if (const auto* client = std::get_if<ClientIdentified>(&what)) {
    consumers_.identify(*client);
  } else if (const auto* sampled = std::get_if<QueueSampled>(&what)) {
    open_bounded(sampled_queues_, event.tid, kMostSampledQueues) = sampled->futexes;
    const Instant last_looked = threads_.begin_turn(event);
    write(std::move(event), last_looked);
  } else if (std::holds_alternative<ServesKafka>(what)) {
    serves_kafka_ = true;
    journal_.clear();
  } else {
    if (const auto* closed = std::get_if<ClientClosed>(&what)) {
      threads_.begin_turn(event);
      consumers_.close(closed->client, event.time);
    }
    if (const auto* lost = std::get_if<ConnectionLost>(&what);
        lost != nullptr && lost->how == ConnectionLost::How::refused)
      context_.brokers.on_refused(event.time, lost->peer);
    if (const auto* exited = std::get_if<ProcessExited>(&what)) exit_ = *exited;
    if (std::holds_alternative<RingFull>(what)) calls_.abandon_calls(event.time);
    if (std::holds_alternative<ThreadExited>(what)) {
      threads_.exit(event);
      links_.on_thread_exited(event);
    }
    write(std::move(event));
  }
}

void Process::tell_consumers(Instant until, bool is_last) {
  until = std::max(until, told_until_);
  threads_.end_period(until, is_last);
  // A pool that is new in the next period has to be told of the calls that are open.
  std::vector<Call> open_calls;
  calls_.each_open_call([&](const Call& call) {
    context_.reasons.keep(call.peer);
    if (call.sent < until) open_calls.push_back(call);
  });
  std::ranges::stable_sort(journal_, {}, &JournalEntry::time);
  const auto later = std::ranges::upper_bound(journal_, until, {}, &JournalEntry::time);
  dispatcher_.tell({journal_.begin(), later}, {std::exchange(told_until_, until), until},
                   has_hooks() && identity_.uses_librdkafka);
  const auto told = static_cast<std::size_t>(later - journal_.begin());
  journal_.erase(journal_.begin(), later);
  if (journal_.capacity() > 4 * told) journal_.shrink_to_fit();
  journal_records_ = 0;
  for (const Call& call : open_calls) journal_.push_back({call.sent, CallBegan{call}});
  links_.forget_old(until);
}

std::vector<ConsumerReport> Process::end_period(Interval snapshot, bool is_last) {
  if (serves_kafka_) return {};
  const Instant now = std::max(snapshot.begin, told_until_);
  tell_consumers(now, is_last);
  std::vector<ConsumerReport> reports;
  for (Consumer& consumer : consumers_.all()) {
    ConsumerReport report = consumer.end_period(now, is_last);
    complete(report);
    if (!consumer.is_gone(now) || exit_) reports.push_back(std::move(report));
  }
  const auto names = context_.topics.take_news();
  for (ConsumerReport& report : reports) report.totals.topics_named = names;
  context_.period_start = now;
  while (!slow_calls_.empty() && slow_calls_.front().answered < now - kMemory) slow_calls_.pop_front();
  const auto retired = context_.reasons.retire_unused();
  if (retired.empty()) return reports;
  threads_.relabel(retired);
  for (Consumer& consumer : consumers_.all()) consumer.books().period().relabel(retired);
  for (const auto& [peer, other] : retired) {
    calls_.forget_peer(peer);
    links_.forget_peer(peer);
  }
  return reports;
}

void Process::complete(ConsumerReport& report) const {
  report.pid = pid_;
  report.first_seen = context_.first_seen;
  report.command = identity_.command;
  report.executable = identity_.executable;
  report.library = software_.empty() && identity_.uses_librdkafka ? "librdkafka" : software_;
  report.place = identity_.place;
  report.exit = exit_;
  report.transport = transport_;
  Evidence& evidence = report.evidence;
  evidence.client = family_of(identity_);
  evidence.undecoded_apis = undecoded_apis_;
  if (context_.settings.clock_stepped_at >= context_.period_start) report.totals.doubts.insert(Doubt::clock_stepped);
  if (report.precision == Precision::range && evidence.is_pooled && evidence.why_unhooked.empty())
    evidence.why_unhooked = "no record was seen to be worked on where it was polled.";
  if (!has_hooks()) evidence.why_unhooked = identity_.why_unhooked;
  if (context_.is_wire_hidden) evidence.why_tls_is_unread = identity_.why_tls_is_unread;
  if (context_.is_wire_hidden && !has_hooks()) evidence.doubts[Doubt::encrypted];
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

void Process::shed(Instant now) {
  write({.time = now, .what = RingFull{now}});
  tell_consumers(now, false);
  for (Consumer& consumer : consumers_.all()) consumer.books().in_flight().forget_all();
  journal_.shrink_to_fit();
}

bool Process::is_acquainted(Instant now) const {
  const bool has_nameless = std::ranges::any_of(consumers_.all(), [](const Consumer& each) { return !each.group(); });
  if (has_nameless) return now - context_.first_seen > kBetweenCommits;
  return (has_hooks() && identity_.uses_librdkafka) || now - context_.first_seen > kBetweenHeartbeats;
}

std::vector<Wanted> Process::wanted() const {
  std::vector<Wanted> all;
  for (const Consumer& consumer : consumers_.all()) {
    Wanted& wanted = all.emplace_back(Wanted{pid_, consumer.group()});
    for (const auto& [key, account] : consumer.books().accounts().all()) wanted.partitions.push_back(key);
    if (consumers_.all().size() > 1 || !wanted.partitions.empty()) continue;
    for (const auto& [socket, connection] : links_.connections()) {
      for (const auto& [key, end] : connection.partitions) wanted.partitions.push_back(context_.topics.named(key));
    }
  }
  return serves_kafka_ ? std::vector<Wanted>{} : all;
}

std::size_t Process::size() const {
  std::size_t size = journal_.size() + journal_records_;
  for (const Consumer& consumer : consumers_.all()) size += consumer.books().in_flight().size();
  return size;
}

}  // namespace whylag::analysis
