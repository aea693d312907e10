#pragma once

#include <set>

#include "runtimes/python/activations.h"
#include "runtimes/tasks.h"

namespace whylag::runtimes::python {

// The tasks of every event loop, where they are of the class that is written in C.
class AsyncioTasks {
 public:
  struct Chain {
    std::string name;
    Activations activations;  // of one that is running, only its outermost
    bool is_running = false;
    Address loop = 0;
    Address future = 0;             // zero if it waits only for its turn
    std::string awaited_task = {};  // the future's name, if that is a task

    bool operator==(const Chain&) const = default;
  };

  explicit AsyncioTasks(Objects& objects) : objects_(objects) {}

  std::vector<ListedTask> list(const std::map<Tid, Address>& thread_states);
  // Nothing if it has ended.
  std::optional<Chain> read(TaskId task);

 private:
  // An address is soon used again, but a name that asyncio gives is not.
  struct Identity {
    Address task = 0;
    Address coroutine = 0;
    Address code = 0;
    Address frame = 0;
    std::string name;

    auto operator<=>(const Identity&) const = default;
  };

  void forget_ended(const std::set<Address>& present);
  std::vector<Address> tasks_in_set();
  std::vector<Address> tasks_of_thread(Address state);
  bool is_task(Address object);
  std::optional<Identity> identify(Address task);
  Chain follow(const Identity& identity);

  Objects& objects_;
  Address module_ = 0;
  std::map<TaskId, Identity> listed_;
  std::uint64_t last_number_ = 0;
  std::uint64_t listings_ = 0;
};

}  // namespace whylag::runtimes::python
