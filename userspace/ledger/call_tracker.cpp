#include "ledger/call_tracker.h"

#include <algorithm>

namespace whylag::ledger {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMostTrackedSockets = 4096;
constexpr Duration kLongestRequest = 50ms;
constexpr Duration kProvokedWithin = 20ms;
// One caller that waits longer, again and again, looks like a loop of long polls. Several look like a pool.
constexpr Duration kPrompt = 500ms;
constexpr Duration kPromptForAPool = 5s;
// A resolver's usual timeout.
constexpr Duration kLongestDatagramCall = 5s;

}  // namespace

CallTracker::Socket& CallTracker::open(Instant time, std::uint64_t inode) {
  if (sockets_.size() >= kMostTrackedSockets && !sockets_.contains(inode)) {
    end_call(sockets_.begin()->second, time);
    sockets_.erase(sockets_.begin());
  }
  return sockets_[inode];
}

Caller& CallTracker::caller_at(std::uint64_t key) {
  if (callers_.size() >= kMostTrackedSockets && !callers_.contains(key)) callers_.erase(callers_.begin());
  return callers_[key];
}

void CallTracker::on_send(Instant time, CallBegun call, const Target& peer) {
  Socket& socket = open(time, peer.inode);
  if (peer.protocol != Protocol::unknown && peer.protocol != Protocol::tls) peers_.try_emplace(call.reason);
  if (peer.datagram || (socket.open_call && time - socket.sent > kLongestRequest)) sinks_.insert(call.reason);
  if (socket.open_call) return;
  socket.has_sent = true;
  if (const auto replied = std::exchange(socket.unasked_reply, std::nullopt); replied && !call.is_commit) {
    sink_({Instant{}, CallBegun{call.thread, call.reason, call.caller, false, true, ++last_id_}});
    sink_({*replied, Ended{last_id_}});
  }
  call.id = ++last_id_;
  socket.open_call = call;
  socket.sent = time;
  if (peer.datagram) datagrams_.emplace_back(time, peer.inode);
  sink_({time, call});
  if (call.is_commit) return;

  Caller& caller = caller_at(call.caller);
  ++caller.calls;
  const auto [arrived, source] = last_arrival_;
  if (arrived > caller.last_reply && time - caller.last_reply > kBackToBack && time - arrived <= kProvokedWithin) {
    ++caller.provoked_by[source];
  }
}

void CallTracker::on_receive(Interval time, std::uint64_t inode) {
  Socket& socket = open(time.end, inode);
  if (!socket.has_sent && !socket.is_new && !socket.unasked_reply) socket.unasked_reply = time.begin;
  if (!socket.open_call) return;
  Peer& peer = peers_[socket.open_call->reason];
  ++peer.replies;
  peer.prompt_replies += time.begin - socket.sent < kPrompt ? 1 : 0;
  peer.prompt_for_a_pool += time.begin - socket.sent < kPromptForAPool ? 1 : 0;
  if (peer.callers.size() < 2) peer.callers.insert(socket.open_call->caller);
  if (const auto caller = callers_.find(socket.open_call->caller); caller != callers_.end())
    caller->second.last_reply = time.end;
  end_call(socket, time.begin);
}

bool CallTracker::on_blocked(const Wait& wait, Reason peer) {
  const auto socket = sockets_.find(wait.target.inode);
  if (socket == sockets_.end() || !socket->second.has_sent) return wait.activity != Activity::read;
  if (const auto caller = callers_.find(wait.target.inode); caller != callers_.end())
    caller->second.is_blocked_on = true;
  peers_.try_emplace(peer);
  const bool is_more = !socket->second.open_call;
  if (wait.target.datagram && !wait.in_progress) end_call(socket->second, wait.woken);
  return is_more;
}

void CallTracker::reset(Instant time, std::uint64_t inode) {
  Socket& socket = open(time, inode);
  end_call(socket, time);
  socket.is_new = true;
}

void CallTracker::expire_datagrams(Instant now) {
  for (; !datagrams_.empty() && now - datagrams_.front().first > kLongestDatagramCall; datagrams_.pop_front()) {
    const auto [sent, inode] = datagrams_.front();
    const auto socket = sockets_.find(inode);
    if (socket != sockets_.end() && socket->second.sent == sent) end_call(socket->second, sent + kLongestDatagramCall);
  }
}

void CallTracker::end_call(Socket& socket, Instant time) {
  if (const auto call = std::exchange(socket.open_call, std::nullopt))
    sink_({std::max(time, socket.sent), Ended{call->id}});
}

bool CallTracker::answers_promptly(Reason peer) const {
  const auto found = peers_.find(peer);
  if (found == peers_.end()) return false;
  const Peer& known = found->second;
  return 2 * (known.callers.size() > 1 ? known.prompt_for_a_pool : known.prompt_replies) > known.replies;
}

}  // namespace whylag::ledger
