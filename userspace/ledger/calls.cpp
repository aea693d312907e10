#include "ledger/calls.h"

namespace whylag::ledger {
namespace {

constexpr std::size_t kMostSockets = 256;

// Inode numbers rise, so the first socket is the oldest.
template <typename Map>
void forget_oldest(Map& by_socket) {
  if (by_socket.size() > kMostSockets) by_socket.erase(by_socket.begin());
}

}  // namespace

bool Calls::send(Instant time, const Target& peer, Reason reason) {
  const auto earlier = requests_.find(peer.inode);
  if (earlier != requests_.end() && !earlier->second.answered) return false;
  const auto known = has_replied_.find(peer.inode);
  const bool expects_reply =
      known != has_replied_.end() ? known->second : !peer.datagram || peer.protocol == Protocol::dns;
  requests_[peer.inode] = {reason, time, false, expects_reply};
  forget_oldest(requests_);
  return true;
}

std::optional<Reason> Calls::receive(Instant time, const Target& peer, Reason reason) {
  has_replied_[peer.inode] = true;
  forget_oldest(has_replied_);
  const auto request = requests_.find(peer.inode);
  if (request == requests_.end()) return std::nullopt;
  request->second.answered = true;
  last_exchange_ = {reason, request->second.sent, time};
  return reason;
}

std::optional<Exchange> Calls::unanswered(std::uint64_t socket) const {
  const auto request = requests_.find(socket);
  if (request == requests_.end() || request->second.answered) return std::nullopt;
  return Exchange{request->second.reason, request->second.sent, {}};
}

void Calls::end_work() {
  for (const auto& [socket, request] : requests_) {
    has_replied_.try_emplace(socket, false);
    forget_oldest(has_replied_);
  }
  requests_.clear();
}

std::vector<Reason> Calls::awaited() const {
  std::vector<Reason> reasons;
  for (const auto& [socket, request] : requests_) {
    if (!request.answered && request.expects_reply) reasons.push_back(request.reason);
  }
  return reasons;
}

}  // namespace whylag::ledger
