#include "analysis/tasks/unsettled_records.h"

namespace whylag::analysis {
namespace {

bool is_among(const Work& work, const UnsettledRecords::Partitions& partitions) {
  return partitions.empty() || partitions.contains(work.records.front().partition);
}

}  // namespace

void UnsettledRecords::overtake(const std::vector<Record>& records) {
  for (Uncalled& earlier : uncalled_)
    earlier.is_overtaken |= std::ranges::count(records, earlier.work.records.front().partition, &Record::partition) > 0;
}

void UnsettledRecords::settle_finished(Instant before) {
  for (; !finished_.empty() && (finished_.front().end < before || finished_.size() > kMostUncalled);
       finished_.pop_front())
    books_.finish_estimated(finished_.front());
}

// When all calls cease, that is no sign that records have ceased to need them.
void UnsettledRecords::settle_uncalled(Instant before) {
  std::erase_if(uncalled_, [&](const Uncalled& each) {
    if (each.work.end >= before) return false;
    settle(each, each.is_overtaken);
    return true;
  });
}

// Where records overtake one another, a commit may pass one that is not finished.
void UnsettledRecords::settle_committed(const std::map<TopicPartition, Offset>& limits) {
  std::erase_if(uncalled_, [&](const Uncalled& each) {
    const Record& record = each.work.records.front();
    const Offset* limit = find_in(limits, books_.context.topics.named(record.partition));
    if (each.is_overtaken || limit == nullptr || record.offset >= *limit) return false;
    settle(each, true);
    return true;
  });
}

void UnsettledRecords::settle(const Uncalled& record, bool needed_no_call) {
  if (needed_no_call) calls_per_record_.add(0, record.work.records.front().count);
  books_.finish_estimated(record.work);
}

std::vector<Record> UnsettledRecords::take_uncalled_since(Instant time, const Partitions& partitions) {
  std::vector<Record> records;
  std::erase_if(uncalled_, [&](const Uncalled& each) {
    if (each.work.start < time || !is_among(each.work, partitions)) return false;
    records.push_back(each.work.records.front());
    return true;
  });
  return records;
}

std::vector<Record> UnsettledRecords::take_last_finished_since(Instant time, const Partitions& partitions) {
  const auto last = std::find_if(finished_.rbegin(), finished_.rend(),
                                 [&](const Work& each) { return each.end >= time && is_among(each, partitions); });
  if (last == finished_.rend()) return {};
  std::vector<Record> records = std::move(last->records);
  finished_.erase(std::prev(last.base()));
  return records;
}

Record UnsettledRecords::take_oldest_uncalled() {
  Record record = std::move(uncalled_.front().work.records.front());
  uncalled_.pop_front();
  return record;
}

std::vector<Record> UnsettledRecords::take(const std::function<bool(const Record&)>& is_chosen) {
  std::vector<Record> records;
  const auto take_if_chosen = [&](const Work& work) {
    if (!is_chosen(work.records.front())) return false;
    records.push_back(work.records.front());
    return true;
  };
  std::erase_if(finished_, take_if_chosen);
  std::erase_if(uncalled_, [&](const Uncalled& each) { return take_if_chosen(each.work); });
  return records;
}

Instant UnsettledRecords::earliest_uncalled(bool with_overtaken) const {
  Instant earliest = Instant::max();
  for (const auto& [work, is_overtaken] : uncalled_) {
    if (with_overtaken || !is_overtaken) earliest = std::min(earliest, work.start);
  }
  return earliest;
}

std::optional<Instant> UnsettledRecords::uncalled_since() const {
  const auto first = std::ranges::find(uncalled_, false, &Uncalled::is_overtaken);
  return first == uncalled_.end() ? std::nullopt : std::optional{first->work.end};
}

}  // namespace whylag::analysis
