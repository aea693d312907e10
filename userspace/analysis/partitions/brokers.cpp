#include "analysis/partitions/brokers.h"

namespace whylag::analysis {
namespace {

// whylag asks no resolver, so of a host that is advertised by name only the port can be compared.
bool may_be(const std::string& advertised, const std::string& address) {
  const bool is_numeric = advertised.find_first_not_of("0123456789.:") == std::string::npos;
  return is_numeric ? advertised == address : port_in(advertised) == port_in(address);
}

}  // namespace

void Brokers::on_traffic(const std::string& broker) {
  refusals_.erase(broker);
  insert_bounded(heard_, broker, kMostPeers);
  insert_bounded(ports_, port_in(broker), kMostPeers);
}

bool Brokers::on_tls(const Target& peer, Role role, bool may_consume) {
  if (role == Role::client_broker || role == Role::client_other)
    insert_bounded(tls_ports_, port_in(peer.name), kMostPeers);
  auto& [last, before_last] = open_bounded(last_sockets_by_port_, port_in(peer.name), kMostPeers);
  const bool is_one_of_two = peer.inode == before_last;
  if (peer.inode != last) before_last = std::exchange(last, peer.inode);
  return tls_ports_.contains(port_in(peer.name)) || (may_consume && is_one_of_two);
}

bool Brokers::may_include(const std::string& tls_peer, bool is_multiplexed, bool is_wire_read) const {
  if (is_wire_read) return heard_.contains(tls_peer);
  return tls_ports_.empty() ? is_multiplexed : tls_ports_.contains(port_in(tls_peer));
}

bool Brokers::has_tls_port(const std::string& peer) const {
  return !tls_ports_.empty() && tls_ports_.contains(port_in(peer));
}

void Brokers::on_port(std::uint16_t port) {
  for (auto* ports : {&ports_, &tls_ports_}) insert_bounded(*ports, std::to_string(port), kMostPeers);
}

void Brokers::on_refused(Instant time, const std::string& peer) {
  open_bounded(refusals_, peer, kMostPeers).extend(time);
}

void Brokers::on_described(Instant time, const TopicDescribed& topic) {
  for (const auto& partition : topic.partitions) {
    if (!partition.leader.empty()) insert_bounded(ports_, port_in(partition.leader), kMostPeers);
  }
  Topic& known = open_bounded(topics_, topic.topic, kMostDescribedTopics);
  known = {topic, time, known.lacks_leader};
  known.described.partitions.resize(std::min(topic.partitions.size(), kMostPartitions));
  known.lacks_leader.extend(time);
  if (std::ranges::count(topic.partitions, "", &TopicDescribed::Partition::leader) == 0) known.lacks_leader = {};
}

std::map<std::string, Instant> Brokers::refusing(Instant now) const {
  std::map<std::string, Instant> brokers;
  for (const auto& [peer, run] : refusals_) {
    if (run.lasts(now) && ports_.contains(port_in(peer))) brokers[peer] = run.begin;
  }
  return brokers;
}

std::vector<Brokers::Unreachable> Brokers::unreachable(const std::string& topic, Instant now) const {
  const Topic* known = find_in(topics_, topic);
  if (known == nullptr) return {};
  const auto brokers = refusing(now);
  std::vector<Unreachable> partitions;
  for (const auto& partition : known->described.partitions) {
    const TopicPartition key{topic, partition.number};
    if (partition.leader.empty() && known->lacks_leader.lasts(now))
      partitions.push_back({key, {}, known->lacks_leader.begin});
    for (const auto& [broker, since] : brokers) {
      if (may_be(partition.leader, broker)) partitions.push_back({key, broker, since});
    }
  }
  return partitions;
}

std::int32_t Brokers::partitions_of(const std::string& topic) const {
  const Topic* known = find_in(topics_, topic);
  return known == nullptr ? 0 : static_cast<std::int32_t>(known->described.partitions.size());
}

std::map<std::string, std::string> Brokers::topic_errors(Instant now) const {
  std::map<std::string, std::string> errors;
  for (const auto& [name, topic] : topics_) {
    if (!topic.described.error.empty() && now - topic.described_at <= kLongMemory) errors[name] = topic.described.error;
  }
  return errors;
}

}  // namespace whylag::analysis
