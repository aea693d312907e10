#include "analysis/tasks/queue_follower.h"

#include <numeric>

namespace whylag::analysis {
namespace {

bool has_open_range(const SlowWork& work) { return std::ranges::count(work.ranges, kOpenEnd, &OffsetRange::last) > 0; }

}  // namespace

QueueFollower::QueueFollower(Accountant& books, Tid handler, Instant start, std::uint64_t most_in_hand)
    : books_(books), handler_(handler), most_in_hand_(most_in_hand), moving_since_(start) {
  for (const auto& [key, account] : books.accounts.all()) {
    if (account.finished_to && is_own(key)) floors_[key] = *account.finished_to - 1;
  }
}

void QueueFollower::on_sample(Instant time, Instant unmoved_until, std::optional<Record> head) {
  end_stall(unmoved_until);
  const bool has_moved = head_ && (!head || head->partition != head_->partition || head->offset != head_->offset);
  if (has_moved) {
    open_bounded(floors_, head_->partition, kMostPartitions) = head_->offset;
    // Brokers' threads may put their answers in the queue in another order than they read them.
    if (const auto* taken = books_.in_flight.find(head_->partition, head_->offset))
      books_.in_flight.forget_before(in_hand_arrived_after_ = taken->arrived - kAnswerGrace);
  }
  head_ = std::move(head);
  still_since_ = time;
  if (!head_) return;
  idle_since_.reset();
  pass_to(time, *head_);
}

void QueueFollower::on_idle(Interval idle) {
  end_stall(idle.begin);
  const auto is_done = [&](const auto& key, const auto& entry) { return entry.arrived <= idle.begin && is_own(key); };
  finish(books_.in_flight.take_while(is_done), idle.begin);
  head_.reset();
  moving_since_ = idle.end;
  if (idle.length() < kReactionTime) return;
  books_.in_flight.forget_before(in_hand_arrived_after_ = std::max(in_hand_arrived_after_, idle.end - kAnswerGrace));
  pass_last_unseen(idle.begin);
}

void QueueFollower::on_idle_with_hooks(Interval idle) {
  if (is_overtaken_ || idle.length() < kReactionTime) return;
  head_.reset();
  pass_last_unseen(idle.begin);
}

void QueueFollower::on_taken(Instant time, const Record& record) {
  is_overtaken_ = true;
  pass_to(time, record);
}

// With no fetch to go by, and no later record to be sampled, the client's position says how many there were.
void QueueFollower::pass_last_unseen(Instant idle) {
  const Instant time = *(idle_since_ = idle_since_.value_or(idle));
  for (const auto& [key, last] : last_samples_) {
    const Account* account = books_.accounts.find(key);
    if (account == nullptr || account->fetches.first_offset || !account->finished_to) continue;
    const Offset position = account->in_client.position.value_or(0);
    if (account->in_client.read_at > time) end_ranges_before(key, position);
    const Offset count = position - *account->finished_to;
    if (count > 0 && count <= std::numeric_limits<std::uint32_t>::max())
      books_.finish_estimated(
          {handler_,
           std::min(last.time, time),
           time,
           {{key, *account->finished_to, last.timestamp, static_cast<std::uint32_t>(count), true}}});
  }
}

void QueueFollower::end_ranges_before(const TopicPartition& partition, Offset offset) {
  for (SlowWork& stall : stalls_) {
    for (OffsetRange& range : stall.ranges) {
      if (range.partition == partition && range.last >= offset && range.first <= offset) range.last = offset - 1;
    }
  }
}

void QueueFollower::pass_to(Instant time, const Record& record) {
  InFlight& in_flight = books_.in_flight;
  end_ranges_before(record.partition, record.offset);
  // After a seek or a rebalance the offsets begin elsewhere.
  if (const Offset* floor = find_in(floors_, record.partition); floor != nullptr && record.offset < *floor)
    floors_.erase(record.partition);
  pass_unseen(time, record);
  const InFlight::Entry* entry = in_flight.find(record.partition, record.offset);
  if (entry == nullptr) return;
  const Arrival head = entry->arrival;
  auto taken = in_flight.take_while([&](const auto& key, auto& each) { return each.arrival < head && is_own(key); });
  std::ranges::move(in_flight.take_below({{record.partition, record.offset}}), std::back_inserter(taken));
  finish(std::move(taken), time);
}

// With no fetch to go by, each record is taken to have waited as long as the nearer of the two that were sampled.
void QueueFollower::pass_unseen(Instant time, const Record& head) {
  Account* account = books_.accounts.open(head.partition, time);
  if (account == nullptr) return;
  const LastSample now{head.timestamp, time};
  const LastSample last = std::exchange(last_samples_.try_emplace(head.partition, now).first->second, now);
  const Offset end = std::min(head.offset, account->fetches.first_offset.value_or(kOpenEnd));
  const bool is_same_run = account->finished_to && (account->fetches.request || account->finished_to <= head.offset);
  if (!is_same_run) {
    account->finished_to = end;
    account->handler = handler_;
    return;
  }
  const Offset middle = std::midpoint(*account->finished_to, end);
  for (const auto& [first, next, sample] : {std::tuple{*account->finished_to, middle, last}, {middle, end, now}}) {
    if (next <= first || next - first > std::numeric_limits<std::uint32_t>::max()) continue;
    const Record record{head.partition, first, sample.timestamp, static_cast<std::uint32_t>(next - first), true};
    books_.finish_estimated({handler_, sample.time, sample.time, {record}});
  }
}

// In the order of their arrival, each with its share of the time.
void QueueFollower::finish(std::vector<Record> records, Instant by) {
  const Interval time{std::min(std::exchange(moving_since_, by), by), by};
  const auto all = static_cast<double>(count_of(records));
  double done = 0;
  for (Record& record : records) {
    const double middle = std::exchange(done, done + record.count) + (record.count - 1) / 2.0;
    const auto at = [&](double count) {
      return std::max(time.part_way(count / all), record.delivery ? record.arrived_by(by) : time.begin);
    };
    record.is_estimated = true;
    books_.finish_estimated({handler_, at(middle), at(middle + 1), {std::move(record)}});
  }
}

std::vector<OffsetRange> QueueFollower::ranges_in_hand() const {
  const InFlight& in_flight = books_.in_flight;
  const InFlight::Entry* head = head_ ? in_flight.find(head_->partition, head_->offset) : nullptr;
  // A partition's records from one answer lie together in the queue.
  if (head != nullptr && most_in_hand_ == 1) {
    const InFlight::Entry* before = in_flight.find(head_->partition, head_->offset - 1);
    if (before != nullptr && before->arrived == head->arrived && head->arrival - before->arrival <= 1)
      return {{head_->partition, head_->offset - 1, head_->offset - 1}};
  }
  const auto seen =
      in_flight.ranges({in_hand_arrived_after_, head != nullptr ? head->arrived + kAnswerGrace : Instant::max()});
  std::vector<OffsetRange> ranges;
  for (const auto& [key, account] : books_.accounts.all()) {
    const auto& first_fetched = account.fetches.first_offset;
    const Offset floor = floors_.contains(key) ? floors_.at(key) : 0;
    const auto fetched = std::ranges::find(seen, key, &OffsetRange::partition);
    const bool may_be_unseen = !first_fetched || in_hand_arrived_after_ == Instant::min() ||
                               (floor < *first_fetched && in_hand_arrived_after_ < account.fetches.first_seen);
    if (!is_own(key) || (fetched == seen.end() && !may_be_unseen)) continue;
    OffsetRange range{key, may_be_unseen ? floor : std::max(floor, fetched->first), kOpenEnd};
    range.first = std::max<Offset>(range.first - static_cast<Offset>(most_in_hand_ - 1), 0);
    if (first_fetched)
      range.last = fetched != seen.end() ? fetched->last : account.finished_to.value_or(*first_fetched) - 1;
    if (first_fetched && fetched == seen.end()) range.last = std::max(range.last, *first_fetched - 1);
    if (head_ && head_->partition == key) range.last = std::min(range.last, head_->offset - 1);
    ranges.push_back(std::move(range));
  }
  return ranges;
}

// Some of the ranges might miss the record, so it is all of them or none.
SlowWork QueueFollower::closed(SlowWork stall) const {
  if (has_open_range(stall)) stall.ranges.clear();
  std::erase_if(stall.ranges, [](const OffsetRange& range) { return range.last < range.first; });
  return books_.in_flight.describe(std::move(stall));
}

void QueueFollower::end_stall(Instant time) {
  const auto since = std::exchange(still_since_, std::nullopt);
  if (!since || time <= *since) return;
  moving_since_ = time;
  if (!books_.is_slow({*since, time})) return;
  stalls_.emplace_back(books_.describe({handler_, *since, time})).ranges = ranges_in_hand();
  // A record that wakes an idle handler may be taken before any sample. It is no younger than the work on it.
  if (std::exchange(idle_since_, std::nullopt)) {
    for (auto& [key, last] : last_samples_) last = {books_.context.settings.start.to_wall(*since), *since};
  }
  list_stalls(time, stalls_.size() > kMostSlowWorks);
}

void QueueFollower::list_stalls(Instant now, bool is_last) {
  std::erase_if(stalls_, [&](const SlowWork& stall) {
    if (has_open_range(stall) && !is_last && now - stall.start - stall.time < kBetweenCommits) return false;
    books_.period.slow_works.add(closed(stall));
    return true;
  });
}

std::optional<SlowWork> QueueFollower::stall_in_progress(Instant now) const {
  if (!still_since_ || !books_.is_slow({*still_since_, now})) return std::nullopt;
  SlowWork stall = books_.describe({handler_, *still_since_, now});
  stall.ranges = ranges_in_hand();
  return closed(std::move(stall));
}

}  // namespace whylag::analysis
