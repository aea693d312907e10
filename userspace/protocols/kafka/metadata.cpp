#include "protocols/kafka/metadata.h"

#include <fmt/format.h>

#include <map>

namespace whylag::kafka {
namespace {

// DNS allows no more. It is bounded because an address is copied to each partition that its broker leads.
constexpr std::size_t kLongestHostName = 253;

using Addresses = std::map<std::int32_t, std::string>;

void read_broker(WireReader& in, int version, Addresses& addresses) {
  const std::int32_t node = in.int32();
  const std::string host = in.string().substr(0, kLongestHostName);
  const std::int32_t port = in.int32();
  if (version >= 1) in.string();  // rack
  const bool is_ipv6 = host.find(':') != std::string::npos;
  addresses[node] = is_ipv6 ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

TopicDescribed::Partition read_partition(WireReader& in, int version, const Addresses& addresses) {
  const auto skip_nodes = [&] { in.each([&] { in.int32(); }); };
  in.int16();  // error
  const std::int32_t number = in.int32();
  const auto leader = addresses.find(in.int32());
  if (version >= 7) in.int32();    // leader epoch
  skip_nodes();                    // replicas
  skip_nodes();                    // in sync
  if (version >= 5) skip_nodes();  // offline
  return {number, leader == addresses.end() ? "" : leader->second};
}

}  // namespace

MetadataResponse read_metadata_response(WireReader& in, int version) {
  MetadataResponse response;
  Addresses addresses;
  if (version >= 3) in.int32();  // throttle time
  in.each_struct([&] { read_broker(in, version, addresses); });
  if (version >= 2) in.string();  // cluster ID
  if (version >= 1) in.int32();   // controller
  in.each_struct([&] {
    TopicDescribed& topic = response.topics.emplace_back();
    if (const ErrorCode error{in.int16()}; error != ErrorCode::none) topic.error = name_of(error);
    topic.topic = in.topic_name();
    const TopicId id = version >= 10 ? in.uuid() : TopicId{};
    if (version >= 1) in.int8();  // internal
    in.each_struct([&] { topic.partitions.push_back(read_partition(in, version, addresses)); });
    if (version >= 8) in.int32();  // authorised operations
    if (topic.topic.empty()) {
      topic.topic = spell_topic_id(id);
    } else if (id != TopicId{}) {
      response.names.push_back({spell_topic_id(id), topic.topic});
    }
  });
  return response;
}

}  // namespace whylag::kafka
