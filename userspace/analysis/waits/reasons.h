#pragma once

#include "analysis/bounds.h"
#include "analysis/time_limits.h"

namespace whylag::analysis {

// A cause with its target, which `Reasons` can name.
struct Reason {
  std::uint64_t target : 56 = 0;
  Cause cause : 8 = Cause::unknown;

  auto operator<=>(const Reason&) const = default;
};

namespace reason {
inline constexpr Reason cpu{0, Cause::cpu}, sleep{0, Cause::sleep}, idle{0, Cause::idle}, lock{0, Cause::lock},
    disk{0, Cause::disk}, rebalance{0, Cause::rebalance}, stopped{0, Cause::stopped}, batching{0, Cause::batching},
    gc{0, Cause::gc}, unknown{0, Cause::unknown}, throttled{1, Cause::cpu_wait}, contended{2, Cause::cpu_wait},
    before_window{1, Cause::unknown}, lost_events{2, Cause::unknown}, handed_off{3, Cause::unknown};
constexpr Reason of(Delay delay) { return {static_cast<std::uint8_t>(delay), Cause::delivery}; }
}  // namespace reason

class Tally {
 public:
  struct Amount {
    Reason reason;
    Span time{};
    std::uint64_t count = 0;
  };

  void add(Reason reason, Span time, std::uint64_t count = 0);
  void add(const Tally& other, double weight = 1);
  void remove(Reason reason) {
    std::erase_if(amounts_, [reason](const Amount& each) { return each.reason == reason; });
  }

  [[nodiscard]] Span total(std::optional<Cause> only = std::nullopt) const;
  [[nodiscard]] const std::vector<Amount>& amounts() const { return amounts_; }

 private:
  std::vector<Amount> amounts_;  // by reason
};

// One process's targets. Those that there is no room for, or that have been forgotten, are all "other".
class Reasons {
 public:
  struct Name {
    std::string target;
    std::string kind = {};
    mutable int unused_periods = 0;
  };

  Reasons();

  // A peer's kind may be learnt after its first wait, so it does not tell reasons apart; `purpose` does, and stands in
  // for the kind.
  Reason find(Cause cause, const std::string& target, std::string_view kind = {}, std::string_view purpose = {});
  // Once a period. Where a cause has many targets, those that have long been neither found nor named are forgotten.
  void forget_unused();

  [[nodiscard]] bool is_known(Reason reason) const { return reason.target == 0 || names_.contains(reason); }
  void keep(Reason reason) const { name(reason).unused_periods = 0; }
  [[nodiscard]] const Name& name(Reason reason) const;
  [[nodiscard]] CauseTime describe(Reason reason, Duration time) const {
    return {reason.cause, name(reason).target, name(reason).kind, time};
  }
  // Largest first, without those that took no time.
  [[nodiscard]] Causes list(const Tally& tally, double divisor = 1) const;

 private:
  std::map<Reason, Name> names_;
  Name none_;
  Name other_{"other"};
  std::map<std::tuple<Cause, std::string, std::string>, Reason, std::less<>> index_;
  std::map<Cause, std::size_t> targets_;
  std::uint64_t last_target_;
};

}  // namespace whylag::analysis
