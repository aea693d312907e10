#pragma once

#include "clients/client.h"
#include "clients/pace.h"
#include "clients/python/consumer.h"
#include "runtimes/python/task_reader.h"

namespace whylag::clients::python {

// Finds the consumers of aiokafka and kafka-python, and tells of their state.
class Consumers {
 public:
  // Among what the task that `tasks` has just read refers to. Of all else, only the type is read.
  void search(runtimes::python::Tasks& tasks, Instant now);
  // One that has been closed is told of once more, as having left.
  std::vector<ClientState> read(runtimes::python::Objects& objects);
  // Where the wire is read, the state says little more, and is read rarely.
  void refresh(runtimes::python::Objects& objects, Subject& subject, Instant now, Events& out);

 private:
  struct Known {
    ConsumerReader reader;
    std::optional<ClientState> last = {};
  };

  void consider(runtimes::python::Objects& objects, runtimes::Address object);

  std::map<runtimes::Address, Known> known_;
  std::map<TaskId, Instant> next_searches_;
  Instant next_reading_;
  Pace readings_{std::chrono::milliseconds{80}, 0.0025};
};

}  // namespace whylag::clients::python
