// When the records of a consumer with no hooks are taken to be finished.
#include <algorithm>

#include "ledger/range_handler.h"

namespace whylag::ledger {
namespace {

constexpr std::size_t kMostUnfinished = 200'000;
constexpr std::size_t kFewestToTell = 4;

bool any_record(const Holdings::Held& /*held*/) { return true; }

}  // namespace

void RangeHandler::on(const RecordsArrived& arrived) {
  holdings_.on_arrival(now_, arrived);
  // A client may hand records over before it has read all of the answer.
  if (is_exact())
    holdings_.take(now_,
                   [&](const Holdings::Held& held) { return held.record.arrived == now_ && is_marked_done(held); });
  consumer_.progress().adopt(surroundings_.logs.named(arrived.partition));
  still_since_.reset();
  if (holdings_.unfinished().size() <= kMostUnfinished) return;
  const std::uint64_t kept_from = holdings_.arrivals() - kMostUnfinished / 2;
  finish(holdings_.take(now_, [&](const Holdings::Held& held) { return held.number < kept_from; }), {}, now_);
}

RangeHandler::Chain& RangeHandler::chain_for(std::uint64_t caller) {
  auto ended =
      std::ranges::find_if(chains_, [&](const Chain& chain) { return !chain.open_call && chain.caller == caller; });
  if (ended == chains_.end())
    ended = std::ranges::find_if(chains_, [](const Chain& chain) { return !chain.open_call; });
  if (ended != chains_.end()) return *ended;

  Chain chain;
  const auto& held = holdings_.unfinished();
  const auto news = std::ranges::lower_bound(held, arrivals_when_last_still_, {}, &Holdings::Held::number);
  for (auto each = news; each != held.end(); ++each) {
    chain.partitions.insert(each->record.partition);
    if (!chain.record && std::ranges::count(chains_, each->number, &Chain::record) == 0) chain.record = each->number;
  }
  // With no new record to set it off, it follows a wait that the kernel did not see, which may have seemed a rest.
  chain.floors = holdings_.floors(news == held.end() && (fetches_ahead_ || held.empty()));
  chains_.push_back(std::move(chain));
  return chains_.back();
}

// A chain that has not gone on by now has run out of work.
void RangeHandler::on_still(Instant since) {
  arrivals_when_last_still_ = holdings_.arrivals();
  most_chains_ = std::max(most_chains_, calls_.size());
  if (!is_fetching(since)) return;
  list_stalls();
  for (auto chain = chains_.begin(); chain != chains_.end();) {
    const auto next = std::next(chain);
    if (!chain->open_call) end_chain(chain, since);
    chain = next;
  }
  if (!chains_.empty()) return;

  end_stretch();
  const auto records = holdings_.take(since, any_record);
  may_hold_more_ = false;
  check_pace(count_of(records), 0, since);
  finish_provisionally(records, {}, since);
  if (!may_be_held_back()) {
    confirm_finished();
    holdings_.on_rest();
  }
  consumer_.found_empty(since);
  has_rested_ = true;
  last_slack_ = since;
}

// Where each record makes a call, one that has made none may still be waiting for the client to hand it over.
bool RangeHandler::may_be_held_back() const {
  return uncalled_.records > 0 && (paced_.records < kFewestToTell || paced_.calls >= paced_.records * 4 / 5);
}

// With other chains still going, it may have served only its own partitions.
void RangeHandler::end_chain(std::list<Chain>::iterator chain, Instant time) {
  const Chain ended = std::move(*chain);
  chains_.erase(chain);
  const auto is_done = [&](const Holdings::Held& held) {
    if (chains_.empty() || held.number == ended.record) return true;
    const bool is_served = ended.partitions.empty() || ended.partitions.contains(held.record.partition);
    return is_served && std::ranges::count(chains_, held.number, &Chain::record) == 0;
  };
  const auto records = holdings_.take(time, is_done);
  check_pace(count_of(records), ended.call_ends.size(), time);
  finish(records, ended.call_ends, time);
  last_slack_ = time;
}

// Records that set off no call, and then a burst of calls with few records: they were waiting all along.
void RangeHandler::check_pace(std::size_t records, std::size_t calls, Instant time) {
  paced_.records += records;
  paced_.calls += calls;
  if (calls == 0) {
    if (uncalled_.records == 0) uncalled_.since = time;
    uncalled_.records += records;
    return;
  }
  const std::size_t skipped = std::exchange(uncalled_.records, 0);
  rests_are_doubtful_ |= skipped >= kFewestToTell && calls >= records + skipped * 3 / 4 &&
                         time - uncalled_.since > surroundings_.settings.thresholds.budget;
}

// Where calls overlap, the poller may commit what it has only handed to a pool.
void RangeHandler::on(const OffsetsCommitted& committed) {
  const bool follows_processing = most_chains_ <= 1;
  std::map<TopicPartition, Offset> done_below;
  for (const auto& [partition, offset] : committed.offsets) {
    const TopicPartition fetched_as = holdings_.as_fetched(partition, surroundings_.logs);
    const auto seemed_done = holdings_.on_commit({fetched_as, offset}, follows_processing);
    rests_are_doubtful_ |=
        seemed_done && now_ - *seemed_done > surroundings_.settings.thresholds.budget_of(partition.topic);
    // The last record committed may be the one whose call is outstanding.
    done_below[fetched_as] = calls_.empty() ? offset : offset - 1;
  }
  if (follows_processing && !chains_.empty() && !chains_.front().open_call) chains_.front().floors = holdings_.floors();
  if (is_exact() || marks_.work || !follows_processing || now_ - last_slack_ < surroundings_.settings.thresholds.slow)
    return;
  if (std::ranges::any_of(busy_, [&](const auto& entry) { return is_long(entry.second); })) return;
  const auto records = holdings_.take(now_, [&](const Holdings::Held& held) {
    const auto limit = done_below.find(held.record.partition);
    return limit != done_below.end() && held.record.offset + held.record.count <= limit->second;
  });
  if (records.empty()) return;
  finish(records, chains_.empty() ? std::vector<Instant>{} : std::exchange(chains_.front().call_ends, {}), now_);
}

void RangeHandler::on(const RebalanceBegun& begun) {
  is_rebalancing_ = true;
  if (!begun.gives_up_partitions) return;
  fetch_due_.clear();
  if (!calls_.empty()) return;
  end_stretch();
  list_stalls();
  while (!chains_.empty()) end_chain(chains_.begin(), now_);
  finish(holdings_.take(now_, any_record), {}, now_);
  holdings_.on_rest();
  holdings_.forget_floors();
  may_hold_more_ = false;
  has_rested_ = true;
  last_slack_ = now_;
}

// A call's end may be among what was lost.
void RangeHandler::on(const EventsLost& lost) {
  if (lost.until) blind_ = {now_ <= blind_.end ? blind_.begin : now_, std::max(blind_.end, *lost.until)};
  calls_.clear();
  stray_calls_.clear();
  chains_.clear();
  stretch_.reset();
  marks_.work.reset();
  holdings_.on_loss();
  has_lost_events_ = true;
}

// The most that can have been done, so that lateness is never invented. A lone worker may have dealt with all that it
// held in each call; a pool takes a call for each record.
Holdings::Chooser RangeHandler::what_can_be_done() const {
  std::uint64_t calls = 0;
  Instant last_call_begun;
  for (const Chain& chain : chains_) {
    calls += chain.call_ends.size();
    if (!chain.call_ends.empty()) last_call_begun = std::max(last_call_begun, chain.last_call_begun);
  }
  return [this, last_call_begun, left = calls](const Holdings::Held& held) mutable {
    if (left == 0 || held.record.arrived > last_call_begun || (is_exact() && !is_marked_done(held))) return false;
    if (most_chains_ > 1) left -= std::min<std::uint64_t>(left, held.record.count);
    return true;
  };
}

void RangeHandler::finish_what_can_be_done() {
  const Holdings::Chooser can_be_done = what_can_be_done();
  std::vector<Instant> call_ends;
  for (Chain& chain : chains_) std::ranges::copy(std::exchange(chain.call_ends, {}), std::back_inserter(call_ends));
  if (call_ends.empty()) return;
  std::ranges::sort(call_ends);
  finish(holdings_.take(call_ends.back(), can_be_done), call_ends, call_ends.back());
  may_hold_more_ = true;
}

void RangeHandler::finish(const std::vector<Record>& records, std::span<const Instant> call_ends, Instant by) {
  finish_provisionally(records, call_ends, by);
  confirm_finished();
}

void RangeHandler::confirm_finished() {
  for (const Work& work : provisional_) consumer_.finish_estimated(work);
  provisional_.clear();
}

// The records share the calls evenly, in order. With no calls they share the time.
void RangeHandler::finish_provisionally(const std::vector<Record>& records, std::span<const Instant> call_ends,
                                        Instant by) {
  if (!records.empty()) confirm_finished();
  Work work{kWholeProcess, {}, {}, false, {}, {}};
  for (std::size_t i = 0; i < records.size(); ++i) {
    const Instant arrived = std::min(records[i].arrived.value_or(by), by);
    Instant end = by;
    if (call_ends.empty()) {
      end = arrived + (by - arrived) / std::ssize(records) * static_cast<std::int64_t>(i + 1);
      // One long wait held up the last record to come before it, and those that came meanwhile.
      const bool is_next_later = i + 1 == records.size() || records[i + 1].arrived > long_wait_.begin;
      if (is_next_later && long_wait_.end <= by) end = std::max(end, long_wait_.end);
    } else if (i + 1 < records.size()) {
      const auto own =
          call_ends.begin() + static_cast<std::ptrdiff_t>(((i + 1) * call_ends.size() - 1) / records.size());
      const auto possible = std::max(own, std::ranges::upper_bound(call_ends, arrived));
      if (possible != call_ends.end()) end = std::min(*possible, by);
    }
    if (arrived < blind_.end) end = std::min(end, blind_.begin);
    end = std::max(end, arrived);
    work.start = std::clamp(work.end, arrived, end);
    work.end = end;
    work.records = {records[i]};
    work.records.front().partition = surroundings_.logs.named(records[i].partition);
    provisional_.push_back(work);
    last_finish_ = std::max(last_finish_, end);
  }
}

}  // namespace whylag::ledger
