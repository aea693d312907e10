#pragma once

#include "output/counters.h"

namespace whylag::output {

// What the daemon knows of itself.
struct DaemonStatus {
  std::string version;
  std::map<std::string, bool> features;
  std::map<std::string_view, std::uint64_t> spans;  // by what became of them
  std::uint64_t failed_requests = 0;
  std::uint64_t sheddings = 0;
  Duration since_collection{};
  bool is_scope_empty = false;
  Duration cpu{};
  std::uint64_t memory_bytes = 0;
};

// Prometheus's text format. The gauges come from `recent`, which has been diagnosed.
std::string to_metrics(const Counters& counters, const std::vector<ConsumerReport>& recent, const DaemonStatus& status);

}  // namespace whylag::output
