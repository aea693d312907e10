#pragma once

#include <map>
#include <optional>
#include <set>

#include "protocols/kafka/compression.h"
#include "protocols/kafka/decoded.h"
#include "protocols/kafka/fetch.h"

namespace whylag::kafka {

// One connection's fetches. In a session both sides leave out what has not changed, so that is remembered here.
// After a late attach a partition is known from when it first changes.
class FetchSession {
 public:
  void on_request(const FetchRequest& request, Decoded& out);
  void on_response(const FetchRequest& request, const FetchResponse& response, Inflater& inflater, Decoded& out);

 private:
  struct Partition {
    std::optional<Offset> asked;
    std::optional<Offset> end;
    bool has_failed = false;  // so silence about it does not mean that it has nothing new
  };

  // For the partitions that a response leaves out.
  void fail_the_rest(const std::set<TopicPartition>& mentioned, ErrorCode error, Decoded& out);
  void repeat_the_rest(const std::set<TopicPartition>& mentioned, Decoded& out) const;

  std::map<TopicPartition, Partition> partitions_;
  bool was_seen_to_open_ = false;
};

}  // namespace whylag::kafka
