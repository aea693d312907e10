#include "analysis/partitions/accounts.h"

#include "analysis/partitions/topic_naming.h"

namespace whylag::analysis {
namespace {

using Owner = Account::Owner;

constexpr std::size_t kFewestRefetches = 3;
constexpr Offset kLargestBatch = 10'000;

bool was_paused_for_most_of(const Account& account, Interval wait) {
  const Interval pause = account.in_client.pause;
  return pause.length() > Duration::zero() && wait.begin > Instant::min() &&
         std::min(pause.end, wait.end) - std::max(pause.begin, wait.begin) > wait.length() / 2;
}

}  // namespace

Account* Accounts::open(const TopicPartition& partition, Instant time) {
  if (Account* known = find(partition)) return known;
  if (accounts_.size() >= kMostPartitions) {
    overview_.has_overflowed = true;
    return nullptr;
  }
  return &accounts_.emplace(context_.topics.named(partition), Account{time}).first->second;
}

void Accounts::close(const TopicPartition& partition) {
  in_flight_.drop(partition, 0);
  accounts_.erase(partition);
}

void Accounts::on_fetching(Instant time, const KafkaFact& fact, const Fetching& fetching, Totals& totals) {
  if (!overview_.first_fetch) overview_.first_fetch = time;
  overview_.asked_at = time;
  if (!fetching.is_whole) {
    partial_session_ = fact.socket;
    session_max_wait_ = fetching.max_wait;
    if (follows_unseen_fetch(time, fetching.max_wait))
      overview_.session_vouches_until = time + fetching.max_wait + kBetweenFetches;
    overview_.session_reads_committed = fetching.may_hide_transaction;
  }
  const std::size_t known = accounts_.size();
  for (std::size_t place = 0; const auto& [partition, offset] : fetching.offsets) {
    Account* account = open(partition, time);
    if (account == nullptr || account->owner == Owner::another) continue;
    account->owner = Owner::this_process;
    if (account->fetches.fetched_to != offset)
      move_to(time, context_.topics.named(partition), *account, offset, totals);
    account->fetches.ask({time, offset, fetching.max_wait, fetching.min_bytes > 1, fact.socket, place++}, fact.broker);
  }
  for (const TopicPartition& partition : fetching.forgotten) {
    Account* account = overview_.is_assignment_known ? nullptr : open(partition, time);
    if (account != nullptr && !account->fetches.answered_at) account->fetches.answered_at = time;
  }
  if (accounts_.size() > known) learn_names(infer_topic_names(accounts_, context_.topics));
}

// The client asks for another offset than the one that follows what it has fetched.
void Accounts::move_to(Instant time, const TopicPartition& key, Account& account, Offset to, Totals& totals) {
  const auto from = account.fetches.fetched_to;
  const bool is_rejoin = account.fetches.is_after_rebalance;
  if (is_rejoin && (!from || from > to)) account.rewinds.add(time, to, true);
  if (!is_rejoin && from > to) {
    if (account.rewinds.count == 0 || account.rewinds.offset != to) refetches_.push_back(time);
    if (refetches_.size() > kFewestRefetches) refetches_.pop_front();
    // To go back over so many finished records is to replay them, and not to retry one.
    if (account.handler != kPool && account.finished_to > to + kLargestBatch) account.rewinds = {};
    account.rewinds.add(time, to, false);
  }
  if (from > to) {
    in_flight_.drop(key, to);
    std::erase_if(account.uncommitted, [to](const Account::Finished& each) { return each.offset >= to; });
    account.finished_to = std::min(account.finished_to, std::optional{to});
    account.lowest_in_hand = std::min(account.lowest_in_hand, std::optional{to});
  } else if (from && !is_rejoin && account.fetches.error == "OFFSET_OUT_OF_RANGE") {
    totals.records_skipped[key] += static_cast<std::uint64_t>(to - *from);
  } else if (from && !is_rejoin && account.fetches.unanswered_since) {
    in_flight_.add(key, {*from, to - 1, {}, false}, {time, Instant::min(), time});
    totals.doubts.insert(Doubt::lost_events);
  } else if (from) {
    // After a seek or a rebalance the client drops what it had fetched, too.
    const auto oldest = in_flight_.oldest(key);
    const bool are_dropped = oldest && account.handler != kPool;
    if (!is_rejoin)
      totals.records_skipped[key] += static_cast<std::uint64_t>(to - (are_dropped ? oldest->offset : *from));
    if (are_dropped || is_rejoin) in_flight_.drop(key, 0, to);
    account.finished_to = to;
    account.uncommitted.clear();
  }
}

// A client that works while it reads an answer has finished some of its records by the end of it.
void Accounts::on_fetched(Instant time, const Fetched& fetched) {
  const TopicPartition key = context_.topics.named(fetched.partition);
  // A client may also ask for the end of a partition that it does not read, or get an answer for one that it has lost.
  const bool is_own = (fetched.high_watermark || !fetched.batches.empty()) && !overview_.is_assignment_known;
  Account* account = is_own ? open(key, time) : find(key);
  if (account == nullptr || account->owner == Owner::another) return;
  for (const FetchedBatch& batch : fetched.batches) {
    if (batch.opened && batch.records.empty())
      overview_.undelivered_offsets += batch.last_offset + 1 - batch.first_offset;
    Delivery delivery = account->fetches.explain(batch, time, overview_.throttled_until, context_.settings);
    if (const auto made =
            context_.has_inferred_fetches() && !batch.records.empty() ? batch.records.front().timestamp : std::nullopt)
      delivery.offered_after = delivery.offered_by = std::min(context_.settings.instant_of(*made), time);
    if (is_refetching(time)) delivery.delay = Delay::refetch;
    if (context_.is_wire_hidden) delivery.delay = stated_delay(key, {delivery.offered_after, time});
    if (was_paused_for_most_of(*account, {delivery.offered_after, time})) delivery.delay = Delay::paused;
    in_flight_.add(key, batch, delivery);
    if (account->finished_to > batch.first_offset) in_flight_.drop(key, batch.first_offset, *account->finished_to);
  }
  rounds_.on_fetched(time, key, fetched);
  // The client's state tells of its ends.
  context_.has_inferred_fetches() ? account->fetches.on_records(time, fetched)
                                  : account->fetches.on_fetched(time, fetched);
}

void Accounts::on_failed(Instant time, const FetchFailed& failed) {
  Account* account = open(failed.partition, time);
  if (account == nullptr) return;
  Fetches& fetches = account->fetches;
  fetches.failing = {std::exchange(fetches.error, failed.error).empty() ? time : fetches.failing.begin, time};
}

void Accounts::on_answered(Instant time, SocketId connection, const FetchAnswered& answer) {
  overview_.answered_at = time;
  if (answer.throttle > Duration::zero()) overview_.throttled_until = time + answer.throttle;
  if (connection == partial_session_)
    overview_.session_vouches_until = time + answer.throttle + session_max_wait_ + kBetweenFetches;
  for (auto& [key, account] : accounts_) {
    Fetches& fetches = account.fetches;
    if (fetches.unanswered_since && fetches.request->connection == connection) fetches.on_answered(time);
  }
}

// A broker exceeds the size that was asked for only for the first partition that has records.
void Accounts::on_connection_lost(const ConnectionLost& lost) {
  Fetches* first = nullptr;
  const auto order = [](const Fetches& each) {
    return std::tuple{!each.is_unserved(), each.unanswered_since == each.request->time, each.request->place};
  };
  for (auto& [key, account] : accounts_) {
    Fetches& fetches = account.fetches;
    if (!fetches.unanswered_since || fetches.request->connection != lost.socket) continue;
    fetches.abandoned_bytes.reset();
    if (first == nullptr || order(fetches) < order(*first)) first = &fetches;
  }
  if (first != nullptr && lost.how == ConnectionLost::How::abandoned) first->abandoned_bytes = lost.answer_bytes;
}

void Accounts::on_commit(Instant time, SocketId connection, const Committed& committed) {
  for (const auto& [partition, offset] : committed.offsets) {
    // A client may read back the commits of partitions that are not its own.
    Account* account = committed.is_lookup ? find(partition) : open(partition, time);
    if (account == nullptr) continue;
    account->commit(offset);
    if (!committed.is_lookup) account->commit_connection = connection;
  }
  learn_names(infer_topic_names(accounts_, context_.topics));
  if (committed.is_lookup || committed.offsets.empty()) return;
  overview_.between_commits = time - overview_.committed_at.value_or(time);
  overview_.committed_at = time;
  rounds_.on_commit(time, committed);
}

bool Accounts::leaves_finished_work(Instant time, SocketId connection, bool is_only_member) const {
  return std::ranges::any_of(accounts_, [&](const auto& entry) {
    const auto& [key, account] = entry;
    // A commit by name does not reach an account that is still kept by ID.
    const bool is_its_commit = account.commit_connection == connection || (is_only_member && !is_topic_id(key.topic));
    return is_its_commit && !account.uncommitted.empty() &&
           time - account.uncommitted.front().time > context_.thresholds().budget_of(key.topic);
  });
}

void Accounts::on_joining() {
  for (auto& [key, account] : accounts_) {
    account.fetches.is_after_rebalance = true;
    if (account.owner == Owner::another) account.owner = Owner::in_doubt;
    account.fetches.unanswered_since.reset();
  }
}

bool Accounts::on_assigned(Instant time, const Assigned& assigned, bool is_only_member) {
  overview_.is_assignment_known = true;
  overview_.has_overflowed &= !is_only_member;
  std::set<TopicPartition> given;
  for (const TopicPartition& partition : assigned.partitions) {
    Account* account = open(partition, time);
    if (account == nullptr) continue;
    given.insert(context_.topics.named(partition));
    account->owner = Owner::this_process;
    account->member = assigned.member;
    account->fetches.is_after_rebalance |= !assigned.is_lookup;
  }
  learn_names(infer_topic_names(accounts_, context_.topics));
  bool has_lost = false;
  for (auto entry = accounts_.begin(); entry != accounts_.end();) {
    const TopicPartition& key = entry->first;
    Account& account = (entry++)->second;
    const auto may_be_it = [&](const TopicPartition& each) {
      return each.partition == key.partition &&
             (context_.topics.named(each) == key || is_topic_id(key.topic) != is_topic_id(each.topic));
    };
    if (given.contains(key) || std::ranges::any_of(given, may_be_it)) continue;
    if (is_only_member || account.member == assigned.member) {
      has_lost |= account.owner == Owner::this_process;
      close(key);
    } else if (!assigned.is_lookup && account.fetches.is_after_rebalance && account.member.empty()) {
      account.owner = Owner::in_doubt;
    }
  }
  return has_lost;
}

void Accounts::on_state(Instant time, const ClientState& state) {
  using Membership = ClientState::Membership;
  const bool is_settled = state.membership == Membership::stable || state.membership == Membership::none;
  // A client notes what an answer says only as it polls, and only after the records of earlier answers.
  const bool is_waiting_for_records = is_settled && std::ranges::all_of(state.partitions, [](const auto& each) {
                                        return each.is_paused || each.position >= each.end;
                                      });
  const std::size_t known = accounts_.size();
  for (const ClientState::Partition& read : state.partitions) {
    Account* account = is_settled ? open(read.partition, time) : find(read.partition);
    if (account == nullptr) continue;
    if (is_settled) account->owner = Owner::this_process;
    if (account->owner == Owner::another) account->owner = Owner::in_doubt;
    follow_end(time, read,
               is_waiting_for_records && (context_.has_inferred_fetches() ||
                                          state.last_poll > account->in_client.read_at - kShortestLongPoll),
               *account);
    follow_books(time, state.client, read, *account);
  }
  if (accounts_.size() > known) learn_names(infer_topic_names(accounts_, context_.topics));
  if (state.membership == Membership::stable && accounts_.size() > state.partitions.size())
    disown_leftovers(time, state.client);
  overview_.waits_for_bytes = state.min_bytes > 1;
  if (context_.is_wire_hidden && state.throttled_until) overview_.throttled_until = *state.throttled_until;
  if (!is_settled && state.membership != Membership::left) return;
  overview_.is_assignment_known |= is_settled && context_.is_wire_hidden;
  for (auto entry = accounts_.begin(); entry != accounts_.end();) {
    auto& [key, account] = *entry++;
    if (account.in_client.client != state.client || account.in_client.read_at == time) continue;
    account.in_client = {};
    if (is_settled && !account.fetches.request) close(key);
  }
}

// A partition that a client has lost may stay in its fetch session, and its records are then thrown away. A connection
// is one client's, so what it fetches beside that client's partitions is no other member's.
void Accounts::disown_leftovers(Instant time, ClientHandle client) {
  const auto is_listed = [&](const Account& each) {
    return each.in_client.client == client && each.in_client.read_at == time;
  };
  std::set<SocketId> connections;
  for (const auto& [key, account] : accounts_) {
    if (is_listed(account) && account.fetches.request) connections.insert(account.fetches.request->connection);
  }
  for (auto& [key, account] : accounts_) {
    const auto& request = account.fetches.request;
    const bool is_seen_taken = account.last_taken && account.handler != kPool;
    if (is_listed(account) || !request || !connections.contains(request->connection) || is_topic_id(key.topic) ||
        is_seen_taken || time - account.fetches.first_seen < kAnswerGrace)
      continue;
    account.owner = Owner::another;
    in_flight_.drop(key, 0);
  }
}

void Accounts::follow_books(Instant time, ClientHandle client, const ClientState::Partition& read, Account& account) {
  if (read.committed > account.committed && (context_.is_wire_hidden || !account.committed))
    account.commit(*read.committed);
  if (context_.is_read_from_state && read.position)
    account.sample_position(time, *read.position, read.end > read.position);
  account.partitions_of_topic = std::max(account.partitions_of_topic, read.partitions_of_topic);
  Account::InClient& own = account.in_client;
  if (read.is_paused) own.pause = {own.is_paused ? own.pause.begin : time, time};
  const std::int32_t epoch = read.fetch_epoch != 0 ? read.fetch_epoch : own.fetch_epoch;
  own = {client, read.position, read.end, time, read.is_paused, own.pause, epoch};
  if (!context_.is_wire_hidden) return;
  read.error.empty() ? account.fetches.error.clear() : on_failed(time, {read.partition, read.error});
}

// The client learns of an end only by a fetch, so one that has not just changed, or been confirmed, may be of any age.
void Accounts::follow_end(Instant time, const ClientState::Partition& read, bool has_noted_answers,
                          Account& account) const {
  Fetches& fetches = account.fetches;
  if (!read.end || (!context_.is_wire_hidden && fetches.ends.latest())) return;
  const bool is_new = account.in_client.end && read.end > account.in_client.end;
  const std::int32_t epoch = account.in_client.fetch_epoch;
  const bool is_confirmed = has_noted_answers && epoch != 0 && read.fetch_epoch != 0 && read.fetch_epoch != epoch;
  if ((is_new || is_confirmed) && context_.is_wire_hidden && read.end >= fetches.ends.latest()) {
    fetches.ends.add(*read.end, {std::max(account.in_client.read_at, time - kAnswerGrace), time});
  } else if (read.position && read.end > read.position && read.end > fetches.ends.latest()) {
    fetches.ends.add_old(*read.end, time);
  }
  if (!context_.is_wire_hidden) return;
  if (read.high_watermark > read.end && !fetches.ends.latest()) fetches.ends.add_old(*read.end, time);
  if (!fetches.is_held_back_by_transaction() || is_new) fetches.held_back_since = time;
  fetches.high_watermark = read.high_watermark;
}

Delay Accounts::stated_delay(const TopicPartition& partition, Interval wait) const {
  const Account* account = find_in(accounts_, partition);
  if (account == nullptr || !context_.is_wire_hidden) return Delay::unknown;
  if (was_paused_for_most_of(*account, wait)) return Delay::paused;
  if (overview_.throttled_until > wait.end - kQuotaMemory) return Delay::quota;
  return overview_.waits_for_bytes ? Delay::fetch_min_bytes : Delay::unknown;
}

void Accounts::on_unseen_rebalance() {
  for (auto& [key, account] : accounts_) {
    account.owner = Owner::in_doubt;
    account.finished_to.reset();
  }
}

void Accounts::name_topic_of(const Record& record) {
  const Account* account = find(record.partition);
  if ((account == nullptr || !account->fetches.request) && !context_.topics.has_id(record.partition.topic))
    learn_names(infer_topic_names(record, accounts_, in_flight_));
}

void Accounts::finish(const Record& record, const Work& work, std::optional<Instant> last_rebalance) {
  // A record may be finished after its partition has been taken away.
  Account* account = overview_.is_assignment_known ? find(record.partition) : open(record.partition, work.start);
  if (account != nullptr) account->finish(record, work, last_rebalance);
}

void Accounts::on_looked_up(Instant time, const LookedUp& found, std::set<std::string> own_members) {
  learn_names(infer_topic_names(found, accounts_, context_.topics));
  for (const LookedUp::Partition& each : found.partitions) {
    const Account* account = find(each.partition);
    if (account != nullptr && account->last_taken > found.asked - kBetweenFetches && each.owner > "" &&
        context_.is_wire_hidden)
      own_members.insert(*each.owner);
  }
  const bool are_owners_known =
      !own_members.empty() && !found.partitions.empty() &&
      std::ranges::all_of(found.partitions, [](const auto& each) { return each.owner.has_value(); });
  overview_.is_assignment_known |= are_owners_known;
  // A topic may be deleted, or the group's commits for it may expire.
  std::erase_if(strangers_, [&](const auto& entry) { return entry.second.listed_at < time - kMemory; });
  for (const LookedUp::Partition& each : found.partitions) {
    place(time, each, own_members, found.group.has_value());
    Account* account = find(each.partition);
    if (account == nullptr) continue;
    if (each.committed > account->committed) account->commit(*each.committed);
    account->log_start = each.start;
    // The broker's word stands in only where the client has stopped fetching.
    EndOffsets& ends = account->fetches.ends;
    const bool stands_in = !account->fetches.is_awaited(time) || (!ends.latest() && each.end == account->committed);
    if (each.end && each.end >= ends.latest() && stands_in) ends.add(*each.end, {found.asked, time});
  }
}

void Accounts::place(Instant time, const LookedUp::Partition& found, const std::set<std::string>& own_members,
                     bool has_group) {
  const bool is_known = accounts_.contains(found.partition);
  const bool is_read = is_known && accounts_.at(found.partition).fetches.answered_at > time - kLongestRetry;
  const bool is_behind = found.committed && found.end > *found.committed + 1;
  const bool is_placed = found.owner && (found.owner->empty() || !own_members.empty());
  if (is_placed || is_known || !is_behind) strangers_.erase(found.partition);
  if (is_placed && (found.owner->empty() || own_members.contains(*found.owner))) {
    if (Account* account = open(found.partition, time))
      account->owner = found.owner->empty() && !is_read ? Owner::nobody : Owner::this_process;
  } else if (is_placed && is_known && !is_read) {
    close(found.partition);
  } else if (!is_placed && !is_known && is_behind && has_group) {
    Stranger& stranger = open_bounded(strangers_, found.partition, kMostPartitions);
    if (stranger.behind_since == Instant{} || stranger.committed != found.committed)
      stranger = {*found.committed, time};
    stranger.listed_at = time;
  }
}

void Accounts::learn_names(const std::vector<TopicNamed>& topics) {
  for (const TopicNamed& topic : topics) context_.topics.add(topic);
  follow_names();
}

// What was known by ID came from fetches, and what was known by name from all else.
void Accounts::follow_names() {
  if (std::exchange(names_followed_, context_.topics.size()) == names_followed_) return;
  in_flight_.rename(context_.topics);
  rename_topics(accounts_, context_.topics, [](Account& named, Account&& fetched) {
    const Account by_name = std::exchange(named, std::move(fetched));
    if (by_name.committed > named.committed) named.commit(*by_name.committed);
    named.commit_connection = std::max(named.commit_connection, by_name.commit_connection);
    named.in_client = by_name.in_client;
    named.member = std::max(named.member, by_name.member);
    if (by_name.finished_to > named.finished_to)
      std::tie(named.finished_to, named.last_taken, named.progressed_at, named.handler) =
          std::tie(by_name.finished_to, by_name.last_taken, by_name.progressed_at, by_name.handler);
  });
}

void Accounts::end_period(Instant now) {
  for (auto entry = accounts_.begin(); entry != accounts_.end();) {
    auto& [key, account] = *entry++;
    // A client may go back as far as its commit.
    const Offset finished = account.finished_to.value_or(0);
    account.fetches.ends.release_before(std::min(finished, account.committed.value_or(finished)));
    if (account.may_have_moved() && now - std::max(account.progressed_at, account.known_since) > kMemory) close(key);
  }
}

bool Accounts::may_be_handled_by(const TopicPartition& partition, Tid thread) const {
  const Account* account = find_in(accounts_, partition);
  return account == nullptr || account->handler.value_or(thread) == thread || account->handler == kPool;
}

bool Accounts::is_refetching(Instant now) const {
  return refetches_.size() >= kFewestRefetches && now - refetches_.front() <= kRecentPast;
}

std::optional<TopicPartition> Accounts::stranger_behind_since(Instant time) const {
  const auto found =
      std::ranges::find_if(strangers_, [time](const auto& each) { return each.second.behind_since <= time; });
  return found == strangers_.end() ? std::nullopt : std::optional{found->first};
}

}  // namespace whylag::analysis
