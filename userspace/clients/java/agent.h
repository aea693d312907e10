#pragma once

#include <future>
#include <optional>
#include <thread>

#include "probe/options.h"
#include "whylag/descriptor.h"

namespace whylag::clients {

// whylag's hold on the agent in one JVM, which goes inert once this is destroyed or whylag is killed.
class JvmAgent {
 public:
  // Loads or wakes the agent in the background.
  JvmAgent(Pid pid, const probe::Options& options, Instant now);

  void on_ready() { outcome_ = Result<>{}; }
  // Nothing until the agent has answered, or that has been given up. An error says why, with the remedy.
  const std::optional<Result<>>& outcome(Instant now);

 private:
  Instant deadline_;
  std::future<Result<Descriptor>> attempt_;
  Descriptor lease_;
  std::optional<Result<>> outcome_;
  std::jthread thread_;
};

}  // namespace whylag::clients
