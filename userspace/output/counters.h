#pragma once

#include <functional>

#include "output/targets.h"
#include "whylag/report.h"

namespace whylag::output {

// The labels that every series of a consumer has. Processes that share them are merged.
struct Owner {
  std::string group;
  std::string name_space;
  std::string pod;

  auto operator<=>(const Owner&) const = default;
};

Owner owner_of(const ConsumerReport& consumer);

// Leaves of a process's target what anyone may see.
using Censor = std::function<std::string(Pid, const std::string& target)>;

// What has added up since the probe started, in a bounded number of series.
class Counters {
 public:
  struct Topic {
    double records = 0;
    double over_budget = 0;
    Buckets latency;
    std::map<std::string_view, double> stages;
    std::map<Cause, double> causes;
    Instant last_seen;
  };

  struct Consumer {
    std::map<Cause, Targets<double>> handler_time;
    Targets<Buckets> calls;
    // These two are by target, and only for those that have a series of the handlers' time.
    std::map<std::string, std::map<std::string, double>> call_errors;
    std::map<std::string, std::pair<std::string, std::string>> names_and_kinds;
    std::map<std::string, Topic> topics;
    std::map<Trigger, Buckets> pauses;
    std::map<std::string, double> commit_failures;
    std::map<ExitReason, double> exits{
        {ExitReason::success, 0}, {ExitReason::error, 0}, {ExitReason::signal, 0}, {ExitReason::oom, 0}};
    double rebalances = 0;
    std::size_t partitions = 0;
    Instant last_seen;
  };

  // Targets get what the other series leave of `most_series`.
  Counters(std::size_t most_series, Censor censor) : most_series_(most_series), censor_(std::move(censor)) {}

  void add(const Report& period);

  [[nodiscard]] const std::map<Owner, Consumer>& consumers() const { return consumers_; }
  [[nodiscard]] std::string label_of(Pid pid, const std::string& target, std::string_view kind) const {
    return target_label(censor_(pid, target), kind);
  }
  [[nodiscard]] const ProbeHealth& probe() const { return probe_; }
  [[nodiscard]] std::uint64_t dropped_series() const { return dropped_series_; }

 private:
  // How many series one consumer may have, `other` included.
  struct Room {
    std::size_t for_each_cause = 0;
    std::size_t for_calls = 0;

    [[nodiscard]] std::size_t for_targets_of(Cause cause) const;
  };

  [[nodiscard]] Room room_for_targets() const;
  void add_records(Consumer& counted, const ConsumerReport& consumer, Instant now);
  void add_targets(Consumer& counted, const ConsumerReport& consumer, Room room, Instant now);

  void add_peers(Consumer& counted, const ConsumerReport& consumer) const;

  std::size_t most_series_;
  Censor censor_;
  std::map<Owner, Consumer> consumers_;
  ProbeHealth probe_;
  std::uint64_t dropped_series_ = 0;
};

}  // namespace whylag::output
