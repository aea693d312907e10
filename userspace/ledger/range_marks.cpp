// Marks from a Go client. They name the record of a stall, and say when it is finished, as long as the calls made
// meanwhile begin and end within its work. If they do not, other goroutines are doing the work.
#include <algorithm>

#include "ledger/range_handler.h"
#include "ledger/slow_works.h"

namespace whylag::ledger {

void RangeHandler::on(const GoMark& mark) {
  using Kind = GoMark::Kind;
  if (mark.kind == Kind::suspended) {
    marks_ = {};
    return;
  }
  if (marks_.goroutine.value_or(mark.goroutine) != mark.goroutine) marks_ = {.are_shared = true};
  if (marks_.are_shared) return;
  marks_.goroutine = mark.goroutine;
  if (mark.kind == Kind::poll_entered || mark.kind == Kind::poll_returned) {
    end_marked_work();
    marks_.is_polling = mark.kind == Kind::poll_entered;
    still_since_.reset();
    return;
  }

  const bool is_returned = mark.kind == Kind::record_returned;
  if (!is_returned && marks_.is_polling) return;
  if (is_returned) holdings_.on_marked(holdings_.as_fetched(mark.record.partition, surroundings_.logs), mark.record);
  // A loop over the poll's records takes them over one at a time.
  if (!is_returned && marks_.is_whole_poll) marks_.work.reset();
  if (!is_returned || !marks_.work) begin_marked_work(is_returned);
  marks_.work->records.push_back(mark.record);
  consumer_.progress().adopt(mark.record.partition);
}

bool RangeHandler::is_marked_done(const Holdings::Held& held) const {
  const auto last = marks_.last_done.find(surroundings_.logs.named(held.record.partition));
  return last != marks_.last_done.end() && held.record.offset <= last->second;
}

void RangeHandler::begin_marked_work(bool is_whole_poll) {
  end_marked_work();
  marks_.work = {.handler = kWholeProcess, .start = now_};
  marks_.is_whole_poll = is_whole_poll;
  marks_.began_amid_calls = !calls_.empty();
  marks_.has_call = false;
}

void RangeHandler::end_marked_work() {
  if (!marks_.work) return;
  const bool is_own = !marks_.began_amid_calls && calls_.empty();
  const Span running = marks_.work->causes.total() - marks_.work->causes.of(Reason::contended);
  const bool is_finished = is_own && (marks_.has_call || running >= kNextToNothing);
  if (is_finished) end_stretch();
  Work work = *std::exchange(marks_.work, std::nullopt);
  for (const Record& record : work.records) marks_.last_done[record.partition] = record.offset;
  marks_.other_works += is_own ? 0 : 1;
  if (!is_finished) return;

  ++marks_.own_works;
  forget_stalls_since(work.start);
  work.end = last_finish_ = now_;
  std::vector<Record> earlier = holdings_.take(now_, [&](const Holdings::Held& held) { return is_marked_done(held); });
  for (Record& record : work.records) {
    const auto held = std::ranges::find_if(earlier, [&](const Record& each) {
      return each.offset == record.offset && surroundings_.logs.named(each.partition) == record.partition;
    });
    if (held == earlier.end()) continue;
    record.arrived = held->arrived;
    record.delay = held->delay;
    earlier.erase(held);
  }
  finish(earlier, {}, work.start);
  consumer_.finish(work);
  for (Chain& chain : chains_) chain.call_ends.clear();
}

void RangeHandler::close_marked_work() {
  if (!marks_.work || marks_.began_amid_calls || marks_.other_works > marks_.own_works) return;
  marks_.work->end = now_;
  if (now_ - marks_.work->start < surroundings_.settings.thresholds.slow) return;
  ++marks_.own_works;
  forget_stalls_since(marks_.work->start);
  SlowWork work = describe_work(*marks_.work, surroundings_.reasons);
  work.in_progress = true;
  consumer_.add_stall(kWholeProcess, std::move(work));
}

void RangeHandler::forget_stalls_since(Instant time) {
  std::erase_if(unlisted_stalls_, [time](const Stall& stall) { return stall.time.end > time + kNextToNothing; });
}

}  // namespace whylag::ledger
