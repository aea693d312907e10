#pragma once

#include <deque>
#include <variant>
#include <vector>

#include "protocols/kafka/fetch_session.h"
#include "protocols/kafka/membership.h"

namespace whylag::kafka {

// One connection's frames, turned into facts. A response means little without its request, so those are kept.
class Conversation {
 public:
  Decoded read(const Chunk& frame, Inflater& inflater, bool opens_records = true);

 private:
  using Request =
      std::variant<FetchRequest, GroupOffsets, MemberRequest, ConsumerHeartbeatRequest, std::vector<TopicPartition>>;
  struct Pending {
    std::int32_t correlation_id = 0;
    Request request;
  };

  // Returns the request if its response will need it.
  std::optional<Request> read_request(Api api, int version, WireReader& in, Decoded& out);
  void read_response(Api api, int version, Request& request, WireReader& in, Inflater& inflater, Decoded& out);

  std::deque<Pending> pending_;
  FetchSession session_;
  Reconciliation reconciliation_;
  std::string client_id_;
  RecordsForm form_ = RecordsForm::open;  // of the frame being read
};

}  // namespace whylag::kafka
