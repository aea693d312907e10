#include "kafka/metadata.h"

namespace whylag::kafka {
namespace {

void skip_broker(WireReader& in, int version) {
  in.int32();                     // node ID
  in.string();                    // host
  in.int32();                     // port
  if (version >= 1) in.string();  // rack
}

void skip_partition(WireReader& in, int version) {
  const auto skip_nodes = [&] { in.each([&] { in.int32(); }); };
  in.int16();                      // error
  in.int32();                      // index
  in.int32();                      // leader
  if (version >= 7) in.int32();    // leader epoch
  skip_nodes();                    // replicas
  skip_nodes();                    // in sync
  if (version >= 5) skip_nodes();  // offline
}

}  // namespace

std::vector<TopicNamed> read_metadata_response(WireReader& in, int version) {
  std::vector<TopicNamed> topics;
  if (version >= 3) in.int32();  // throttle time
  in.each_struct([&] { skip_broker(in, version); });
  if (version >= 2) in.string();  // cluster ID
  if (version >= 1) in.int32();   // controller
  in.each_struct([&] {
    in.int16();  // error
    std::string name = in.topic_name();
    const TopicId id = version >= 10 ? in.uuid() : TopicId{};
    if (version >= 1) in.int8();  // internal
    in.each_struct([&] { skip_partition(in, version); });
    if (version >= 8) in.int32();  // authorised operations
    if (id != TopicId{} && !name.empty()) topics.push_back({spell_topic_id(id), std::move(name)});
  });
  return topics;
}

}  // namespace whylag::kafka
