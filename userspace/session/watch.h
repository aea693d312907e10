// What `report`, `top` and `serve` share.
#pragma once

#include <memory>

#include "capture/writer.h"
#include "lookup/lookups.h"
#include "metadata/containers.h"
#include "probe/probe.h"
#include "session/decoding.h"
#include "session/session.h"

namespace whylag::session {

struct Failure {
  Error error;
  bool is_bad_usage = false;
};

// Once a watch is starting, SIGINT, SIGTERM and SIGHUP only set this. A second of the first two ends the program at
// once.
bool is_interrupted();

// Whether the scope holds a process. One that is gone has lost its processes or its cgroup.
enum class Occupancy : std::uint8_t { occupied, empty, gone };

// A live session: the probe and the look-ups, through the decoder and the recorder, within the memory budget.
class Watch {
 public:
  // `command` is the user's, which has been forked. Privileges have been dropped.
  static tl::expected<std::unique_ptr<Watch>, Failure> start(const WatchOptions& options, std::optional<Pid> command,
                                                             std::optional<Periods> periods = std::nullopt);

  // Before the first `collect`.
  void record_to(Descriptor file);
  // Waits for at most `timeout`.
  void collect(Duration timeout);
  // Takes in what is left, and completes the capture.
  void finish();
  // After `finish`, with its verdicts. Only for a watch with no periods.
  Report close() { return session_->close(); }

  [[nodiscard]] const probe::Probe& probe() const { return *probe_; }
  [[nodiscard]] std::size_t consumer_count() const { return session_->consumer_count(); }
  [[nodiscard]] std::uint64_t sheddings() const { return sheddings_; }
  // What was dropped at the last of them. Symbols can be read again.
  [[nodiscard]] std::string_view last_shed() const { return last_shed_; }
  [[nodiscard]] Occupancy occupancy() const { return occupancy_; }
  // Empty while the scope holds a process.
  [[nodiscard]] std::string describe_emptiness() const;
  [[nodiscard]] std::uint64_t memory() const;
  [[nodiscard]] std::optional<Error> recording_failure() const {
    return recorder_ ? recorder_->failure() : std::nullopt;
  }

 private:
  Watch(const WatchOptions& options, History* history);

  void deliver();
  void add_decoded(Event&& event);
  void add(capture::Entry&& entry);
  void follow_clock();
  void follow_scope();
  void limit_memory();
  bool shed_evidence();
  [[nodiscard]] ProbeHealth health() const;

  const WatchOptions& options_;
  History* history_;  // null without periods
  metadata::Containers containers_;
  std::unique_ptr<lookup::Lookups> lookups_;
  std::unique_ptr<probe::Probe> probe_;
  Decoding decoding_;
  std::optional<capture::Writer> recorder_;
  std::optional<Session> session_;
  Duration cpu_at_start_{};
  Duration wall_ahead_{};
  Instant next_scope_check_;
  Instant next_pod_search_;
  Instant next_memory_check_;
  std::uint64_t sheddings_ = 0;
  std::string_view last_shed_;
  Occupancy occupancy_ = Occupancy::occupied;
  bool has_dropped_frames_ = false;
};

}  // namespace whylag::session
