#pragma once

#include "runtimes/native/thread_ids.h"
#include "runtimes/python/objects.h"

namespace whylag::runtimes::python {

// The main interpreter's threads, and its lock.
class Threads {
 public:
  Threads(Pid pid, Objects& objects) : ids_(pid), objects_(objects) {}

  // With the address of each one's state.
  const std::map<Tid, Address>& list();
  // Zero if the interpreter does not know the thread.
  Address state_of(Tid thread);
  // Empty unless the threading module has one.
  std::string name_of(Address state);

  [[nodiscard]] bool is_gil(Address futex) const;
  // Zero if it is free, or the thread with this state has just taken it.
  Tid holder_of_gil(Address waiter);

 private:
  Tid thread_with(Address state);
  [[nodiscard]] bool is_listed(Address state) const;

  ThreadIds ids_;
  Objects& objects_;
  std::map<Tid, Address> states_;
  Address active_ = 0;                         // threading's dict of threads
  std::map<Address, Address> thread_objects_;  // by pthread_t
};

}  // namespace whylag::runtimes::python
