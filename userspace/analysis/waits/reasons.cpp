#include "analysis/waits/reasons.h"

#include <algorithm>
#include <utility>

namespace whylag::analysis {

namespace {

constexpr std::size_t kTargetsKeptForGood = 200;
constexpr int kPeriodsOfPatience = 30;
constexpr std::string_view kOtherTargets = "other";

}  // namespace

void Tally::add(Reason reason, Span time, std::uint64_t count) {
  auto entry = std::ranges::lower_bound(amounts_, reason, {}, &Entry::first);
  if (entry == amounts_.end() || entry->first != reason) entry = amounts_.insert(entry, {reason, {}});
  entry->second.time += time;
  entry->second.count += count;
}

void Tally::add(const Tally& other, double weight) {
  for (const auto& [reason, amount] : other.amounts_) add(reason, amount.time * weight, amount.count);
}

void Tally::relabel(Reason from, Reason to) {
  const auto entry = std::ranges::find(amounts_, from, &Entry::first);
  if (entry == amounts_.end()) return;
  const Amount amount = entry->second;
  amounts_.erase(entry);
  add(to, amount.time, amount.count);
}

void Tally::remove(Reason reason) {
  std::erase_if(amounts_, [reason](const Entry& entry) { return entry.first == reason; });
}

Span Tally::of(Reason reason) const {
  const auto found = std::ranges::lower_bound(amounts_, reason, {}, &Entry::first);
  return found == amounts_.end() || found->first != reason ? Span{} : found->second.time;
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
  for (const Cause cause : {Cause::stopped, Cause::batching, Cause::gc}) find(cause);
}

Reason Reasons::find(Cause cause, const std::string& target, std::string_view kind, std::string_view purpose) {
  std::tuple<Cause, std::string_view, std::string_view> key{cause, target, purpose};
  auto found = index_.find(key);
  if (found == index_.end() && targets_[cause] >= kMostTargetsPerCause) {
    key = {cause, kOtherTargets, ""};
    kind = purpose = {};
    found = index_.find(key);
  }
  if (found == index_.end()) {
    std::vector<Reason>& free = retired_[cause];
    if (free.empty()) {
      free.push_back(static_cast<Reason>(entries_.size()));
      entries_.emplace_back();
    }
    found = index_.emplace(key, free.back()).first;
    entries_.at(static_cast<std::size_t>(free.back())) = {cause, std::get<1>(found->first), {}};
    free.pop_back();
    ++targets_[cause];
  }
  Entry& known = entries_.at(static_cast<std::size_t>(found->second));
  if (!purpose.empty()) kind = purpose;
  if (!kind.empty() && kind != known.kind) known.kind = kind;
  known.unused_periods = 0;
  return found->second;
}

std::map<Reason, Reason> Reasons::retire_unused() {
  std::map<Reason, Reason> replaced;
  const auto before = targets_;
  for (auto each = index_.begin(); each != index_.end();) {
    const Reason reason = each->second;
    const Cause cause = entry(reason).cause;
    const int patience = before.at(cause) > kMostTargetsPerCause / 2 ? 1 : kPeriodsOfPatience;
    const bool is_kept = entry(reason).unused_periods++ < patience || reason <= Reason::gc ||
                         entry(reason).target == kOtherTargets || before.at(cause) <= kTargetsKeptForGood;
    if (is_kept) {
      ++each;
      continue;
    }
    replaced[reason] = find(cause, std::string{kOtherTargets});
    each = index_.erase(each);
    --targets_[cause];
  }
  for (const auto& [reason, other] : replaced) retired_[cause_of(reason)].push_back(reason);
  return replaced;
}

std::string Reasons::describe(Reason reason) const {
  const Entry& described = entry(reason);
  const std::string& target = described.target;
  return std::string{name_of(described.cause)} + (target.empty() ? "" : " ") +
         (described.kind == kInbound ? target.substr(0, target.rfind(':')) : target);
}

Causes Reasons::list(const Tally& tally, double divisor) const {
  Causes causes;
  for (const auto& [reason, amount] : tally.amounts()) {
    const auto time = std::chrono::round<Duration>(amount.time / divisor);
    if (time <= Duration::zero()) continue;
    const Entry& listed = entry(reason);
    keep(reason);
    causes.push_back({listed.cause, listed.target, listed.kind, time, std::nullopt});
    if (amount.count > 0) causes.back().count = amount.count;
  }
  std::ranges::stable_sort(causes, std::greater{}, &CauseTime::time);
  return causes;
}

}  // namespace whylag::analysis
