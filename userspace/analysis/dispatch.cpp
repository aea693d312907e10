#include "analysis/dispatch.h"

namespace whylag::analysis {
namespace {

struct Dispatcher : Observations {
  const Ownership& ownership;
  Instant period_end;

  void on(Instant time, ThreadSpan span) const {
    const TaskTable::Task* task = tasks.on_lane(span.thread);
    if (task != nullptr && !task->is_thread()) return on_light_task(time, *task, span);
    for (Consumer& consumer : consumers.all) {
      if (ThreadHandler* handler = consumer.handler(span.thread)) handler->on(span);
    }
    const Ownership::Thread* thread = ownership.of_thread(span.thread);
    Reason& reason = span.what.reason;
    if (thread == nullptr || reason == reason::lost_events) return;
    const Stake stake = task != nullptr && task->is_worker && is_wait_in_its_work(span.what)
                            ? Stake::working
                            : stake_of(span, *thread->links, find_in(links.threads, span.what.waker), context);
    // A timer that has not run out yet is a sleep, unless something better is known.
    if (span.what.is_timed && reason == reason::unknown) reason = reason::sleep;
    const bool is_event_loops = span.what.posture == Posture::multiplexing && thread->links->drives_client() &&
                                !context.threads_are_tasks &&
                                (!context.has_light_tasks || context.are_only_sleeps_read);
    // Output that nobody reads blocks a handler sooner than any other thread.
    const bool may_be_handlers =
        reason.cause == Cause::pipe && thread->links->is_application() && consumers.only() != nullptr;
    for (Consumer& consumer : consumers.all) {
      const bool is_own = thread->is_of(consumer);
      if (consumer.is_pooled() && is_own && is_event_loops)
        consumer.pool_at(time)->on_loops_wait(span.time.end, span.what.has_run_out);
      if (consumer.is_pooled() && stake != Stake::none &&
          (is_own || reason == reason::stopped || (may_be_handlers && !consumer.roles().has_known_tasks)))
        consumer.pool_at(time)->on(span, stake, thread->is_task || !is_own);
      if (consumer.is_pooled() && is_own && thread->is_task && !span.is_provisional)
        consumer.books.period.book_task(span.thread, span.time, is_idle_by(stake, span.what) ? reason::idle : reason);
    }
  }

  static bool is_idle_by(Stake stake, const Occupation& what) {
    return what.is_parked() && what.reason.cause != Cause::call && (stake == Stake::none || stake == Stake::possible);
  }

  void on_light_task(Instant time, const TaskTable::Task& task, const ThreadSpan& span) const {
    Consumer* owner = consumers.of_task(task.last.task);
    if (owner == nullptr || (!tasks.is_handler(task) && !task.last.has_ended)) return;
    if (!span.is_provisional) owner->books.period.book_task(span.thread, span.time, span.what.reason);
    const bool is_still = span.what.posture == Posture::blocked;
    // A sleep or a lock that is too short to be read twice is a sample, for time that would otherwise have no cause.
    const bool is_sample = span.what.reason == reason::sleep || span.what.reason == reason::lock;
    Pool* pool = is_still || is_sample ? owner->pool_at(time) : nullptr;
    if (pool == nullptr) return;
    is_still ? pool->on_light_task(span, consumers.partitions_handled_by(task.last.task))
             : pool->on(span, Stake::possible, true);
  }

  // One that was open in the last period is told again.
  void on(Instant time, Call call) const {
    const bool is_news = !call.is_open() || call.sent >= time;
    for (Consumer& consumer : consumers.all) {
      if (ThreadHandler* handler = is_news ? consumer.handler(call.thread) : nullptr) handler->on(time, call);
      if (Pool* pool = consumer.pool_at(time); pool != nullptr && !call.is_open()) pool->end_call(call);
    }
    const auto [owners, is_sure] = ownership.of_call(call);
    if (owners.empty() || !is_sure) book_as_background(time, call, is_news);
    if (!call.is_open()) return;
    for (Consumer& consumer : consumers.all) {
      Pool* pool = consumer.pool_at(time);
      if (pool != nullptr && !is_news && tasks.is_handlers(call) == false) pool->disown_call(call);
    }
    // To name the peer would blame it for both consumers.
    if (owners.size() > 1) call.peer = reason::handed_off;
    for (Consumer* consumer : owners) {
      if (Pool* pool = consumer->pool_at(time)) pool->begin_call(call, is_sure);
    }
  }

  // A call is booked to the end of the period as it opens, and what is too much is taken back as it ends.
  void book_as_background(Instant time, const Call& call, bool is_news) const {
    const auto takes_records = [&](Consumer& each) { return each.handler(call.thread) != nullptr; };
    if (!ownership.is_applications(call) || std::ranges::any_of(consumers.all, takes_records)) return;
    const bool is_request = call.is_open() && is_news && call.kind == Call::Kind::request;
    for (Consumer& consumer : consumers.all)
      consumer.books.period.background.add(call.peer, call.is_open() ? period_end - time : time - period_end,
                                           is_request ? 1 : 0);
  }

