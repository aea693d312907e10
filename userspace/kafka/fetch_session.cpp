#include "kafka/fetch_session.h"

#include <set>

#include "kafka/record_batches.h"

namespace whylag::kafka {
namespace {

constexpr std::size_t kMostSessionPartitions = 10'000;

}  // namespace

void FetchSession::on_request(const FetchRequest& request, Decoded& out) {
  if (request.session_epoch <= 0) {
    partitions_.clear();
    was_seen_to_open_ = true;
  }
  for (const TopicPartition& partition : request.forgotten) partitions_.erase(partition);
  for (const auto& [partition, offset] : request.offsets) {
    if (offset >= 0 && (partitions_.size() < kMostSessionPartitions || partitions_.contains(partition))) {
      partitions_[partition].asked = offset;
    }
  }
  Fetching fetching{
      {}, std::max<Duration>(request.max_wait, {}), request.min_bytes, request.read_committed && !was_seen_to_open_};
  for (const auto& [partition, known] : partitions_) {
    if (known.asked) fetching.offsets.push_back({partition, *known.asked});
  }
  out.add(std::move(fetching));
}

void FetchSession::on_response(const FetchRequest& request, const FetchResponse& response, Inflater& inflater,
                               Decoded& out) {
  std::set<TopicPartition> mentioned;
  for (const FetchedPartition& data : response.partitions) {
    const bool is_stable_known = request.read_committed && data.last_stable_offset >= 0;
    const Offset end = is_stable_known ? data.last_stable_offset : data.high_watermark;
    if (!mentioned.insert(data.partition).second || data.error != ErrorCode::none || end < 0) continue;
    const auto known = partitions_.find(data.partition);
    if (known != partitions_.end()) known->second.end = end;
    Batches batches =
        read_record_batches(data, known == partitions_.end() ? 0 : known->second.asked.value_or(0), inflater);
    out.errors += batches.errors;
    out.add(Fetched{data.partition, end, std::move(batches.batches), data.high_watermark});
  }

  // A throttled response is empty whatever there is to read.
  if (request.session_epoch > 0 && response.error == ErrorCode::none && response.throttle.count() <= 0) {
    for (const auto& [partition, known] : partitions_) {
      const auto end = known.end || !mentioned.empty() ? known.end : known.asked;
      if (end && !mentioned.contains(partition)) out.add(Fetched{partition, *end, {}});
    }
  }
  out.add(FetchAnswered{std::max<Duration>(response.throttle, {})});
}

}  // namespace whylag::kafka
