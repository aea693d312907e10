#include "analysis/waits/reasons.h"

namespace whylag::analysis {
namespace {

constexpr std::size_t kTargetsKeptForGood = 200;
constexpr int kPeriodsOfPatience = 30;
constexpr std::uint64_t kOtherTarget = kNames<Delay>.size();

}  // namespace

void Tally::add(Reason reason, Span time, std::uint64_t count) {
  auto amount = std::ranges::lower_bound(amounts_, reason, {}, &Amount::reason);
  if (amount == amounts_.end() || amount->reason != reason) amount = amounts_.insert(amount, {reason});
  amount->time += time;
  amount->count += count;
}

void Tally::add(const Tally& other, double weight) {
  for (const auto& [reason, time, count] : other.amounts_) add(reason, time * weight, count);
}

Span Tally::total(std::optional<Cause> only) const {
  Span total{};
  for (const Amount& amount : amounts_) total += !only || only == amount.reason.cause ? amount.time : Span{};
  return total;
}

Reasons::Reasons()
    : names_{{reason::throttled, {"throttled"}},
             {reason::contended, {"contended"}},
             {reason::before_window, {std::string{kBeforeWindow}}},
             {reason::lost_events, {std::string{kLostEvents}}},
             {reason::handed_off, {std::string{kHandedOff}}}},
      last_target_(kOtherTarget) {
  for (std::uint8_t i = 0; const std::string_view delay : kNames<Delay>) names_[reason::of(Delay{i++})].target = delay;
}

Reason Reasons::find(Cause cause, const std::string& target, std::string_view kind, std::string_view purpose) {
  const std::tuple<Cause, std::string_view, std::string_view> key{cause, target, purpose};
  auto found = index_.find(key);
  if (found == index_.end()) {
    if (targets_[cause] >= kMostTargetsPerCause) return {kOtherTarget, cause};
    ++targets_[cause];
    found = index_.emplace(key, Reason{++last_target_, cause}).first;
    names_[found->second].target = target;
  }
  Name& known = names_.at(found->second);
  if (!purpose.empty()) kind = purpose;
  if (!kind.empty() && kind != known.kind) known.kind = kind;
  known.unused_periods = 0;
  return found->second;
}

void Reasons::forget_unused() {
  std::erase_if(index_, [this, before = targets_](const auto& each) {
    const Reason reason = each.second;
    const int patience = before.at(reason.cause) > kMostTargetsPerCause / 2 ? 1 : kPeriodsOfPatience;
    if (name(reason).unused_periods++ < patience || before.at(reason.cause) <= kTargetsKeptForGood) return false;
    --targets_[reason.cause];
    return names_.erase(reason) > 0;
  });
}

const Reasons::Name& Reasons::name(Reason reason) const {
  return reason.target == 0 ? none_ : is_known(reason) ? names_.at(reason) : other_;
}

Causes Reasons::list(const Tally& tally, double divisor) const {
  Tally named;
  for (const auto& [reason, time, count] : tally.amounts())
    named.add(is_known(reason) ? reason : Reason{kOtherTarget, reason.cause}, time, count);
  Causes causes;
  for (const auto& [reason, total, count] : named.amounts()) {
    const auto time = std::chrono::round<Duration>(total / divisor);
    if (time <= Duration::zero()) continue;
    keep(reason);
    causes.push_back(describe(reason, time));
    if (count > 0) causes.back().count = count;
  }
  std::ranges::stable_sort(causes, std::greater{}, &CauseTime::time);
  return causes;
}

}  // namespace whylag::analysis
