#include "analysis/waits/call_tracker.h"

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
  constexpr std::int16_t kProduce = 0;
  std::string_view purpose = peer.accepted ? kInbound : "";
  if (peer.protocol == Protocol::kafka && api_key == kProduce) purpose = "produce";
  if (peer.protocol == Protocol::kafka && is_commit(api_key)) purpose = "commit";
  return reasons.find(Cause::call, peer.name, peer.protocol == Protocol::unknown ? "" : name_of(peer.protocol),
                      purpose);
}

CallTracker::Socket& CallTracker::socket_at(Instant time, std::uint64_t inode) {
  if (sockets_.size() >= kMostSockets && !sockets_.contains(inode)) end(sockets_.begin()->second, time);
  return open_bounded(sockets_, inode, kMostSockets);
}

void CallTracker::begin(Socket& socket, const Call& call) {
  socket.last_call.emplace(call).id = CallId{++calls_};
  listener_(call.sent, *socket.last_call);
}

void CallTracker::end(Socket& socket, Instant time, Call::State state) const {
  if (!socket.is_awaited()) return;
  socket.last_call->state = state;
  listener_(std::max(time, socket.last_call->sent), *socket.last_call);
}

Reason CallTracker::send(Instant time, Tid thread, const Transfer& transfer, bool is_new_request) {
  const Target& target = transfer.peer;
  const Reason reason = reason_of_call(target, transfer.api_key, reasons_);
  Socket& socket = socket_at(time, target.inode);
  socket.found.reset();
  if (socket.is_awaited() && socket.last_call->kind == Call::Kind::unasked) end(socket, time);
  Peer& traits = peers_[reason];
  traits.answers |= target.protocol != Protocol::unknown && target.protocol != Protocol::tls;
  traits.is_sent_to_again |=
      target.datagram || (socket.is_awaited() && (is_new_request || time - socket.last_call->sent > kLongestRequest));
  if (socket.is_awaited()) return reason;
  const std::uint64_t caller = transfer.goroutine != 0 ? transfer.goroutine : target.inode;
  begin(socket, {thread, reason, kind_of(transfer), caller, time});
  socket.is_datagram = target.datagram;
  return reason;
}

std::optional<Call> CallTracker::receive(Instant came, Tid thread, const Transfer& transfer) {
  Socket& socket = socket_at(came, transfer.peer.inode);
  socket.found.reset();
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

void CallTracker::block(Tid thread, const Wait& wait) {
  const Target& target = wait.target;
  if (target.accepted || target.protocol == Protocol::kafka) return;
  const Reason reason = reason_of_call(target, {}, reasons_);
  peers_[reason].answers = peers_[reason].is_blocked_on = true;
  Socket& socket = socket_at(wait.blocked, target.inode);
  if (!socket.is_awaited()) begin(socket, {thread, reason, Call::Kind::unasked, target.inode, wait.blocked});
  // A driver may wait for one reply in slices. The first was under way when whylag came.
  const bool may_have_timed_out = wait.timeout > Duration::zero() &&
                                  (wait.woken - wait.blocked >= wait.timeout || wait.woken - start_ <= wait.timeout);
  if (!wait.in_progress && (target.datagram || (socket.last_call->kind == Call::Kind::unasked && !may_have_timed_out)))
    end(socket, wait.woken, Call::State::answered);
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
    if (socket.is_datagram && now - socket.last_call->sent > kLongestDatagramCall) end(socket, now);
    if (socket.found) reasons_.keep(socket.found->peer);
    if (socket.is_awaited()) reasons_.keep(socket.last_call->peer);
    if (socket.is_awaited() && socket.last_call->sent < now) open.push_back(*socket.last_call);
  }
  return open;
}

std::optional<Call> CallTracker::find_awaited(std::uint64_t socket, Interval began) const {
  if (const Socket* known = find_in(sockets_, socket))
    return known->found || !known->is_awaited() ? known->found : known->last_call;
  if (socket != 0) return std::nullopt;
  std::optional<Call> only;
  for (const auto& [inode, each] : sockets_) {
    const bool is_request = each.is_awaited() && each.last_call->kind == Call::Kind::request && !each.is_datagram;
    const auto& call = is_request ? each.last_call : each.found;
    if (!call || (!is_request && !each.is_found_unanswered) || !began.contains(call->sent) ||
        peer(call->peer).is_sink())
      continue;
    if (only && only->peer != call->peer) return std::nullopt;
    if (!only || call->sent > only->sent) only = call;
  }
  return only;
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
  if (known == nullptr || !known->is_awaited() || peer(known->last_call->peer).is_sink()) return nullptr;
  return &*known->last_call;
}

}  // namespace whylag::analysis
