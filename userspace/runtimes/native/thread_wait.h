// What the kernel shows of a thread that is not running.
#pragma once

#include <optional>

#include "runtimes/native/memory.h"

namespace whylag::runtimes {

// Whatever is read of a thread between `of` and an `is_unbroken` that holds was read while the thread stood still.
class ThreadWait {
 public:
  // Nothing if the process has no such thread.
  static std::optional<ThreadWait> of(Pid pid, Tid thread);

  [[nodiscard]] bool is_blocked() const { return instruction_ != 0; }
  // It may also be blocked on a page of memory.
  [[nodiscard]] bool is_in_call() const { return is_blocked() && call_ >= 0; }
  // It was blocked, and has not run since.
  [[nodiscard]] bool is_unbroken() const;
  // The same for two waits only if they are one.
  [[nodiscard]] std::uint64_t id() const { return turns_; }
  // Zero unless it waits on one.
  [[nodiscard]] Address futex() const;
  [[nodiscard]] bool is_sleeping() const;
  // On a futex or in epoll, as a pool's thread or an event loop is when it has nothing to do.
  [[nodiscard]] bool may_be_idle() const;
  [[nodiscard]] Address stack_pointer() const { return stack_pointer_; }
  [[nodiscard]] Address instruction() const { return instruction_; }

 private:
  ThreadWait(Pid pid, Tid thread) : pid_(pid), thread_(thread) {}

  Pid pid_;
  Tid thread_;
  std::uint64_t turns_ = 0;
  long call_ = -1;
  Address first_argument_ = 0;
  Address stack_pointer_ = 0;
  Address instruction_ = 0;
};

// The kernel's name for it.
std::string name_of_thread(Pid pid, Tid thread);

}  // namespace whylag::runtimes
