#include "analysis/tasks/marks.h"

namespace whylag::analysis {
namespace {

constexpr Offset kMostPartsOfABatch = 64;

// They are taken to have been made evenly between the two.
std::vector<Record> records_between(Offset first, std::optional<WallTime> first_made, const Record& last) {
  std::vector<Record> records;
  const Offset span = last.offset - first;
  const Offset step = span / kMostPartsOfABatch + 1;
  for (Offset offset = first + 1; offset < last.offset && std::in_range<std::int32_t>(span); offset += step) {
    Record& record =
        records.emplace_back(Record{last.partition, offset, last.timestamp,
                                    static_cast<std::uint32_t>(std::min(step, last.offset - offset)), true});
    if (first_made && last.timestamp && first_made < last.timestamp)
      record.timestamp = *first_made + (*last.timestamp - *first_made) / span * (offset - first);
  }
  return records;
}

}  // namespace

Marks::Meaning Marks::on_marked(Instant time, ClientHandle marker, const Record& record, bool follows_work) {
  const bool is_first = !last_.contains(record.partition);
  const bool is_leap = leaps(marker, record);
  const Mark last = std::exchange(open_bounded(last_, record.partition, kMostPartitions),
                                  {record.offset, time, record.timestamp, marker});
  if (is_first) return {.is_finished = follows_work, .is_next = true};
  Meaning meaning{follows_work, false, {}, last.offset + 1 == record.offset, last.time};
  // Workers that each mark their own record overtake one another.
  const bool skips = marker == last.marker && record.offset > last.offset + 1;
  if (skips && follows_work) last_batch_at_ = time;
  meaning.ends_batch = marker == last.marker && record.offset > last.offset && last_batch_at_ >= time - kRecentPast;
  const auto count = static_cast<double>(skips ? record.offset - last.offset : 1);
  batches_.add(meaning.ends_batch ? count : 0, count);
  gaps_.vote(is_leap && !meaning.ends_batch);
  meaning.is_finished |= meaning.ends_batch;
  if (meaning.ends_batch) meaning.passed_over = records_between(last.offset, last.timestamp, record);
  return meaning;
}

bool Marks::leaps(ClientHandle marker, const Record& record) const {
  const Mark* last = find_in(last_, record.partition);
  return last != nullptr && last->marker == marker && record.offset > last->offset + 2;
}

bool Marks::may_be_finished(const TopicPartition& partition, Offset offset) const {
  const Mark* last = find_in(last_, partition);
  return !are_of_batches() || last == nullptr || offset <= last->offset;
}

}  // namespace whylag::analysis
