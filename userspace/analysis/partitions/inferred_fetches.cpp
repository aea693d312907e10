#include "analysis/partitions/inferred_fetches.h"

namespace whylag::analysis {
namespace {

// A connection to the coordinator is far quieter than one that fetches.
constexpr double kShareOfBusiest = 0.25;
constexpr double kFadingOfExchanges = 0.98;
constexpr Offset kMostPartsOfARun = 64;

}  // namespace

InferredFetches::Traffic InferredFetches::on_transfer(Instant time, const Transfer& transfer) {
  const std::uint64_t socket = transfer.peer.inode;
  Connection& connection = open_bounded(connections_, socket, kMostLinks);
  if (transfer.is_send) {
    if (!connection.asked) connection.asked = time;
    return is_for_fetches(socket) ? Traffic::fetch : Traffic::other;
  }
  if (!connection.asked && connection.answered) return Traffic::other;
  const Instant asked = std::exchange(connection.asked, std::nullopt).value_or(context_.first_seen);
  const Exchange exchange{std::exchange(connection.answered, time).value_or(asked), asked, time, socket};
  for (auto& [each_socket, each] : connections_) each.exchanges *= kFadingOfExchanges;
  ++connection.exchanges;
  answers_.push_back(exchange);
  if (answers_.size() > kMostAskedSockets) answers_.pop_front();
  return is_for_fetches(socket) && !has_run_out(exchange) ? Traffic::answer : Traffic::other;
}

bool InferredFetches::is_for_fetches(std::uint64_t socket) const {
  const Connection* own = find_in(connections_, socket);
  return own != nullptr && std::ranges::all_of(connections_, [own](const auto& other) {
           return own->exchanges >= kShareOfBusiest * other.second.exchanges;
         });
}

bool InferredFetches::has_run_out(const Exchange& exchange) const {
  return exchange.answered - exchange.asked >= max_wait_;
}

std::vector<InferredFetches::Exchange> InferredFetches::likeliest_answers(Instant since, Offset most) const {
  std::vector<Exchange> answers{std::ranges::lower_bound(answers_, since, {}, &Exchange::answered), answers_.end()};
  const auto is_unlikely = [this](const Exchange& each) { return !is_for_fetches(each.socket) || has_run_out(each); };
  if (!std::ranges::all_of(answers, is_unlikely)) std::erase_if(answers, is_unlikely);
  // The very last may be yet to show in the client's books.
  if (std::ssize(answers) > most) answers.resize(static_cast<std::size_t>(most));
  return answers;
}

// Which partition's records came in which answer is not known, so they are dealt out in order.
void InferredFetches::note_new_records(const ClientState& state, Client& client) {
  const auto count_in = [&](const ClientState::Partition& read) {
    const Partition* known = find_in(client.partitions, read.partition);
    return known != nullptr && known->end && read.end > known->end ? *read.end - *known->end : 0;
  };
  Offset total = 0;
  for (const ClientState::Partition& read : state.partitions) total += count_in(read);
  if (total == 0) return;
  std::vector<Exchange> answers = likeliest_answers(client.unbooked_from, total);
  if (answers.empty()) {
    const Instant last = answers_.empty() ? client.read_at : answers_.back().answered;
    answers.push_back({last, last, last});
  }
  const auto answers_count = std::ssize(answers);
  const Offset for_each = (total + answers_count - 1) / answers_count;
  Offset dealt = 0;
  for (const ClientState::Partition& read : state.partitions) {
    for (Offset left = count_in(read); left > 0;) {
      Partition& known = client.partitions.at(read.partition);
      const Exchange& answer = answers.at(static_cast<std::size_t>(dealt / for_each));
      const Offset count = std::min(left, for_each - dealt % for_each);
      // A broker holds a fetch only while it has nothing.
      const bool was_held = answer.answered - answer.asked > kReactionTime;
      const bool was_left_out = known.fetch_epoch != 0 && known.heard_at < answer.last_answered - kAnswerGrace;
      Interval made{answer.answered, answer.answered};
      if (!was_held) made.begin = was_left_out ? known.heard_at : answer.last_answered;
      // Records that come together after a lull may have lingered in their producer.
      const Duration budget = context_.thresholds().budget_of(read.partition.topic);
      is_in_doubt_ |= (was_held && for_each > 1 && answer.answered - client.fed_at > budget) ||
                      (state.min_bytes > 1 && max_wait_ > budget);
      if (known.untaken.size() < kMostEndSamples) {
        known.untaken.push_back({*read.end - left, *read.end - left + count, made, answer.answered});
      } else {
        known.untaken.back().end = *read.end - left + count;
      }
      known.heard_at = answer.answered;
      left -= count;
      dealt += count;
    }
  }
  client.fed_at = answers.back().answered;
  std::erase_if(answers_, [&](const Exchange& each) { return each.answered <= client.fed_at && clients_.size() == 1; });
}

void InferredFetches::hand_over(const ClientState& state, const ClientState::Partition& read, Partition& known,
                                Instant earliest) {
  const Clocks& clocks = context_.settings.start;
  for (Offset next = *known.position; next < *read.position;) {
    while (!known.untaken.empty() && known.untaken.front().end <= next) known.untaken.pop_front();
    const bool is_known = !known.untaken.empty() && known.untaken.front().first <= next;
    const Offset unknown_end = known.untaken.empty() ? *read.position : known.untaken.front().first;
    const Run run = is_known ? known.untaken.front() : Run{next, unknown_end, {earliest, earliest}, earliest};
    const Offset end = std::min(run.end, *read.position);
    if (!std::in_range<std::int32_t>(end - next)) return;
    is_in_doubt_ |= !read.end;
    Fetched fetched{read.partition, end};
    for (const Offset step = (end - next - 1) / kMostPartsOfARun + 1; next < end; next = std::min(next + step, end)) {
      const double share = (static_cast<double>(next - run.first) + 0.5) / static_cast<double>(run.end - run.first);
      const Offset count = std::min(step, end - next);
      fetched.batches.push_back(
          {next,
           next + count - 1,
           {{next, clocks.to_wall(run.made.part_way(share)), {}, {}, static_cast<std::uint32_t>(count)}}});
    }
    listener_(std::max(run.came, earliest), {state.client_id, state.group, std::move(fetched)});
  }
}

void InferredFetches::on_state(Instant time, const ClientState& state) {
  if (state.membership == ClientState::Membership::left) return static_cast<void>(clients_.erase(state.client));
  max_wait_ = state.max_wait.value_or(max_wait_);
  Client& client = open_bounded(clients_, state.client, kMostClients);
  const bool is_first = client.read_at == Instant{};
  if (is_first) client.read_at = client.fed_at = client.unbooked_from = time;
  is_in_doubt_ |= time - client.read_at >
                  2 * context_.thresholds().smallest_budget(state.partitions, &ClientState::Partition::partition);
  note_new_records(state, client);
  auto before = std::exchange(client.partitions, {});
  for (const ClientState::Partition& read : first_of(state.partitions, kMostPartitions)) {
    auto earlier = before.extract(read.partition);
    Partition& known = client.partitions[read.partition] =
        earlier ? std::move(earlier.mapped()) : Partition{.heard_at = time};
    // What was there when it was first heard of may be of any age.
    if (!known.end && read.end && read.position && read.end > read.position) {
      known.untaken.push_back({*read.position, *read.end, {time, time}, time});
      is_in_doubt_ |= !is_first;
    }
    if (known.position && read.position > known.position) hand_over(state, read, known, client.read_at - kReactionTime);
    if (read.fetch_epoch != 0 && std::exchange(known.fetch_epoch, read.fetch_epoch) != read.fetch_epoch)
      known.heard_at = std::max(known.heard_at, client.read_at);
    known.position = read.position;
    if (read.end) known.end = read.end;
  }
  client.read_at = time;
  // An answer may take a moment to show in the books, but it has once its connection is asked again.
  client.unbooked_from = time - kReactionTime;
  for (const auto& [socket, connection] : connections_) {
    if (connection.asked && connection.answered && is_for_fetches(socket))
      client.unbooked_from = std::max(client.unbooked_from, *connection.answered + Duration{1});
  }
}

Instant InferredFetches::known_until(Instant now) const {
  Instant until = now;
  for (const auto& [handle, client] : clients_) until = std::min(until, client.read_at);
  return std::max(until, now - kShortestLongPoll);
}

}  // namespace whylag::analysis
