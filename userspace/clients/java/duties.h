// What a Java thread has to do with records, by its stack.
#pragma once

#include "runtimes/hotspot/jvm.h"
#include "runtimes/tasks.h"

namespace whylag::clients::java {

class Duties {
 public:
  // A task whose stack has shown that it polls some consumer.
  struct Poller {
    std::string name;
    runtimes::Address polling_class = 0;  // whose method makes the call
  };

  explicit Duties(const runtimes::hotspot::Jvm& jvm) : jvm_(jvm) {}

  // `is_known_poller`: a consumer's own state has named it.
  Duty of(const runtimes::Task& task, bool is_known_poller);
  [[nodiscard]] const std::map<TaskId, Poller>& pollers() const { return pollers_; }
  void forget(TaskId task) { pollers_.erase(task); }

 private:
  bool calls_poll(const runtimes::Frame& frame);

  const runtimes::hotspot::Jvm& jvm_;
  // With its name, since another method may take the address of one that was unloaded.
  std::map<runtimes::Address, std::pair<std::string, bool>> calls_poll_;
  std::map<TaskId, Poller> pollers_;
};

}  // namespace whylag::clients::java
