#pragma once

#include <optional>
#include <string>
#include <vector>

#include "whylag/budget.h"
#include "whylag/report.h"

namespace whylag::session {

// What is asked of the events, be they live or replayed.
struct Question {
  Thresholds thresholds;
  std::optional<std::string> group;
};

// Where to watch, and with what means.
struct WatchOptions : Question {
  std::vector<Pid> pids;
  std::optional<std::string> cgroup;
  std::optional<std::string> name_space;
  std::optional<std::string> host_root;
  std::optional<std::string> brokers;
  std::optional<std::string> kafka_config;
  bool uprobes = true;
  bool payload = true;
  bool tls = false;
  bool operations = false;
  bool jvm_attach = false;
  std::uint64_t max_memory = 200 << 20;
  Budget budget;
};

}  // namespace whylag::session
