#pragma once

#include <set>
#include <string>
#include <utility>

#include "clients/returns.h"
#include "probe/programs.h"

namespace whylag::clients {

// The breakpoints in one process's copies of librdkafka.
class LibrdkafkaHooks {
 public:
  LibrdkafkaHooks(const probe::Programs& programs, Pid pid) : programs_(&programs), pid_(pid) {}

  // Hooks the copies that are not yet hooked. An error says why the process has no hooks, with the remedy.
  Result<> attach();
  // The application's own function, to which the callback API hands records.
  void attach_to_callback(std::uint64_t address);
  // The hook that names the record of a poll that was already under way. It costs time on every record.
  probe::Breakpoints release_late_record_hook() { return std::exchange(late_record_hook_, {}); }
  // All that cost time on every record, and the way to put them back.
  probe::Breakpoints release_record_hooks();
  Result<> restore_record_hooks();
  probe::Breakpoints release_all();

 private:
  struct HookedFile {
    Descriptor file;
    std::vector<probe::Site> entries;
    Returns returns;
  };

  Result<bool> attach_to_file(Descriptor file);
  Result<> attach_to_records(const HookedFile& hooked);

  const probe::Programs* programs_;
  Pid pid_;
  std::vector<HookedFile> files_;
  probe::Breakpoints record_hooks_;
  probe::Breakpoints rare_hooks_;
  probe::Breakpoints late_record_hook_;
  std::set<std::string> searched_files_;
  std::set<std::uint64_t> callbacks_;
  std::optional<Error> refusal_;  // of a file that is not searched again
  bool is_hooked_ = false;
};

}  // namespace whylag::clients