  void on(Instant time, const Told& told) const {
    const Event& at = *told.event;
    if (is_hook(at)) return on_hook(at);
    if (const auto* sample = std::get_if<CpuSample>(&at.what);
        sample != nullptr && ownership.of_thread(at.tid) != nullptr) {
      for (Consumer* owner : ownership.of_thread(at.tid)->owners) {
        if (owner->is_pooled() || owner->handler(at.tid) != nullptr)
          owner->books.period.profile.add(told.running, sample->stack);
      }
    } else if (const auto* fact = std::get_if<KafkaFact>(&at.what)) {
      if (Consumer* owner = fact->group ? consumers.find(fact->group) : ownership.of_connection(fact->socket))
        owner->on_fact(at, *fact, context.threads_are_tasks && links.is_application(at.tid));
    } else if (const auto* state = std::get_if<ClientState>(&at.what)) {
      on_state(time, *state);
    } else if (holds<ConnectionChanged>(at.what)) {
      on_connection_changed(at);
    } else {
      for (Consumer& consumer : consumers.all) {
        if (concerns(consumer, at)) consumer.on_other(time, told);
      }
    }
  }

  // Any other thread's failure to connect counts only once a handler sleeps after it.
  void on_connection_changed(const Event& at) const {
    const Ownership::Thread* thread = ownership.of_thread(at.tid);
    const bool is_task = thread != nullptr && thread->is_task && !context.has_goroutines &&
                         (context.threads_are_tasks || !thread->links->drives_client());
    for (Consumer& consumer : consumers.all) {
      if (consumer.handler(at.tid) != nullptr || (is_task && thread->is_of(consumer)))
        consumer.books.context.exchanges.count_failed_connect(at.time, at.tid, consumer.books.period.totals);
    }
  }

  void on_state(Instant time, const ClientState& state) const {
    if (Consumer* owner = consumers.of_state(state)) owner->on_state(time, state);
    for (Consumer& consumer : consumers.all) {
      if (state.is_restoring) consumer.on_restoring(time);
    }
  }

  [[nodiscard]] bool concerns(const Consumer& consumer, const Event& at) const {
    if (const auto* closed = std::get_if<ClientClosed>(&at.what)) return &consumer == consumers.find(closed->client);
    if (const auto* set = std::get_if<AssignmentSet>(&at.what))
      return &consumer == consumers.find(set->client) && !is_closed(set->client, at);
    if (const auto* marked = std::get_if<RecordMarked>(&at.what))
      return &consumer == consumers.of_goroutine(marked->record.client, &marked->record);
    const auto* found = std::get_if<LookedUp>(&at.what);
    return found == nullptr || (found->group ? found->group == consumer.group : consumers.only() != nullptr);
  }

  // A thread that polls one consumer has finished with the records of any other.
  void on_hook(const Event& hook) const {
    const auto client = client_in(hook);
    const auto* taken = std::get_if<RecordTaken>(&hook.what);
    if (client && is_closed(*client, hook)) return;
    Consumer* owner = client ? consumers.find(*client) : nullptr;
    if (client && owner == nullptr && context.has_goroutines) owner = consumers.of_goroutine(*client, taken);
    for (Consumer& consumer : consumers.all) {
      const bool ends_its_turn =
          !consumer.roles().has_moving_tasks && consumer.polls_on(hook.tid) && (taken == nullptr || !client);
      if (&consumer == owner || ends_its_turn) consumer.on_hook(hook, &consumer == owner ? *client : ClientHandle{});
    }
  }

  [[nodiscard]] bool is_closed(ClientHandle client, const Event& at) const {
    const Consumers::Client* known = find_in(consumers.clients, client);
    return known != nullptr && known->closed_at && known->closed_at <= at.time;
  }
};

}  // namespace

void dispatch(std::span<const JournalEntry> entries, Interval period, const Ownership& ownership) {
  Consumers& consumers = ownership.consumers;
  for (auto& [handle, client] : consumers.clients) {
    for (const Tid thread : std::exchange(client.pollers, {})) {
      if (ownership.context.would_see_polls || client.is_hooked) client.consumer->expect_poller(thread);
    }
  }
  for (Consumer& consumer : consumers.all) consumer.begin_period(entries, period, ownership.roles_of(consumer));
  const Dispatcher dispatcher{ownership, ownership, period.end};
  for (const JournalEntry& entry : entries)
    std::visit([&](const auto& what) { dispatcher.on(std::max(entry.time, period.begin), what); }, entry.what);
  for (Consumer& consumer : consumers.all) consumer.pool_at(period.end);
}

}  // namespace whylag::analysis
