#include "analysis/tasks/workers.h"

namespace whylag::analysis {
namespace {

using Worker = Workers::Worker;

constexpr double kFewestToTell = 4;
constexpr int kFewestUnprompting = 2;
// Below this many calls a record, a handler passes some records over.
constexpr double kCallForEach = 0.95;

}  // namespace

void Workers::begin(OperationId id, Operation operation, std::uint64_t caller, bool may_hold_unseen,
                    std::uint32_t repeats) {
  auto worker = std::ranges::find_if(workers_, [&](const Worker& each) { return !each.open && each.caller == caller; });
  if (worker == workers_.end()) worker = std::ranges::find_if_not(workers_, &Worker::is_open);
  overlapping_.add(has_open_operation() ? 4 : 0, 1);
  if (worker == workers_.end()) {
    worker = workers_.insert(workers_.end(), start_worker(may_hold_unseen));
    worker->began = operation.time.begin;
  } else if (operation.kind == Operation::Kind::computing && worker->only_computes()) {
    go_on_to_new_record(*worker, operation.time.begin);
  }
  worker->moved_at = operation.time.begin;
  // Among several, nothing says which one has moved.
  if (workers_.size() == 1 && moves(operation) && !worker->done.empty() && moves(worker->done.back()) &&
      operation.time.begin - worker->done.back().time.end <= kBackToBack) {
    operation.time.begin = worker->done.back().time.begin;
    worker->done.pop_back();
  }
  worker->open = id;
  worker->operation = operation;
  worker->repeats = repeats;
  worker->progressed_at = operation.time.begin;
  worker->caller = caller;
  worker->is_finished = worker->was_saturated = false;
}

// Computing is known only once it has lasted. So that of a record which came as another was finished has the same
// worker, and no other is to take it.
void Workers::go_on_to_new_record(Worker& worker, Instant time) {
  books_.in_flight.visit(time - kBetweenThreads, [&](const TopicPartition& partition, const InFlight::Entry& entry) {
    if (entry.arrived > time + kBetweenThreads || is_held(entry.arrival) ||
        worker.later_records.size() >= kMostUncalled)
      return;
    worker.later_records.insert(entry.arrival);
    worker.partitions.insert(partition);
  });
}

bool Workers::is_held(Arrival record) const {
  return std::ranges::any_of(
      workers_, [&](const Worker& each) { return each.record == record || each.later_records.contains(record); });
}

// Goroutines that compute side by side change threads, and so may be taken for one another.
// A thread that comes free shows that no record was waiting, but a goroutine may only have moved.
void Workers::spend(Interval time) {
  if (std::ranges::count_if(workers_, &Worker::only_computes) < 2) return crowded_since_.reset();
  crowded_since_ =
      std::max(crowded_since_.value_or(time.begin), books_.context.has_goroutines ? Instant::min() : last_free_);
  const bool is_saturated = saturated_for(time.end).has_value();
  for (Worker& worker : workers_) {
    worker.was_saturated |= is_saturated;
    if (worker.only_computes() && moves(worker.operation)) worker.mistakable += time.length();
  }
}

// Threads that only compute go from one record to the next with no sign.
std::optional<Duration> Workers::saturated_for(Instant now) const {
  if (!crowded_since_ || now - *crowded_since_ <= kLongestBurst ||
      !std::ranges::all_of(workers_, &Worker::only_computes))
    return std::nullopt;
  const bool do_records_wait = books_.in_flight.unfinished() > workers_.size() || last_counted_ > *crowded_since_;
  return do_records_wait ? std::optional{now - *crowded_since_} : std::nullopt;
}

std::optional<Duration> Workers::lone_time_with_queue(Instant now) const {
  if (workers_.size() != 1 || calls_for_records()) return std::nullopt;
  const Worker& worker = workers_.front();
  const InFlight& in_flight = books_.in_flight;
  // A commit that passes nearly all that has come, in the middle of its work, did not wait for it.
  const bool is_passed_over =
      worker.progressed_at > worker.operation.time.begin &&
      (in_flight.empty() || in_flight.arrivals().begin > worker.progressed_at - kBetweenFetches);
  const Duration time = now - (is_passed_over ? worker.operation.time.begin : worker.progressed_at);
  if (time <= kLongestBurst || (!is_passed_over && in_flight.unfinished() <= 1)) return std::nullopt;
  const Tally causes = books_.time_of(kPool, {now - kLongestBurst, now});
  const bool computes = causes.total(Cause::cpu) + causes.total(Cause::cpu_wait) > causes.total() / 2;
  return computes ? std::optional{time} : std::nullopt;
}

bool Workers::moves(const Operation& operation) const {
  return books_.context.has_goroutines && operation.kind == Operation::Kind::computing;
}

Worker Workers::start_worker(bool may_hold_unseen) {
  const InFlight& in_flight = books_.in_flight;
  Worker worker{.records_from = news_from_, .may_hold_unseen = may_hold_unseen, .is_untraceable = is_untraceable_};
  const bool is_prompted = has_news();
  // A worker that was free had nothing waiting for it. With no other at work, what waits is the client's to hand over.
  if (workers_.empty()) worker.records_from = std::min(news_from_, in_flight.arrivals().begin);
  in_flight.visit(worker.records_from, [&](const TopicPartition& partition, const InFlight::Entry& entry) {
    const auto is_queued_behind = [&](const Worker& other) {
      return other.is_placed_by_queue && other.partitions.contains(partition);
    };
    if (entry.arrival + 1 < in_flight.next_arrival() && std::ranges::any_of(workers_, is_queued_behind)) return;
    worker.partitions.insert(partition);
    if (!worker.record && !is_held(entry.arrival)) worker.record = entry.arrival;
  });
  // With no new record to set it off, it follows a wait that the kernel did not see.
  if (!is_prompted && (fetches_ahead_ || in_flight.empty()))
    worker.records_from = std::min(worker.records_from, last_finished_from_);
  worker.claims_uncalled = !is_prompted;
  worker.records_from = std::min(worker.records_from, unsettled_.earliest_uncalled(!is_prompted));
  return worker;
}

void Workers::place(Worker& worker, const std::set<TopicPartition>& partitions) {
  if (!partitions.empty()) worker.partitions = partitions;
  const Instant earliest = worker.operation.time.begin - kAnswerGrace;
  std::ranges::move(unsettled_.take_uncalled_since(earliest, partitions), std::back_inserter(worker.claimed));
  if (worker.claimed.empty()) {
    worker.claimed = unsettled_.take_last_finished_since(earliest, partitions);
    if (!worker.claimed.empty()) worker.record.reset();
    if (!worker.claimed.empty() && partitions.empty()) worker.partitions = {worker.claimed.front().partition};
  }
  worker.records_from = std::min(worker.records_from, earliest);
  worker.is_placed = !partitions.empty();
}

Worker* Workers::find(OperationId id) {
  const auto worker = std::ranges::find(workers_, id, &Worker::open);
  return worker == workers_.end() ? nullptr : &*worker;
}

void Workers::end(Worker& worker, Instant time) {
  if (worker.done.size() >= kMostSingleRecords)
    worker.done.erase(worker.done.begin(), worker.done.begin() + kMostSingleRecords / 2);
  const auto end_of = [&](std::uint32_t part) {
    return worker.progressed_at + (time - worker.progressed_at) * part / worker.repeats;
  };
  for (std::uint32_t part = 0; part < worker.repeats; ++part)
    worker.done.push_back({worker.operation.kind, {end_of(part), end_of(part + 1)}});
  worker.has_only_computed = worker.only_computes();
  worker.open.reset();
  books_.note_progress(kPool, time);
}

void Workers::dismiss(Worker& worker) {
  worker.open.reset();
  if (worker.done.empty()) workers_.remove_if([&](const Worker& each) { return &each == &worker; });
}

void Workers::on_quiescence(Instant since, const std::function<bool(const TopicPartition&)>& is_ready) {
  note_which_prompted();
  news_from_ = since + Duration{1};
  for (auto next = workers_.begin(); next != workers_.end();) {
    const auto worker = next++;
    if (!worker->open && std::ranges::all_of(worker->partitions, is_ready)) retire(worker, since);
  }
  if (!workers_.empty()) return;
  const auto is_done = [&](const auto& key, const auto& entry) { return is_ready(key) && is_released_(key, entry); };
  finish(books_.in_flight.take_while(is_done), {}, since);
  is_untraceable_ &= !books_.in_flight.empty();
}

void Workers::note_which_prompted() {
  if (!has_news() || books_.in_flight.unfinished() > kMostUncalled) return;
  std::vector<std::pair<TopicPartition, bool>> news;
  books_.in_flight.visit(news_from_, [&](const TopicPartition& partition, const InFlight::Entry& entry) {
    news.emplace_back(partition, is_held(entry.arrival));
  });
  if (news.size() != 1) return;
  int& in_a_row = open_bounded(unprompting_records_, news.front().first, kMostPartitions);
  in_a_row = news.front().second ? std::clamp(in_a_row - 1, -kFewestUnprompting, -1)
                                 : std::clamp(in_a_row + 1, 1, kFewestUnprompting);
}

// Records that set no worker off, while those of their topic's other partitions do, are queued behind the workers that
// have long been at work.
void Workers::place_those_that_go_on(Instant now) {
  std::set<TopicPartition> queued;
  for (const auto& [partition, in_a_row] : unprompting_records_) {
    const auto is_served = [&, &topic = partition.topic](const auto& each) {
      return each.first.topic == topic && each.second == -kFewestUnprompting;
    };
    if (in_a_row >= kFewestUnprompting && std::ranges::any_of(unprompting_records_, is_served))
      queued.insert(partition);
  }
  for (Worker& worker : workers_) {
    const Instant began = worker.done.empty() ? worker.operation.time.begin : worker.done.front().time.begin;
    if (queued.empty() || !books_.is_slow({began, now}) || (worker.is_placed && !worker.is_placed_by_queue)) continue;
    worker.partitions = queued;
    worker.is_placed = worker.is_placed_by_queue = true;
  }
}

bool Workers::has_calls_left() const {
  if (workers_.size() != 1 || workers_.front().open || books_.stints.awaits_records()) return false;
  return workers_.front().may_hold_unseen || books_.in_flight.unfinished() > workers_.front().done.size() + 1;
}

// Beside a worker that goes on, it may have served only its own partitions.
void Workers::retire(std::list<Worker>::iterator worker, Instant time) {
  Worker ended = std::move(*worker);
  workers_.erase(worker);
  place_those_that_go_on(time);
  std::set<TopicPartition> of_others;
  for (const Worker& other : workers_) std::ranges::copy(other.partitions, std::inserter(of_others, of_others.end()));
  const auto calls = std::ranges::count(ended.done, Operation::Kind::call, &Operation::kind);
  // Where each record takes a call, those that it had none for are queued behind a worker that goes on.
  const bool is_counted = !workers_.empty() && calls > 0 && calls_per_record_.value() >= kCallForEach &&
                          calls_per_record_.weight() >= kFewestToTell;
  spare_calls_ = is_counted ? spare_calls_ + static_cast<double>(calls) : 0;
  const auto take_from = [&](Instant earliest) {
    return books_.in_flight.take([&](const TopicPartition& partition, const InFlight::Entry& entry) {
      const auto holds_it = [&](const Worker& other) {
        return other.is_placed && other.partitions.contains(partition);
      };
      const bool is_served =
          (ended.partitions.contains(partition) || !of_others.contains(partition)) &&
          std::ranges::none_of(workers_, holds_it) && !is_held(entry.arrival) &&
          (!is_counted || (entry.arrived >= earliest && spare_calls_ > calls_per_record_.value() / 2));
      if ((entry.arrival != ended.record && !is_served) || !is_released_(partition, entry)) return false;
      spare_calls_ -= calls_per_record_.value() * entry.record.count;
      return true;
    });
  };
  std::vector<Record> records = take_from(ended.records_from);
  if (is_counted) std::ranges::move(take_from(Instant::min()), std::inserter(records, records.begin()));
  spare_calls_ = std::clamp(spare_calls_, 0.0, kFewestToTell);
  std::vector<Record> claimed = std::move(ended.claimed);
  while (ended.claims_uncalled && has_uncalled() && std::ssize(claimed) + std::ssize(records) < calls)
    claimed.push_back(unsettled_.take_oldest_uncalled());
  unsettled_.overtake(records);
  records.insert(records.begin(), claimed.begin(), claimed.end());
  const auto count = static_cast<double>(count_of(records));
  if (!ended.may_hold_unseen && !ended.is_untraceable && count > 0) {
    calls_per_record_.add(static_cast<double>(calls), count);
    operations_per_record_.add(static_cast<double>(ended.done.size()), count);
  }
  finish(std::move(records), std::move(ended.done), time, 2 * ended.mistakable);
  last_free_ = time;
}

void Workers::finish(std::vector<Record> records, std::vector<Operation> operations, Instant by, Duration blur) {
  if (workers_.empty() && books_.in_flight.empty()) last_free_ = by;
  if (records.empty()) return;
  last_counted_ = by;
  last_finished_from_ = records.front().arrived_by(by);
  const auto mean = std::chrono::round<Duration>(seconds_per_record_.value() * 1s);
  const auto usual = seconds_per_record_.weight() >= kFewestToTell ? std::optional{mean} : std::nullopt;
  const auto count = static_cast<double>(count_of(records));
  const bool has_call = std::ranges::count(operations, Operation::Kind::call, &Operation::kind) > 0;
  if (!has_call && !books_.is_slow({last_finished_from_, by}))
    seconds_per_record_.add(to_seconds(by - last_finished_from_), count);

  const bool may_wait_unseen =
      operations.empty() && !books_.gathering.is_established() &&
      unsettled_.uncalled() + records.size() <= kMostUncalled &&
      (calls_per_record_.weight() + static_cast<double>(unsettled_.uncalled()) < kFewestToTell ||
       calls_per_record_.value() >= kCallForEach);
  if (operations.empty() && !may_wait_unseen) {
    calls_per_record_.add(0, count);
    operations_per_record_.add(0, count);
    unsettled_.settle_uncalled();
  }
  for (Work& work : estimate_finish_times(std::move(records), operations, by, usual)) {
    if (blur > kReactionTime) {
      work.end = std::max(work.end - blur, *work.earliest_end);
      work.start = std::min(work.start, work.end);
      work.may_be_unfinished = true;
    }
    if (may_wait_unseen) work.start = work.records.front().arrived_by(work.start);
    may_wait_unseen ? unsettled_.add_uncalled(std::move(work)) : unsettled_.add_finished(std::move(work));
  }
  unsettled_.settle_finished(books_.context.has_light_tasks ? by - 2 * kAnswerGrace : Instant::max());
  Instant needed_from = std::min(last_finished_from_, has_uncalled() ? unsettled_.earliest_uncalled(true) : by);
  if (unsettled_.has_finished()) needed_from = std::min(needed_from, by - 2 * kAnswerGrace);
  for (const Worker& worker : workers_) needed_from = std::min(needed_from, worker.records_from);
  books_.in_flight.forget_before(std::max(needed_from, Instant{}) - kAnswerGrace);
}

bool Workers::release(const Record& record) {
  const auto is_it = [&](const Record& each) {
    return each.offset == record.offset && books_.context.topics.named(each.partition) == record.partition;
  };
  std::size_t found =
      books_.in_flight
          .take([&](const TopicPartition& partition, const InFlight::Entry& entry) {
            return entry.record.offset == record.offset && entry.record.count == 1 && partition == record.partition;
          })
          .size();
  found += unsettled_.take(is_it).size();
  for (Worker& worker : workers_) {
    found += std::erase_if(worker.claimed, is_it);
    worker.is_finished |= worker.is_placed && worker.partitions.contains(record.partition);
  }
  return found > 0;
}

std::vector<Record> Workers::release_below(const TopicPartition& partition, Offset end) {
  const auto is_below = [&](const Record& each) {
    return each.offset < end && books_.context.topics.named(each.partition) == partition;
  };
  std::vector<Record> records = unsettled_.take(is_below);
  for (Worker& worker : workers_) {
    std::ranges::copy_if(worker.claimed, std::back_inserter(records), is_below);
    std::erase_if(worker.claimed, is_below);
  }
  std::ranges::move(books_.in_flight.take_below({{partition, end}}), std::back_inserter(records));
  return records;
}

void Workers::finish_all(Instant time) {
  on_quiescence(time, [](const TopicPartition&) { return true; });
  unsettled_.settle_finished();
  unsettled_.settle_uncalled();
}

std::vector<Operation> Workers::take_operations() {
  std::vector<Operation> all;
  for (Worker& worker : workers_) std::ranges::copy(std::exchange(worker.done, {}), std::back_inserter(all));
  std::ranges::stable_sort(all, {}, [](const Operation& each) { return each.time.end; });
  return all;
}

void Workers::finish_below(const std::map<TopicPartition, Offset>& limits, Instant time, bool are_paced) {
  unsettled_.settle_committed(limits);
  if (!books_.is_slow({std::max(last_free_, std::min(books_.in_flight.arrivals().begin, time)), time})) return;
  std::vector<Record> records = books_.in_flight.take_below(limits);
  if (records.empty()) return;
  std::vector<Operation> operations = take_operations();
  for (Worker& worker : workers_) {
    if (!worker.open || worker.operation.kind == Operation::Kind::call) continue;
    if (are_paced && operations.empty())
      operations.push_back({Operation::Kind::computing, {std::max(worker.progressed_at, last_counted_), time}});
    worker.progressed_at = time;
  }
  last_counted_ = time;
  for (Work& work : estimate_finish_times(std::move(records), operations, time, std::nullopt)) {
    if (operations.empty()) work.earliest_end = work.start = work.end = work.records.front().arrived_by(work.end);
    books_.finish_estimated(work);
  }
}

void Workers::forget_operations() {
  for (Worker& worker : workers_) worker.done.clear();
  last_counted_ = last_free_ = std::max(last_free_, books_.progress(kPool).progressed_at);
}

void Workers::lose_track(Instant time) {
  workers_.clear();
  books_.stints.lose_track();
  is_untraceable_ = true;
  last_free_ = time;
  unsettled_.settle_uncalled();
  count_as_they_arrived(time);
}

// In doubt a record is taken to finish as it arrives, so that lateness is never invented.
void Workers::count_as_they_arrived(Instant time) {
  last_counted_ = time;
  for (Record& record : books_.in_flight.take_while([](const auto&, const auto&) { return true; })) {
    const Instant arrived = record.arrived_by(time);
    books_.finish_estimated({.handler = kPool,
                             .start = arrived,
                             .end = arrived,
                             .records = {std::move(record)},
                             .earliest_end = arrived,
                             .may_be_unfinished = true});
  }
}

// Until it has been seen to do otherwise, a lone worker may deal with all that it holds in one call. A pool takes one
// for each record.
std::optional<double> Workers::records_per_operation() const {
  const RecentShare& learnt = operations_per_record_;
  if (learnt.weight() >= 2 * kFewestToTell && learnt.value() > 0) return std::max(1.0, 1 / learnt.value());
  return is_serial() ? std::nullopt : std::optional{1.0};
}

bool Workers::can_have_finished(std::uint64_t records) const {
  std::size_t operations = workers_.size() + 1;
  for (const Worker& worker : workers_) operations += worker.done.size();
  const auto each = records_per_operation();
  return !each || !has_open_call() || static_cast<double>(records) <= 1.5 * *each * static_cast<double>(operations);
}

// The most that can have been done, so that lateness is never invented.
Arrival Workers::first_surely_unfinished() const {
  double operations = 0;
  double slow_operations = 0;
  Instant last_begun = Instant::min();
  for (const Worker& worker : workers_) {
    operations += static_cast<double>(worker.done.size());
    for (const Operation& each : worker.done) slow_operations += books_.is_slow(each.time) ? 1 : 0;
    if (!worker.done.empty()) last_begun = std::max(last_begun, worker.done.back().time.begin);
  }
  // Had that been all, they would have stopped. So these records take more, and only their slow calls count.
  double held = 0;
  books_.in_flight.visit(Instant::min(),
                         [&](const auto&, const InFlight::Entry& entry) { held += entry.record.count; });
  if (const auto each = records_per_operation();
      each && slow_operations > 0 &&
      (operations * *each > held + kFewestToTell || slow_operations * kFewestToTell >= operations))
    operations = slow_operations;
  double left =
      operations > 0 ? operations * records_per_operation().value_or(std::numeric_limits<double>::infinity()) : 0;
  Arrival first = books_.in_flight.next_arrival();
  books_.in_flight.visit(Instant::min(), [&](const TopicPartition& partition, const InFlight::Entry& entry) {
    if (left <= 0 || entry.arrived > last_begun || !is_released_(partition, entry))
      first = std::min(first, entry.arrival);
    left -= entry.record.count;
  });
  return first;
}

void Workers::end_period(Instant now, bool is_last, Holding& holding) {
  unsettled_.settle_uncalled(is_last ? Instant::max() : now - kBetweenCommits);
  unsettled_.settle_finished(is_last ? Instant::max() : now - kAnswerGrace);
  for (const Worker& worker : workers_) {
    for (const Record& record : worker.claimed) {
      if (worker.done.empty()) holding.add(record, kPool, worker.operation.time.begin);
    }
  }
  if (std::ranges::any_of(workers_, [now](const Worker& each) { return each.is_blurred(now); })) {
    holding.unfinished_from = books_.in_flight.next_arrival();
    if (is_last || now - last_counted_ > kRecentPast) count_as_they_arrived(now);
    return;
  }
  holding.unfinished_from = first_surely_unfinished();
  // A lone worker's next pause or commit will tell better.
  const bool is_overdue = now - last_counted_ > kRecentPast || (!is_serial() && now - last_free_ > kShortestLongPoll);
  if (!is_last && !is_overdue) return;
  // A worker that is still in its first operation holds the record that set it off.
  std::set<Arrival> in_hand;
  for (const Worker& worker : workers_) {
    if (worker.record && worker.done.empty() && worker.open) in_hand.insert(*worker.record);
  }
  auto records = books_.in_flight.take([&, end = std::exchange(holding.unfinished_from, 0)](const auto&, auto& entry) {
    return entry.arrival < end && !in_hand.contains(entry.arrival);
  });
  if (records.empty()) return;
  const auto operations = take_operations();
  last_counted_ = operations.back().time.end;
  for (Work& work : estimate_finish_times(std::move(records), operations, last_counted_, std::nullopt)) {
    work.may_be_unfinished = true;
    books_.finish_estimated(work);
  }
}

void Workers::report_lowest_in_hand(Holding& holding) const {
  for (const Worker& worker : workers_) {
    holding.may_hold_unseen |= worker.may_hold_unseen;
    for (const OffsetRange& range : ranges_of(worker, {})) {
      const Account* account = books_.accounts.find(range.partition);
      if (worker.may_hold_unseen && (account == nullptr || !account->lowest_in_hand)) continue;
      auto& lowest = holding.partitions[range.partition].lowest_in_hand;
      lowest = std::min(lowest.value_or(range.first), range.first);
    }
  }
}

std::vector<OffsetRange> Workers::ranges_of(const Worker& worker, Duration blur) const {
  if (worker.is_untraceable) return {};
  const Instant from = worker.may_hold_unseen ? Instant::min() : worker.records_from;
  const bool is_call = worker.operation.kind == Operation::Kind::call;
  // A thread that is woken for a record is runnable a moment before the record is read.
  const Instant until = is_call || worker.is_placed ? worker.operation.time.begin : Instant::max();
  std::vector<OffsetRange> ranges = books_.in_flight.ranges(
      {std::max(from, Instant::min() + blur) - blur, std::min(until, Instant::max() - blur) + blur});
  for (const auto& [key, account] : books_.accounts.all()) {
    auto range = std::ranges::find(ranges, key, &OffsetRange::partition);
    if (range == ranges.end() && worker.may_hold_unseen && account.fetches.first_offset)
      range = ranges.insert(range, {key, 0, *account.fetches.first_offset - 1});
    if (range != ranges.end())
      range->first = std::max(worker.may_hold_unseen ? 0 : range->first, account.lowest_in_hand.value_or(0));
  }
  std::erase_if(ranges, [&](const OffsetRange& range) {
    return range.last < range.first || (worker.is_placed && !worker.partitions.contains(range.partition));
  });
  return ranges;
}

bool Workers::has_news() const { return !books_.in_flight.empty() && books_.in_flight.arrivals().end >= news_from_; }

std::optional<Instant> Workers::uncalled_since() const {
  return calls_per_record_.value() < kCallForEach ? std::nullopt : unsettled_.uncalled_since();
}

}  // namespace whylag::analysis
