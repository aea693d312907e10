#include "analysis/partitions/rounds.h"

namespace whylag::analysis {
namespace {

constexpr int kFewestCommitsInOrder = 3;

}  // namespace

void Rounds::on_fetched(Instant time, const TopicPartition& partition, const Fetched& fetched) {
  if (fetched.batches.empty() || fetched.batches.front().records.empty()) return;
  if (turns_.size() >= kMostLinks || std::ranges::count(turns_, partition, &Turn::partition) > 0) {
    turns_.clear();
    commits_in_order_ = 0;
  }
  const FetchedRecord& first = fetched.batches.front().records.front();
  const Instant made = first.timestamp ? std::min(context_.settings.instant_of(*first.timestamp), time) : time;
  const Instant* committed_at = find_in(committed_at_, partition);
  has_had_several_ = !turns_.empty();
  fetched_at_ = time;
  turns_.push_back({partition, first.offset, fetched.batches.back().last_offset + 1,
                    std::max(made, committed_at != nullptr ? *committed_at : time)});
}

void Rounds::on_commit(Instant time, const Committed& committed) {
  for (const auto& [partition, offset] : committed.offsets) {
    const bool is_in_order = committed.offsets.size() == 1 && !turns_.empty() &&
                             turns_.front().partition == partition && turns_.front().end == offset;
    commits_in_order_ =
        is_in_order ? std::min(commits_in_order_ + (has_had_several_ ? 1 : 0), kFewestCommitsInOrder) : 0;
    std::erase_if(turns_, [&key = partition](const Turn& each) { return each.partition == key; });
    open_bounded(committed_at_, partition, kMostPartitions) = time;
  }
}

std::vector<Rounds::Waiting> Rounds::waiting() const {
  if (commits_in_order_ < kFewestCommitsInOrder || turns_.empty() || !has_had_several_) return {};
  std::vector<Waiting> all{{std::nullopt, fetched_at_}};
  for (auto turn = std::next(turns_.begin()); turn != turns_.end(); ++turn)
    all.push_back({PartitionOffset{turn->partition, turn->first}, turn->waits_since});
  return all;
}

}  // namespace whylag::analysis
