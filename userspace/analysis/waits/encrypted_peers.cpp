#include "analysis/waits/encrypted_peers.h"

#include <utility>

namespace whylag::analysis {
namespace {

constexpr std::size_t kMostEncryptedPeers = 1024;

std::string port_of(const std::string& peer) { return peer.substr(peer.rfind(':') + 1); }

}  // namespace

void EncryptedPeers::add(const Transfer& transfer, Role role) {
  const Target& peer = transfer.peer;
  if (peer.protocol == Protocol::kafka && read_brokers_.size() < kMostEncryptedPeers) read_brokers_.insert(peer.name);
  if (peer.protocol != Protocol::tls || peer.accepted || last_sockets_by_port_.size() >= kMostEncryptedPeers) return;
  const std::string port = port_of(peer.name);
  // A socket that is used again after another has been open beside it.
  auto& [last, before_last] = last_sockets_by_port_[port];
  has_two_connections_ |= peer.inode == before_last;
  if (peer.inode != last) before_last = std::exchange(last, peer.inode);
  if (role == Role::client_broker || role == Role::client_other) broker_ports_.insert(port);
}

bool EncryptedPeers::may_be_broker(const std::string& peer, bool is_multiplexed, bool is_wire_read) const {
  if (is_wire_read) return read_brokers_.contains(peer);
  return has_broker() ? broker_ports_.contains(port_of(peer)) : is_multiplexed;
}

}  // namespace whylag::analysis
