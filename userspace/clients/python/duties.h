#pragma once

#include "clients/python/callees.h"
#include "clients/python/poll_sites.h"

namespace whylag::clients::python {

// Tells what a task has to do with the records of confluent-kafka, kafka-python or aiokafka.
class Duties {
 public:
  // Of the task that `tasks` has just read. confluent-kafka polls in C, where only the futex that it waits on shows
  // that.
  Duty of(runtimes::python::Tasks& tasks, bool waits_for_librdkafka);
  [[nodiscard]] bool has_client_in_python() const { return has_client_in_python_; }

 private:
  using Address = runtimes::Address;
  using Stack = std::span<const Called>;

  struct Site {
    std::uint64_t place = 0;
    std::uint32_t line = 0;
    bool is_called = false;
    bool is_direct = false;  // and not by way of another function
  };
  struct Function {
    std::vector<Site> sites;
    Bytecode loops;  // without its references
  };
  // One that a task was in while it polled.
  struct PollLoop {
    Address code = 0;
    Bytecode::Loop loop;
  };

  bool has_client(Instant now);
  const Function& function_of(const Called& called);
  std::vector<Site> indirect_sites(const Called& called, const Bytecode& code);
  [[nodiscard]] std::uint64_t place_of(const Called& called) const;
  std::optional<Bytecode::Loop> loop_of(const Called& called) {
    return function_of(called).loops.loop_around(place_of(called));
  }

  bool is_at_poll(const Called& called);
  bool polls_again(Stack stack);
  bool iterates_over_consumer(const Called& called);
  bool is_exit(Address function);
  bool yields_records(Address generator);
  void remember_loops(TaskId task, Stack stack);
  [[nodiscard]] bool is_in_remembered_loop(TaskId task, const Called& called) const;

  runtimes::python::Objects* objects_ = nullptr;
  std::map<std::pair<Address, Address>, Function> functions_;  // by code and name
  std::map<TaskId, std::vector<PollLoop>> loops_;
  bool has_client_ = false;
  bool has_client_in_python_ = false;
  Instant next_search_;
};

}  // namespace whylag::clients::python
