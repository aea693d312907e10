#include "analysis/tasks/positions.h"

namespace whylag::analysis {

Positions::Taken Positions::follow(Instant time, const ClientState& state, const Context& context) {
  // The classic protocol takes all partitions away for a rebalance, and gives most of them back.
  if (state.membership == ClientState::Membership::joining && state.partitions.empty()) return {};
  Taken taken;
  auto before = std::exchange(partitions_, {});
  for (const ClientState::Partition& read : first_of(state.partitions, kMostPartitions)) {
    auto earlier = before.extract(read.partition);
    Partition& known = partitions_[read.partition] =
        earlier ? std::move(earlier.mapped()) : Partition{.is_newly_assigned = has_read_};
    if (!read.position) continue;
    const bool is_held_back =
        (state.min_bytes > 1 && state.max_wait > context.thresholds().budget_of(read.partition.topic)) ||
        state.throttled_until > time - kQuotaMemory || known.is_newly_assigned;
    if (known.position && known.position < read.position) {
      taken.may_have_waited_unseen |= !take(state, read, known, context.settings.start, taken) && is_held_back;
      known.is_newly_assigned = false;
    }
    // It has had an answer already, and what that held was taken before its first position was read.
    taken.may_have_waited_unseen |= !known.position && known.is_newly_assigned && read.end && read.position > 0;
    known.position = read.position;
    if (read.end) known.ends.add(*read.end, {time, time});
    known.ends.release_before(*read.position);
  }
  has_read_ = true;
  return taken;
}

bool Positions::take(const ClientState& state, const ClientState::Partition& read, const Partition& known,
                     const Clocks& clocks, Taken& taken) {
  Offset next = *known.position;
  const auto take_below = [&](Offset end, std::optional<WallTime> timestamp) {
    end = std::min(end, *read.position);
    if (end <= next || !std::in_range<std::int32_t>(end - next)) return false;
    if (const auto present = known.ends.present_at(end - 1))
      timestamp = std::min(timestamp.value_or(WallTime::max()), clocks.to_wall(*present));
    const auto count = static_cast<std::uint32_t>(end - next);
    taken.records.push_back({state.client, read.partition, std::exchange(next, end), timestamp, {}, {}, {}, {}, count});
    return true;
  };
  bool has_guessed = false;
  for (const BatchHeader& batch : read.batches) {
    has_guessed |= take_below(batch.first_offset, batch.first_timestamp);
    const Offset first = next;
    taken.has_timestamp |= take_below(batch.first_offset + 1, batch.first_timestamp);
    taken.has_timestamp |= take_below(batch.last_offset + 1, batch.last_timestamp);
    if (first != batch.first_offset || next != batch.last_offset + 1 || next == first + 1 || !read.end) continue;
    // A batch leaves its producer only once its last record has been made.
    const FetchedRecord rest{first + 1, batch.last_timestamp, {}, {}, static_cast<std::uint32_t>(next - first - 1)};
    const FetchedBatch fetched{first, next - 1, {{first, batch.first_timestamp}, rest}};
    taken.batches.push_back({state.client_id, state.group, Fetched{read.partition, *read.end, {fetched}}});
  }
  return !take_below(*read.position, std::nullopt) && !has_guessed;
}

}  // namespace whylag::analysis
