#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "whylag/report.h"

namespace whylag::analysis {

// A cause with its target. Those named here are in every table.
enum class Reason : std::uint32_t {
  cpu,
  throttled,
  contended,
  sleep,
  idle,
  rebalance,
  delivery,
  unknown,
  before_window,
  lost_events,
  handed_off,
  stopped,
  batching,
  gc,
};

struct Amount {
  Span time{};
  std::uint64_t count = 0;
};

class Tally {
 public:
  void add(Reason reason, Span time, std::uint64_t count = 0);
  void add(const Tally& other, double weight = 1);
  void relabel(Reason from, Reason to);
  void remove(Reason reason);
  void clear() { amounts_.clear(); }

  [[nodiscard]] Span of(Reason reason) const;
  [[nodiscard]] Span total() const;
  [[nodiscard]] const auto& amounts() const { return amounts_; }

 private:
  using Entry = std::pair<Reason, Amount>;

  std::vector<Entry> amounts_;  // by reason
};

inline constexpr std::size_t kMostTargetsPerCause = 5000;

class Reasons {
 public:
  Reasons();

  // Past kMostTargetsPerCause, new targets all become "other". A peer's kind may be learnt after its first wait,
  // so it does not tell reasons apart; `purpose` does, and stands in for the kind.
  Reason find(Cause cause, const std::string& target = {}, std::string_view kind = {}, std::string_view purpose = {});

  [[nodiscard]] Cause cause_of(Reason reason) const { return entry(reason).cause; }
  [[nodiscard]] const std::string& kind_of(Reason reason) const { return entry(reason).kind; }
  [[nodiscard]] const std::string& target_of(Reason reason) const { return entry(reason).target; }
  // "call 10.2.3.4:5432", or "cpu".
  [[nodiscard]] std::string describe(Reason reason) const;
  // Largest first, without those that took no time.
  [[nodiscard]] Causes list(const Tally& tally, double divisor = 1) const;

  // Where a cause has many targets, frees those that have long been neither found nor listed. Returns each with the
  // "other" that takes its place. It is called once a period.
  std::map<Reason, Reason> retire_unused();
  void keep(Reason reason) const { entry(reason).unused_periods = 0; }

 private:
  struct Entry {
    Cause cause;
    std::string target;
    std::string kind;
    mutable int unused_periods = 0;
  };

  [[nodiscard]] const Entry& entry(Reason reason) const { return entries_.at(static_cast<std::size_t>(reason)); }

  std::vector<Entry> entries_;
  std::map<std::tuple<Cause, std::string, std::string>, Reason, std::less<>> index_;
  std::map<Cause, std::vector<Reason>> retired_;
  std::map<Cause, std::size_t> targets_;
};

}  // namespace whylag::analysis
