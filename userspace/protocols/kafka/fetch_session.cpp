#include "protocols/kafka/fetch_session.h"

#include "protocols/kafka/record_batches.h"

namespace whylag::kafka {
namespace {

constexpr std::size_t kMostSessionPartitions = 10'000;

// The client opens a new session at once, and loses nothing.
bool only_resets_session(ErrorCode error) {
  return error == ErrorCode::fetch_session_id_not_found || error == ErrorCode::invalid_fetch_session_epoch ||
         error == ErrorCode::fetch_session_topic_id_error;
}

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
  Fetching fetching{.max_wait = std::max<Duration>(request.max_wait, {}),
                    .min_bytes = request.min_bytes,
                    .may_hide_transaction = request.read_committed && !was_seen_to_open_,
                    .forgotten = request.forgotten,
                    .is_whole = was_seen_to_open_};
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
    if (!mentioned.insert(data.partition).second) continue;
    const auto known = partitions_.find(data.partition);
    if (known != partitions_.end()) known->second.has_failed = data.error != ErrorCode::none;
    if (data.error != ErrorCode::none) out.add(FetchFailed{data.partition, name_of(data.error)});
    if (data.error != ErrorCode::none || end < 0) continue;
    if (known != partitions_.end()) known->second.end = end;
    Batches batches =
        read_record_batches(data, known == partitions_.end() ? 0 : known->second.asked.value_or(0), inflater);
    out.errors += batches.errors;
    out.add(Fetched{data.partition, end, std::move(batches.batches), data.high_watermark});
  }

  if (response.error != ErrorCode::none) {
    if (!only_resets_session(response.error)) fail_the_rest(mentioned, response.error, out);
  } else if (request.session_epoch > 0 && response.throttle.count() <= 0) {
    // A throttled response is empty whatever there is to read.
    repeat_the_rest(mentioned, out);
  }
  out.add(FetchAnswered{std::max<Duration>(response.throttle, {})});
}

void FetchSession::fail_the_rest(const std::set<TopicPartition>& mentioned, ErrorCode error, Decoded& out) {
  for (auto& [partition, known] : partitions_) {
    if (mentioned.contains(partition)) continue;
    known.has_failed = true;
    out.add(FetchFailed{partition, name_of(error)});
  }
}

void FetchSession::repeat_the_rest(const std::set<TopicPartition>& mentioned, Decoded& out) const {
  for (const auto& [partition, known] : partitions_) {
    const auto end = known.end || !mentioned.empty() ? known.end : known.asked;
    if (end && !known.has_failed && !mentioned.contains(partition)) out.add(Fetched{partition, *end, {}});
  }
}

}  // namespace whylag::kafka
