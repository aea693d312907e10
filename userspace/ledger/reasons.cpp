#include "ledger/reasons.h"

#include <algorithm>

namespace whylag::ledger {

void Tally::add(Reason reason, Span time, std::uint64_t count) {
  Amount& amount = amounts_[reason];
  amount.time += time;
  amount.count += count;
}

void Tally::add(const Tally& other, double weight) {
  for (const auto& [reason, amount] : other.amounts_) add(reason, amount.time * weight, amount.count);
}

void Tally::relabel(Reason from, Reason to) {
  if (const auto entry = amounts_.extract(from)) add(to, entry.mapped().time, entry.mapped().count);
}

Span Tally::of(Reason reason) const {
  const auto found = amounts_.find(reason);
  return found == amounts_.end() ? Span{} : found->second.time;
}

Span Tally::total() const {
  Span total{};
  for (const auto& [reason, amount] : amounts_) total += amount.time;
  return total;
}

// In the order of the enumeration.
Reasons::Reasons() {
  find(Cause::cpu);
  find(Cause::cpu_wait, "throttled");
  find(Cause::cpu_wait, "contended");
  for (const Cause cause : {Cause::sleep, Cause::idle, Cause::rebalance, Cause::delivery, Cause::unknown}) find(cause);
  for (const std::string_view target : {kBeforeWindow, kLostEvents, kHandedOff})
    find(Cause::unknown, std::string{target});
  find(Cause::gc);
}

Reason Reasons::find(Cause cause, const std::string& target, std::string_view kind, std::string_view purpose) {
  std::tuple key{cause, target, std::string{purpose}};
  auto found = index_.find(key);
  if (found == index_.end() && targets_[cause] >= kMostTargetsPerCause) {
    key = {cause, "other", ""};
    kind = purpose = {};
    found = index_.find(key);
  }
  if (found == index_.end()) {
    found = index_.emplace(key, static_cast<Reason>(entries_.size())).first;
    entries_.push_back({cause, std::get<1>(key), {}});
    ++targets_[cause];
  }
  if (!purpose.empty()) kind = purpose;
  if (!kind.empty()) entries_.at(static_cast<std::size_t>(found->second)).kind = kind;
  return found->second;
}

std::string Reasons::describe(Reason reason) const {
  const Entry& described = entry(reason);
  return std::string{name_of(described.cause)} + (described.target.empty() ? "" : " " + described.target);
}

Causes Reasons::list(const Tally& tally, double divisor) const {
  Causes causes;
  for (const auto& [reason, amount] : tally.amounts()) {
    const auto time = std::chrono::round<Duration>(amount.time / divisor);
    if (time <= Duration::zero()) continue;
    const Entry& listed = entry(reason);
    causes.push_back({listed.cause, listed.target, listed.kind, time, std::nullopt});
    if (amount.count > 0) causes.back().count = amount.count;
  }
  std::ranges::stable_sort(causes, std::greater{}, &CauseTime::time);
  return causes;
}

}  // namespace whylag::ledger
