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
  // A method on its stack was given a record, or is a lambda within one that was.
  bool holds_record(const runtimes::Task& task);
  [[nodiscard]] const std::map<TaskId, Poller>& pollers() const { return pollers_; }
  void forget(TaskId task) { pollers_.erase(task); }

 private:
  struct Method {
    std::string name;  // since another may take the address of one that was unloaded
    bool calls_poll = false;
    bool takes_record = false;
  };

  const Method& method_of(const runtimes::Frame& frame);
  bool calls_poll(const runtimes::Frame& frame);

  const runtimes::hotspot::Jvm& jvm_;
  std::map<runtimes::Address, Method> methods_;
  std::map<TaskId, Poller> pollers_;
};

}  // namespace whylag::clients::java
