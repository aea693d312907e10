#pragma once

#include <deque>
#include <variant>
#include <vector>

#include "kafka/classic_group.h"
#include "kafka/compression.h"
#include "kafka/fetch.h"
#include "kafka/offsets.h"
#include "whylag/kafka_facts.h"

namespace whylag::kafka {

struct Decoded {
  std::vector<KafkaFact> facts;
  std::uint64_t errors = 0;
};

// One connection's frames, turned into facts. A response means little without its request, so those are kept.
class Conversation {
 public:
  Decoded read(const Chunk& frame, Inflater& inflater);

 private:
  struct Pending {
    std::int32_t correlation_id = 0;
    std::variant<FetchRequest, GroupOffsets, MemberRequest> request;
  };

  void read_request(Api api, const Chunk& frame, WireReader& in, Decoded& out);
  void read_response(Api api, const Chunk& frame, WireReader& in, Inflater& inflater, Decoded& out);

  template <typename Request>
  std::optional<Request> take_request(std::int32_t correlation_id);

  std::deque<Pending> pending_;
  std::string client_id_;
};

}  // namespace whylag::kafka
