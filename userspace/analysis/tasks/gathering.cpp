#include "analysis/tasks/gathering.h"

namespace whylag::analysis {
namespace {

constexpr std::uint64_t kFewestGathered = 3;

}  // namespace

void Gathering::on_finished(const Work& work) {
  if (work.start <= written_at_) return;
  if (round_.records == 0) round_.time.begin = work.end;
  round_.records += count_of(work.records);
}

void Gathering::on_write(Instant time, Duration budget) {
  Round round = std::exchange(round_, {});
  round.time.end = written_at_ = time;
  const Duration length = time - round.time.begin;
  if (round.records < kFewestGathered || length <= budget) {
    // One round's writes may be several.
    if (last_round_ && time - last_round_->time.end > budget) even_rounds_.vote(false);
    return;
  }
  // The first round was seen only in part, so the second has nothing to be compared with.
  const bool is_even = even_rounds_.weight() < 2 || round.records == last_round_->records ||
                       std::chrono::abs(length - (last_round_->time.length())) <= length / 4;
  even_rounds_.vote(is_even);
  last_round_ = round;
  awaits_commit_ = !is_even;
}

void Gathering::on_commit(Instant time) {
  if (std::exchange(awaits_commit_, false) && time - written_at_ <= kAnswerGrace) even_rounds_.add(1, 0);
}

bool Gathering::is_suspected(Instant now) const {
  return even_rounds_.is_majority() &&
         now - last_round_->time.end <= std::max(kRecentPast, 3 * (last_round_->time.length()));
}

}  // namespace whylag::analysis
