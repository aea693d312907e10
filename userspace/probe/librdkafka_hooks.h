#pragma once

#include <set>
#include <string>
#include <utility>

#include "probe/programs.h"

namespace whylag::probe {

// The breakpoints in one process's copies of librdkafka.
class LibrdkafkaHooks {
 public:
  LibrdkafkaHooks(const Programs& programs, Pid pid) : programs_(&programs), pid_(pid) {}

  // Hooks the copies that are not yet hooked. An error says why the process has no hooks, with the remedy.
  Result<> attach();
  // The application's own function, to which the callback API hands records.
  void attach_to_callback(std::uint64_t address);
  // The hook that names the record of a poll that was already under way. It costs time on every record.
  Breakpoints release_late_record_hook() { return std::exchange(late_record_hook_, {}); }

 private:
  Result<bool> attach_to_file(const Descriptor& file);

  const Programs* programs_;
  Pid pid_;
  Breakpoints hooks_;
  Breakpoints late_record_hook_;
  std::set<std::string> searched_files_;
  std::set<std::uint64_t> callbacks_;
  bool is_hooked_ = false;
};

}  // namespace whylag::probe
