#include "analysis/waits/exchanges.h"

#include "analysis/window/peers.h"

namespace whylag::analysis {
namespace {

constexpr std::size_t kKeptExchanges = 2048;
// A connection that is closed sooner after a request was closed for some other reason.
constexpr Duration kShortestTimeout = 50ms;

}  // namespace

Exchanges::Exchange* Exchanges::find(CallId id) {
  const auto found = std::ranges::lower_bound(exchanges_, id, {}, &Exchange::id);
  return found != exchanges_.end() && found->id == id ? &*found : nullptr;
}

// Behind TLS, streams show in what is described and not in the calls.
Exchanges::Exchange* Exchanges::last_on(const Connection& connection, std::uint32_t stream) {
  const CallId* id = find_in(connection.last_calls, connection.last_calls.contains(stream) ? stream : 0);
  return id != nullptr ? find(*id) : nullptr;
}

void Exchanges::on_call(Instant time, const Call& call) {
  if (call.kind == Call::Kind::request && call.is_open()) return begin(call);
  if (call.kind == Call::Kind::request) {
    if (Exchange* exchange = find(call.id)) end(*exchange, time);
    return;
  }
  const Connection* connection =
      call.is_more_of_reply && !call.is_open() ? find_in(connections_, call.socket) : nullptr;
  if (Exchange* continued = connection != nullptr ? last_on(*connection, call.stream) : nullptr)
    continued->time.end = time;
}

void Exchanges::begin(const Call& call) {
  Connection& connection = open_bounded(connections_, call.socket, kMostSockets);
  if (connection.peer.empty()) connection.peer = reasons_.name(call.peer).target;
  if (call.stream != 0) connection.last_calls.erase(0);
  open_bounded(connection.last_calls, call.stream, kMostStreams) = call.id;
  Exchange& exchange =
      exchanges_.emplace_back(Exchange{call.id, call.peer, call.thread, call.socket, {call.sent, Instant::max()}});
  if (std::exchange(connection.described_early, std::nullopt) >= call.sent - kLongestRequest)
    exchange.operation = connection.last_operation;
  std::tie(exchange.count, exchange.in_calls) = std::tie(call.count, call.in_calls);
  if (call.in_calls > Duration::zero()) exchange.operation = connection.last_quick_operation;
  if (connection.connecting) exchange.more().connecting = std::exchange(connection.connecting, std::nullopt);
}

void Exchanges::end(Exchange& exchange, Instant time) {
  exchange.time.end = time;
  exchange.is_open = false;
  Connection* connection = find_in(connections_, exchange.socket);
  if (connection == nullptr) return;
  LinkTotals& link = connection->link;
  if (exchange.operation && exchange.time.length() < kNextToNothing)
    connection->last_quick_operation = exchange.operation;
  exchange.name = connection->name;
  exchange.round_trip = link.round_trip.value_or(Duration{});
  link.is_unacknowledged = false;
  if (link.retransmissions + link.out_of_order > 0 || link.held != LinkTotals{}.held)
    exchange.more().link = std::exchange(link, {link.round_trip});
}

void Exchanges::on_described(Instant time, const CallDescribed& described) {
  if (described.socket == 0) return;
  Connection& connection = open_bounded(connections_, described.socket, kMostSockets);
  Exchange* exchange = last_on(connection, described.stream);
  if (exchange != nullptr && !described.error.empty()) fail(*exchange, time, described.error);
  if (described.operation.empty()) return;
  if (!connection.last_operation || *connection.last_operation != described.operation) {
    connection.last_operation = std::make_shared<const std::string>(described.operation);
    names_.note_protocol(connection.peer, described.protocol, false);
  }
  if (exchange == nullptr || !exchange->is_open) {
    connection.described_early = time;
    return;
  }
  exchange->is_mixed |= exchange->operation && *exchange->operation != described.operation;
  exchange->operation = exchange->is_mixed ? nullptr : connection.last_operation;
}

void Exchanges::on_named(const PeerNamed& named) {
  if (!named.peer.empty()) names_.add(named);
  if (named.socket != 0)
    open_bounded(connections_, named.socket, kMostSockets).name = std::make_shared<const std::string>(named.name);
}

void Exchanges::on_link(const LinkSeen& link) {
  add_link(open_bounded(connections_, link.socket, kMostSockets).link, link);
}

void Exchanges::on_found(const CallFound& found) {
  open_bounded(connections_, found.peer.inode, kMostSockets).peer = found.peer.name;
  on_link({.socket = found.peer.inode, .round_trip = found.round_trip, .is_unacknowledged = found.is_unacknowledged});
}

void Exchanges::on_changed(const Event& at, const ConnectionChanged& changed, bool may_be_handlers) {
  using How = ConnectionChanged::How;
  if (changed.how == How::opened) {
    Connection& connection = open_bounded(connections_, changed.socket, kMostSockets);
    connection.connecting = changed.began > Instant{} ? at.time - changed.began : Duration{};
    // A handshake that had to be repeated says nothing of the distance.
    if (connection.connecting < kShortestLongPoll) connection.link.round_trip = connection.connecting;
  } else if (changed.how != How::reset && may_be_handlers) {
    add_failure({at.time, changed.peer, at.tid, {}, std::string{changed.how == How::refused ? kRefused : kTimeout}});
  } else if (const Connection* connection =
                 changed.how == How::reset ? find_in(connections_, changed.socket) : nullptr) {
    for (const auto& [stream, call] : connection->last_calls) {
      if (Exchange* exchange = find(call); exchange != nullptr && exchange->is_open) fail(*exchange, at.time, kReset);
    }
  }
}

void Exchanges::on_given_up(Instant time, std::uint64_t socket, std::uint32_t stream) {
  const Connection* connection = find_in(connections_, socket);
  if (connection == nullptr) return;
  for (const auto& [each_stream, call] : connection->last_calls) {
    Exchange* exchange = stream == 0 || stream == each_stream ? find(call) : nullptr;
    if (exchange != nullptr && exchange->is_open && time - exchange->time.begin >= kShortestTimeout)
      fail(*exchange, time, kTimeout);
  }
}

void Exchanges::fail(Exchange& exchange, Instant time, std::string_view error) {
  if (!exchange.more().error.empty()) return;
  exchange.more().error = error;
  add_failure({time, reasons_.name(exchange.peer).target, exchange.thread, exchange.id, std::string{error}});
}

void Exchanges::add_failure(Failure failure) {
  failures_.push_back(std::move(failure));
  if (failures_.size() > kMostCalls) failures_.pop_front();
}

void Exchanges::forget_old(Instant now) {
  const CallId first_kept =
      exchanges_.size() > kKeptExchanges ? exchanges_[exchanges_.size() - kKeptExchanges].id : CallId{};
  std::erase_if(exchanges_, [&](const Exchange& each) {
    const bool is_worth_keeping = each.id >= first_kept || each.time.end > now ||
                                  (each.time.end > now - kRecentPast && each.time.length() >= kShortestLongPoll);
    return !each.is_open && (!is_worth_keeping || each.time.end < now - kMemory);
  });
  while (!failures_.empty() && failures_.front().time < now - kMemory) failures_.pop_front();
}

void Exchanges::count(CallId call, Totals& totals) {
  if (Exchange* exchange = find(call)) count(*exchange, totals);
}

void Exchanges::count(Exchange& exchange, Totals& totals) {
  if (exchange.is_open || std::exchange(exchange.is_counted, true)) return;
  static const std::string kUnnamed;
  const Duration time = exchange.in_calls > Duration::zero() ? exchange.in_calls : exchange.time.length();
  PeerTotals& peer = peer_in(totals.peers, reasons_.name(exchange.peer).target);
  add_operation(peer, exchange.operation ? *exchange.operation : kUnnamed, time, exchange.count);
  if (exchange.name && time >= peer.longest_call)
    std::tie(peer.name, peer.longest_call) = std::tie(*exchange.name, time);
  if (exchange.round_trip > Duration::zero()) peer.link.round_trip = exchange.round_trip;
  peer.round_trips += std::min(exchange.round_trip * exchange.count, time);
  if (!exchange.rare) return;
  const auto& [error, link, connecting] = *exchange.rare;
  if (!error.empty()) add_error(peer, error);
  add_link(peer.link, link);
  peer.connections += connecting ? 1 : 0;
  peer.connecting += connecting.value_or(Duration{});
}

void Exchanges::count_awaited(Reason peer, Interval wait, Totals& totals) {
  const auto begin_of = [](const Exchange& each) { return each.time.begin; };
  Exchange* likeliest = nullptr;
  for (auto each = std::ranges::lower_bound(exchanges_, wait.begin - kReactionTime, {}, begin_of);
       each != exchanges_.end() && each->time.begin <= wait.end; ++each) {
    if (each->peer != peer || each->is_counted || each->time.end > wait.end + kBackToBack) continue;
    if (likeliest == nullptr || each->time.overlap(wait) > likeliest->time.overlap(wait)) likeliest = &*each;
  }
  if (likeliest != nullptr) count(*likeliest, totals);
}

void Exchanges::count_failed_connect(Instant time, Tid thread, Totals& totals) {
  for (Failure& each : std::ranges::equal_range(failures_, time, {}, &Failure::time)) {
    if (each.thread == thread && each.call == CallId{} && !std::exchange(each.is_counted, true))
      add_error(peer_in(totals.peers, each.peer), each.error);
  }
}

bool Exchanges::has_called_since(const Failure& failure, Instant now) const {
  const auto begin_of = [](const Exchange& each) { return each.time.begin; };
  return std::any_of(std::ranges::lower_bound(exchanges_, failure.time, {}, begin_of),
                     std::ranges::upper_bound(exchanges_, std::max(now, failure.time), {}, begin_of),
                     [&](const Exchange& each) {
                       return each.is_counted && each.thread == failure.thread && each.id != failure.call;
                     });
}

// Where it is known whose a call was, it counts only if it was the consumer's.
std::string Exchanges::count_cause_of_sleep(Interval before, bool is_caller_unknown, Totals& totals) {
  const auto first = std::ranges::lower_bound(failures_, before.begin, {}, &Failure::time);
  for (auto each = std::ranges::upper_bound(failures_, before.end + kNextToNothing, {}, &Failure::time);
       each > first;) {
    const Failure& failure = *--each;
    const Exchange* exchange = find(failure.call);
    if (failure.call != CallId{} && !is_caller_unknown && (exchange == nullptr || !exchange->is_counted)) continue;
    if (has_called_since(failure, before.end)) return {};
    count_failures(failure.peer, {failure.time, failure.time}, totals);
    return failure.peer;
  }
  return {};
}

void Exchanges::count_failures(const std::string& peer, Interval time, Totals& totals) {
  for (auto each = std::ranges::lower_bound(failures_, time.begin, {}, &Failure::time);
       each != failures_.end() && each->time <= time.end; ++each) {
    if (each->peer != peer) continue;
    each->call == CallId{} ? count_failed_connect(each->time, each->thread, totals) : count(each->call, totals);
  }
}

bool Exchanges::is_of_monitor(std::uint64_t socket) const {
  const Connection* connection = find_in(connections_, socket);
  return connection != nullptr && connection->last_operation && *connection->last_operation == "hello";
}

void Exchanges::complete(ConsumerReport& report, Instant now) const {
  Peers& peers = report.totals.peers;
  for (SlowWork& work : report.slow_work) {
    if (!work.was_reported) label(work.causes, {work.start, work.start + work.time}, thread_of(work.task));
  }
  for (Stall& stall : report.evidence.stalls) label(stall.causes, {now - stall.time, now}, thread_of(stall.task));
  for (const Causes* causes : {&report.background, &report.handler_time}) {
    for (const CauseTime& each : first_of(*causes, kMostLinks)) {
      if (each.cause == Cause::call && each.kind != kInbound) peer_in(peers, each.target);
    }
  }
  for (const auto& [socket, connection] : connections_) {
    PeerTotals* peer = find_in(peers, connection.peer);
    if (peer == nullptr) continue;
    if (!peer->link.round_trip) peer->link.round_trip = connection.link.round_trip;
    peer->link.is_unacknowledged |= connection.link.is_unacknowledged;
  }
  for (auto& [target, peer] : peers) {
    if (peer.longest_call == Duration::zero()) peer.name = names_.name_of(target);
    peer.kind = names_.kind_of(target);
  }
  label_calls(report);
}

// The operation must explain most of the wait, so that a call from before whylag came is given no other's.
void Exchanges::label(Causes& causes, Interval time, Tid thread) const {
  for (CauseTime& cause : causes) {
    if (cause.cause != Cause::call || cause.label) continue;
    std::map<std::pair<bool, std::string>, Duration> times;
    for (const Exchange& each : exchanges_) {
      if (each.time.begin > time.end) break;
      const bool is_within = each.time.end >= time.begin && each.time.begin >= time.begin - kAnswerGrace &&
                             (each.is_open || each.is_counted);
      if (is_within && reasons_.name(each.peer).target == cause.target)
        times[{each.thread == thread, each.operation ? *each.operation : ""}] += each.time.overlap(time);
    }
    if (!times.empty() && times.rbegin()->first.first)
      std::erase_if(times, [](const auto& entry) { return !entry.first.first; });
    std::erase_if(times, [&](const auto& entry) { return entry.second <= cause.time / 2; });
    if (times.size() == 1) cause.label = std::make_shared<const CallLabel>(CallLabel{{}, times.begin()->first.second});
  }
}

}  // namespace whylag::analysis
