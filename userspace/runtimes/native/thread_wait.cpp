#include "runtimes/native/thread_wait.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/syscall.h>

#include <sstream>

#include "runtimes/native/procfs.h"

namespace whylag::runtimes {
namespace {

std::string file_of_thread(Pid pid, Tid thread, std::string_view name) {
  const std::string path = proc_path(pid, fmt::format("task/{}/{}", static_cast<std::uint32_t>(thread), name));
  return Memory{Descriptor{open(path.c_str(), O_RDONLY | O_CLOEXEC)}}.text_at(0, 256);
}

// How often it has been given a CPU, or where the kernel does not count that, how often it has left one.
std::uint64_t turns_of_thread(Pid pid, Tid thread) {
  const std::string times = file_of_thread(pid, thread, "schedstat");
  if (const std::uint64_t turns = std::strtoull(times.c_str() + (times.rfind(' ') + 1), nullptr, 10)) return turns;
  const Pid alone{static_cast<std::uint32_t>(thread)};
  return status_number(alone, "voluntary_ctxt_switches").value_or(0) +
         status_number(alone, "nonvoluntary_ctxt_switches").value_or(0);
}

}  // namespace

// The file has "running", or a call's number, its arguments if it is in one, the stack pointer and the instruction.
std::optional<ThreadWait> ThreadWait::of(Pid pid, Tid thread) {
  ThreadWait wait{pid, thread};
  wait.turns_ = turns_of_thread(pid, thread);
  const std::string line = file_of_thread(pid, thread, "syscall");
  if (line.empty()) return std::nullopt;
  std::istringstream words{line};
  if (!(words >> wait.call_ >> std::hex >> wait.first_argument_)) return wait;
  wait.instruction_ = wait.first_argument_;
  for (Address word = 0; words >> word;) wait.stack_pointer_ = std::exchange(wait.instruction_, word);
  return wait;
}

bool ThreadWait::is_unbroken() const {
  return is_blocked() && !file_of_thread(pid_, thread_, "syscall").starts_with("running") &&
         turns_of_thread(pid_, thread_) == turns_;
}

// A timed wait that a stop has interrupted goes on under another number, with the same arguments.
Address ThreadWait::futex() const {
  return is_blocked() && (call_ == SYS_futex || call_ == SYS_restart_syscall) ? first_argument_ : 0;
}

bool ThreadWait::is_sleeping() const {
  return is_blocked() && (call_ == SYS_nanosleep || call_ == SYS_clock_nanosleep);
}

bool ThreadWait::may_be_idle() const {
#ifdef SYS_epoll_wait
  if (is_blocked() && call_ == SYS_epoll_wait) return true;
#endif
  return futex() != 0 || (is_blocked() && call_ == SYS_epoll_pwait);
}

std::string name_of_thread(Pid pid, Tid thread) {
  const std::string line = file_of_thread(pid, thread, "comm");
  return line.substr(0, line.rfind('\n'));
}

}  // namespace whylag::runtimes
