#include "analysis/tasks/record_loop.h"

namespace whylag::analysis {
namespace {

constexpr std::size_t kMostLoopRecords = 100'000;

}  // namespace

RecordLoop::RecordLoop(std::vector<Record> returned) : is_poll_known_(!returned.empty()) {
  for (Record& record : returned) unfinished_.emplace(key_of(record), std::move(record));
}

bool RecordLoop::is_unfinished(const Record& record) const {
  return !is_poll_known_ || unfinished_.contains(key_of(record));
}

std::vector<Work> RecordLoop::add(Work work, bool is_real_work) {
  unfinished_.emplace(key_of(work.records.front()), work.records.front());
  withheld_.push_back(std::move(work));
  return !is_real_work && withheld_.size() < kMostLoopRecords ? std::vector<Work>{} : release();
}

std::vector<Work> RecordLoop::release() {
  for (const Work& work : withheld_) {
    unfinished_.erase(key_of(work.records.front()));
    if (finished_.size() < kMostLoopRecords) finished_.push_back(work.records.front());
  }
  return std::exchange(withheld_, {});
}

void RecordLoop::fill_remainder(Work& work) {
  withheld_.clear();
  work.records = unfinished();
  work.looped_over = finished_;
}

std::vector<Record> RecordLoop::unfinished() const {
  std::vector<Record> records;
  records.reserve(unfinished_.size());
  for (const auto& [key, record] : unfinished_) records.push_back(record);
  return records;
}

}  // namespace whylag::analysis
