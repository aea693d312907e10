// A thread's polls and work. thread_waits.cpp explains its waits.
#include "ledger/thread.h"

#include <algorithm>

#include "ledger/consumer.h"
#include "ledger/wait_rules.h"

namespace whylag::ledger {
namespace {

constexpr std::size_t kRecentSlices = 128;
constexpr std::size_t kMostLateRecords = 100'000;

}  // namespace

Thread::Thread(Tid tid, Instant first_seen, Reasons& reasons, const Pauses& pauses)
    : reasons_(reasons),
      pauses_(pauses),
      clock_(first_seen, [this](const Segment& segment) { account(segment); }),
      recent_(kRecentSlices),
      free_at_(first_seen) {
  work_.handler = tid;
  work_.start = first_seen;
  work_.began_before_window = true;
}

// Whatever else it waits for, a thread cannot go on while its runtime has stopped the application.
void Thread::account(const Segment& segment) {
  if (pauses_.is_empty() || segment.reason == Reason::cpu || segment.reason == Reason::lost_events)
    return book(segment);
  Segment rest = segment;
  for (const Interval pause : pauses_.within({segment.begin, segment.end})) {
    book({rest.begin, pause.begin, rest.reason});
    book({pause.begin, pause.end, Reason::gc});
    rest.begin = pause.end;
  }
  book(rest);
}

void Thread::book(const Segment& segment) {
  recent_.append(segment);
  work_.causes.add(segment.reason, segment.end - segment.begin, segment.count);
  for (Consumer* consumer : served_) consumer->account(work_.handler, segment);
}

void Thread::serve(Consumer& consumer) {
  if (std::ranges::find(served_, &consumer) != served_.end()) return;
  consumer.add_handler(work_.handler, recent_);
  served_.push_back(&consumer);
  is_handler_ = true;
}

void Thread::transfer(Instant time, const Transfer& transfer) {
  // Event loops wake themselves through unnamed socket pairs, and what a server sends is a reply.
  if (transfer.peer.name.empty() || transfer.peer.accepted) return;
  clock_.run(time);
  clock_.stop_parsing();
  const Reason call = reason_of_call(transfer.peer, transfer.api_key, reasons_);
  if (transfer.is_send) {
    clock_.settle();
    if (calls_.send(time, transfer.peer, call)) clock_.count(call);
  } else {
    if (const auto asked = calls_.unanswered(transfer.peer.inode)) {
      time_call(call, (last_wake_.begin > asked->sent ? last_wake_.begin : time) - asked->sent);
    }
    const auto reply = calls_.receive(time, transfer.peer, call);
    clock_.settle(deferred_.futex == 0 ? reply : std::nullopt);
  }
}

// A call that was waited for and then given up has taken its time too.
void Thread::close_socket(Instant time, std::uint64_t inode) {
  const auto asked = calls_.unanswered(inode);
  if (asked && last_wake_.begin > asked->sent) time_call(asked->reason, time - asked->sent);
  calls_.close(inode);
}

void Thread::time_call(Reason call, Duration time) {
  if (work_owner_ != nullptr && phase_ != Phase::polling) work_owner_->add_call(call, time);
}

void Thread::read_file(Instant time, const FileRead& read) {
  clock_.run(time);
  clock_.settle();
  clock_.read_file(reasons_.find(Cause::parse, read.path), read.bytes);
}

void Thread::add_sample(Instant time, const Stack& stack) {
  clock_.run_to_sample(time);
  is_idle_ = false;
  for (Consumer* consumer : served_) consumer->add_sample(clock_.cause_of_running(), stack);
}

// Python frees the message before poll() returns, so only the next poll marks a record's end.
void Thread::enter_poll(Instant time, Consumer& consumer) {
  serve(consumer);
  if (work_owner_ == nullptr) work_owner_ = &consumer;
  end_work(time);
  begin_work(&consumer);
  phase_ = Phase::polling;
}

void Thread::return_from_poll(Instant time, Consumer& consumer) {
  enter_poll(time, consumer);
  phase_ = Phase::returned;
}

void Thread::take(Instant time, Consumer& consumer, Record record) {
  if (phase_ != Phase::returned || work_owner_ != &consumer) return_from_poll(time, consumer);
  clock_.run(time);
  consumer.on_marked(work_.handler, record, {std::min(moved_since_, time), time});
  moved_since_ = time;
  work_.records.push_back(std::move(record));
}

void Thread::take_late(Record record) {
  if (phase_ == Phase::unmarked && work_.records.size() < kMostLateRecords) work_.records.push_back(std::move(record));
}

void Thread::stop_serving(Instant time, Consumer& consumer) {
  if (work_owner_ == &consumer) {
    end_work(time);
    begin_work(nullptr);
    phase_ = Phase::returned;
  }
  std::erase(served_, &consumer);
}

void Thread::hand_over(Consumer& consumer) {
  if (work_owner_ == &consumer) {
    leave_loop();
    consumer.advance(work_);
    begin_work(nullptr);
  }
  std::erase(served_, &consumer);
}

// The work's end may be among what was lost, so its length is not known.
void Thread::lose_events(Instant until) {
  clock_.settle();
  clock_.stop_parsing();
  clock_.spend(until, Reason::lost_events);
  if (phase_ == Phase::glimpsed) return begin_work(work_owner_);
  leave_loop();
  if (work_owner_ != nullptr) work_owner_->advance(work_);
  begin_work(nullptr);
  work_.began_before_window = true;
  phase_ = Phase::unmarked;
}

void Thread::exit(Instant time) {
  end_work(time);
  begin_work(nullptr);
}

void Thread::begin_work(Consumer* consumer) {
  calls_.end_work();
  work_.start = work_.end = clock_.now();
  work_.began_before_window = false;
  work_.records.clear();
  work_.looped_over.reset();
  work_.is_unmarked = phase_ == Phase::glimpsed;
  work_.causes.clear();
  work_owner_ = consumer;
}

void Thread::bring_work_up_to(Instant time) {
  clock_.run(time);
  clock_.settle();
  clock_.stop_parsing();
  work_.end = clock_.now();
}

void Thread::end_work(Instant time) {
  if (phase_ == Phase::glimpsed) {
    if (work_owner_ != nullptr && !is_idle_) end_stretch();
    held_records_until_ = time;
    phase_ = Phase::polling;
  }
  bring_work_up_to(time);
  leave_loop();
  if ((work_.records.empty() && !work_.looped_over) || work_owner_ == nullptr) return;
  held_records_until_ = work_.end;
  work_owner_->finish(work_);
}

const Work* Thread::work_for(const Consumer& consumer) const {
  return work_owner_ == &consumer && (!work_.records.empty() || (phase_ == Phase::glimpsed && !is_idle_)) ? &work_
                                                                                                          : nullptr;
}

std::optional<Instant> Thread::callback_start() const {
  return phase_ == Phase::polling ? std::optional{std::max(work_.start, woke_in_poll_)} : std::nullopt;
}

}  // namespace whylag::ledger
