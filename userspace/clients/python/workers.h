#pragma once

#include "clients/client.h"
#include "clients/python/callees.h"

namespace whylag::clients::python {

// Finds the asyncio tasks and the threads to which records are handed, by the code of the loops that take the records:
// one that such a loop starts or submits to, or one that loops over a queue into which such a loop puts. A framework's
// are found by the records that they have.
class Workers {
 public:
  // Each is of the task that `tasks` has just read.
  void learn_from_taker(runtimes::python::Tasks& tasks);
  Employment employment_of(runtimes::python::Tasks& tasks, Awaiting awaiting);

  [[nodiscard]] bool are_known() const { return are_known_; }

 private:
  using Bytecode = runtimes::python::Bytecode;

  void learn(const Bytecode& code, bool only_in_loops);
  Employment employment_by_code(runtimes::python::Tasks& tasks);
  bool holds_record(runtimes::python::Tasks& tasks);
  bool loops_over_a_fed_queue(runtimes::python::Objects& objects, runtimes::Address code);

  std::set<runtimes::Address> studied_;
  std::set<std::string> started_;  // the names of coroutine functions, among others
  std::set<std::string> queues_;   // as the variables or attributes that hold them are named
  std::map<runtimes::Address, bool> queue_loops_;
  std::map<runtimes::Address, int> searched_in_vain_;  // by code
  bool are_known_ = false;
};

}  // namespace whylag::clients::python
