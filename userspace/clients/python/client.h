#pragma once

#include "clients/librdkafka/client.h"
#include "clients/python/duties.h"

namespace whylag::clients {

// Python's clients need no hooks of their own: confluent-kafka has librdkafka's, and the others are read on the wire.
class PythonClient final : public Client {
 public:
  PythonClient(Subject& subject, const LibrdkafkaClient& librdkafka) : subject_(subject), librdkafka_(librdkafka) {}

  void detect(const Sign& sign) override {
    if (sign.is_of_new_program) duties_ = {};
  }
  void hook(const Sign& /*sign*/) override {}

  Duty duty_of(const runtimes::Task& task) override {
    auto* tasks = dynamic_cast<runtimes::python::Tasks*>(subject_.tasks.get());
    if (tasks == nullptr || tasks->last_reading().task != task.id) return Duty::unknown;
    const auto& wait = tasks->last_reading().wait;
    return duties_.of(*tasks, wait && librdkafka_.is_queue_of_records(wait->futex()));
  }

 private:
  Subject& subject_;
  const LibrdkafkaClient& librdkafka_;
  python::Duties duties_;
};

}  // namespace whylag::clients
