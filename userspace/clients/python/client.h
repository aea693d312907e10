#pragma once

#include "clients/library_calls.h"
#include "clients/librdkafka/client.h"
#include "clients/python/consumers.h"
#include "clients/python/duties.h"
#include "clients/python/workers.h"

namespace whylag::clients {

// Python's clients need no hooks of their own: confluent-kafka has librdkafka's, and the others are read on the wire
// and from memory.
class PythonClient final : public Client {
 public:
  PythonClient(Subject& subject, const LibrdkafkaClient& librdkafka) : subject_(subject), librdkafka_(librdkafka) {}

  void detect(const Sign& sign) override {
    if (sign.is_of_new_program)
      std::tie(duties_, workers_, consumers_) = std::tuple<python::Duties, python::Workers, python::Consumers>{};
  }
  void hook(const Sign& /*sign*/) override {}
  void refresh(Instant now, Events& out) override {
    if (auto* tasks = dynamic_cast<runtimes::python::Tasks*>(subject_.tasks.get()))
      consumers_.refresh(tasks->objects(), subject_, now, out);
  }

  Duty duty_of(const runtimes::Task& task) override {
    auto* tasks = reader_of(task);
    if (tasks == nullptr) return Duty::unknown;
    const auto& wait = tasks->last_reading().wait;
    const Duty duty = duties_.of(*tasks, wait && librdkafka_.is_queue_of_records(wait->futex()));
    if (duty != Duty::unknown) workers_.learn_from_taker(*tasks);
    if (duty != Duty::unknown && duties_.has_client_in_python())
      consumers_.search(*tasks, std::chrono::steady_clock::now());
    return duty;
  }
  [[nodiscard]] bool knows_workers() const override { return workers_.are_known(); }
  Employment employment_of(const runtimes::Task& task) override {
    auto* tasks = reader_of(task);
    const Employment employment =
        tasks == nullptr ? Employment::none : workers_.employment_of(*tasks, awaiting_in_library(task));
    if (employment == Employment::busy && duties_.has_client_in_python())
      consumers_.search(*tasks, std::chrono::steady_clock::now());
    return employment;
  }

 private:
  // Null unless it is Python's, and has just read the task.
  [[nodiscard]] runtimes::python::Tasks* reader_of(const runtimes::Task& task) const {
    auto* tasks = dynamic_cast<runtimes::python::Tasks*>(subject_.tasks.get());
    return tasks != nullptr && tasks->last_reading().task == task.id ? tasks : nullptr;
  }

  Subject& subject_;
  const LibrdkafkaClient& librdkafka_;
  python::Duties duties_;
  python::Workers workers_;
  python::Consumers consumers_;
};

}  // namespace whylag::clients
