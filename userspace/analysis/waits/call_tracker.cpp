#include "analysis/waits/call_tracker.h"

#include <ranges>

namespace whylag::analysis {
namespace {

// OffsetCommit and TxnOffsetCommit.
bool is_commit(std::optional<std::int16_t> api_key) { return api_key == 8 || api_key == 28; }

Call::Kind kind_of(const Transfer& transfer) {
  if (is_commit(transfer.api_key)) return Call::Kind::commit;
  return transfer.api_key || transfer.peer.protocol == Protocol::kafka ? Call::Kind::kafka : Call::Kind::request;
}

}  // namespace

Reason reason_of_call(const Target& peer, std::optional<std::int16_t> api_key, Reasons& reasons) {
  constexpr std::int16_t kProduceKey = 0;
  std::string_view purpose = peer.accepted ? kInbound : "";
  if (peer.protocol == Protocol::kafka && api_key == kProduceKey) purpose = kProduce;
  if (peer.protocol == Protocol::kafka && is_commit(api_key)) purpose = kCommit;
  return reasons.find(Cause::call, peer.name, peer.protocol == Protocol::unknown ? "" : name_of(peer.protocol),
                      purpose);
}

CallTracker::Socket& CallTracker::socket_at(Instant time, std::uint64_t inode) {
  if (sockets_.size() >= kMostSockets && !sockets_.contains(inode)) end(sockets_.begin()->second, time);
  return open_bounded(sockets_, inode, kMostSockets);
}

std::vector<const Call*> CallTracker::Socket::open_calls() const {
  return is_awaited() ? std::vector{&*last_call} : streams.open_calls();
}

void CallTracker::tell(Instant time, Call& call) {
  if (call.is_open()) call.id = CallId{++calls_};
  listener_(time, call);
}

void CallTracker::end(Socket& socket, Instant time, Call::State state) {
  if (state == Call::State::abandoned) socket.streams.abandon(time, tell_);
  if (!socket.is_awaited()) return;
  socket.last_call->state = state;
  tell(std::max(time, socket.last_call->sent), *socket.last_call);
}

Reason CallTracker::send(Instant time, Tid thread, const Transfer& transfer, bool is_new_request, Purpose purpose) {
  const Target& target = transfer.peer;
  const Reason reason = reason_of_call(target, transfer.api_key, reasons_);
  Socket& socket = socket_at(time, target.inode);
  socket.found.reset();
  if (socket.is_awaited() && socket.last_call->kind == Call::Kind::unasked) end(socket, time);
  Peer& traits = peers_[reason];
  traits.answers |= target.protocol != Protocol::unknown && target.protocol != Protocol::tls;
  traits.has_streams |= !transfer.streams.empty();
  traits.is_sent_to_again |=
      target.datagram || (socket.is_awaited() && (is_new_request || time - socket.last_call->sent > kLongestRequest));
  const std::uint64_t caller = transfer.goroutine != 0 ? transfer.goroutine : target.inode;
  const Call call{thread, reason, kind_of(transfer), caller, time, {}, Call::State::open, purpose, target.inode};
  // What it sent before it was known for HTTP/2 may have been no request, but the answer to a ping.
  if (!transfer.streams.empty() && !socket.streams.are_in_use()) end(socket, time);
  socket.streams.send(transfer, call, tell_);
  if (socket.is_awaited() || socket.streams.are_in_use() || transfer.may_have_more_streams) return reason;
  begin(socket, call);
  socket.is_datagram = target.datagram;
  return reason;
}

std::optional<Call> CallTracker::receive(Instant came, Tid thread, const Transfer& transfer) {
  Socket& socket = socket_at(came, transfer.peer.inode);
  socket.found.reset();
  if (socket.streams.are_in_use()) return socket.streams.receive(came, transfer, period_start_, tell_);
  const Protocol protocol = transfer.peer.protocol;
  const bool only_replies = protocol == Protocol::http || protocol == Protocol::mysql;
  const Instant answered_at = std::exchange(socket.answered_at, came);
  if (only_replies && socket.last_call && socket.last_call->state == Call::State::answered &&
      came - answered_at > kBackToBack)
    begin(socket, socket.last_call->continued_from(std::max(answered_at, period_start_)));
  if (!socket.last_call) {
    if (socket.is_new || kind_of(transfer) != Call::Kind::request) return std::nullopt;
    const Reason reason = reason_of_call(transfer.peer, {}, reasons_);
    begin(socket, {thread, reason, Call::Kind::unasked, transfer.peer.inode, start_});
  } else {
    peers_[socket.last_call->peer].answers = true;
  }
  end(socket, came, Call::State::answered);
  return socket.last_call;
}

std::optional<Reason> CallTracker::repeat(Instant sent, Tid thread, const CallsSummed& sum) {
  Socket* socket = find_in(sockets_, sum.socket);
  if (socket == nullptr || !socket->last_call) return std::nullopt;
  end(*socket, sent);
  const Call& last = *socket->last_call;
  Call call{thread, last.peer, Call::Kind::request, last.caller, sent, {}, Call::State::open, last.purpose, sum.socket};
  std::tie(call.count, call.in_calls) = std::pair{std::max(sum.count, 1U), sum.in_calls};
  begin(*socket, call);
  if (sum.count > 0) end(*socket, socket->answered_at = sent + sum.blocked + sum.runnable, Call::State::answered);
  return call.peer;
}

void CallTracker::block(Tid thread, const Wait& wait) {
  const Target& target = wait.target;
  if (target.accepted || target.protocol == Protocol::kafka) return;
  Socket& socket = socket_at(wait.blocked, target.inode);
  if (socket.streams.are_in_use()) return;
  const Reason reason = reason_of_call(target, {}, reasons_);
  peers_[reason].answers = peers_[reason].is_blocked_on = true;
  const Purpose purpose = socket.last_call ? socket.last_call->purpose : Purpose::unknown;
  if (!socket.is_awaited())
    begin(socket, {thread, reason, Call::Kind::unasked, target.inode, wait.blocked, {}, Call::State::open, purpose});
  // A driver may wait for one reply in slices. The first was under way when whylag came.
  const bool may_have_timed_out = wait.timeout > Duration::zero() &&
                                  (wait.woken - wait.blocked >= wait.timeout || wait.woken - start_ <= wait.timeout);
  if (!wait.in_progress && (target.datagram || (socket.last_call->kind == Call::Kind::unasked && !may_have_timed_out)))
    end(socket, socket.answered_at = wait.woken, Call::State::answered);
}

void CallTracker::on_found(Instant time, const CallFound& found) {
  Socket& socket = socket_at(time, found.peer.inode);
  if (found.peer.protocol == Protocol::kafka || (socket.last_call && socket.last_call->kind != Call::Kind::unasked))
    return;
  socket.found = {{}, reason_of_call(found.peer, {}, reasons_), Call::Kind::unasked, found.peer.inode, found.sent};
  socket.is_found_unanswered = found.is_sure;
}

void CallTracker::close(Instant time, std::uint64_t socket) {
  Socket& closed = socket_at(time, socket);
  end(closed, time);
  closed = {.is_new = true};
}

void CallTracker::abandon_calls(Instant time) {
  for (auto& [inode, socket] : sockets_) {
    end(socket, time);
    socket.found.reset();
  }
}

std::vector<Call> CallTracker::end_period(Instant now) {
  std::erase_if(peers_, [this](const auto& each) { return !reasons_.is_known(each.first); });
  std::vector<Call> open;
  for (auto& [inode, socket] : sockets_) {
    if (socket.is_datagram && socket.last_call && now - socket.last_call->sent > kLongestDatagramCall) end(socket, now);
    if (socket.found) reasons_.keep(socket.found->peer);
    for (const Call* call : socket.open_calls()) {
      reasons_.keep(call->peer);
      if (call->sent < now) open.push_back(*call);
    }
  }
  period_start_ = now;
  return open;
}

std::vector<const Call*> CallTracker::may_be_awaited_on(const Socket& socket, Protocol protocol) const {
  std::vector<const Call*> calls = socket.open_calls();
  std::erase_if(calls, [&](const Call* call) {
    const bool is_tls = reasons_.name(call->peer).kind == name_of(Protocol::tls);
    const bool may_be_grpc = call->shares_socket() || (is_tls && !context_.may_be_tls_broker(call->peer));
    return call->kind != Call::Kind::request || (protocol == Protocol::grpc && !may_be_grpc);
  });
  const bool may_be_found =
      socket.found && socket.is_found_unanswered && !socket.has_own_waiter &&
      !context_.brokers.may_include(reasons_.name(socket.found->peer).target, false, !context_.is_wire_hidden) &&
      (protocol != Protocol::grpc || !only_peer_with_streams());
  if (calls.empty() && may_be_found) calls = {&*socket.found};
  return calls;
}

std::optional<Call> CallTracker::find_awaited(std::uint64_t socket, Interval began, Protocol protocol) const {
  const Socket* known = find_in(sockets_, socket);
  if (known != nullptr && !known->streams.are_in_use())
    return known->found || !known->is_awaited() ? known->found : known->last_call;
  if (known == nullptr && socket != 0) return std::nullopt;
  std::optional<Call> only;
  for (const auto& [inode, each] : sockets_) {
    if ((socket != 0 && inode != socket) || each.is_datagram) continue;
    for (const Call* call : may_be_awaited_on(each, protocol)) {
      if (!began.contains(call->sent) || peer(call->peer).is_sink()) continue;
      if (only && only->peer != call->peer) return std::nullopt;
      if (!only || call->sent > only->sent) only = *call;
    }
  }
  return only;
}

std::optional<Reason> CallTracker::only_peer_with_streams() const {
  auto peers = peers_ | std::views::filter([](const auto& entry) { return entry.second.has_streams; });
  return std::ranges::distance(peers) == 1 ? std::optional{peers.front().first} : std::nullopt;
}

std::optional<Reason> CallTracker::last_peer_on(std::uint64_t socket) const {
  const Socket* known = find_in(sockets_, socket);
  return known != nullptr && known->last_call ? std::optional{known->last_call->peer} : std::nullopt;
}

std::optional<Reason> CallTracker::only_peer_called(Interval time) const {
  std::set<Reason> called;
  for (const auto& [inode, socket] : sockets_) {
    const auto& call = socket.last_call;
    if (call && call->kind == Call::Kind::request && call->sent >= std::max(time.begin, time.end - kAnswerGrace))
      called.insert(call->peer);
  }
  const auto is_shared = [this](Reason peer) {
    const std::string& kind = reasons_.name(peer).kind;
    return kind == name_of(Protocol::grpc) || kind == name_of(Protocol::http2) || kind.empty();
  };
  return called.size() == 1 && is_shared(*called.begin()) ? std::optional{*called.begin()} : std::nullopt;
}

std::vector<Call> CallTracker::found_calls(bool are_unanswered) const {
  std::vector<Call> calls;
  for (const auto& [inode, socket] : sockets_) {
    if (socket.found && socket.is_found_unanswered == are_unanswered) calls.push_back(*socket.found);
  }
  return calls;
}

const Call* CallTracker::awaited_on(std::uint64_t socket) const {
  const Socket* known = find_in(sockets_, socket);
  const auto open = known != nullptr ? known->open_calls() : std::vector<const Call*>{};
  return open.empty() || peer(open.front()->peer).is_sink() ? nullptr : open.front();
}

}  // namespace whylag::analysis
