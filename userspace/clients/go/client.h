#pragma once

#include "clients/client.h"
#include "clients/go/duties.h"
#include "clients/go/program.h"
#include "clients/go/states.h"
#include "clients/go/workers.h"
#include "clients/pace.h"
#include "runtimes/go/task_reader.h"

namespace whylag::clients {

// franz-go and kafka-go, which are hooked as they hand records over, and sarama, which is hooked as the application
// marks them. All three have their state read. confluent-kafka-go leaves both to librdkafka.
class GoClient final : public Client {
 public:
  explicit GoClient(Subject& subject) : subject_(subject) {}

  void detect(const Sign& sign) override;
  void hook(const Sign& sign) override;
  void refresh(Instant now, Events& out) override;
  void on_event(Bytes raw, Events& out) override;
  Duty duty_of(const runtimes::Task& task) override;
  void on_listed(const std::set<TaskId>& takers) override;
  [[nodiscard]] bool knows_workers() const override { return readers_ && readers_->workers.are_known(); }
  Employment employment_of(const runtimes::Task& task) override;
  Breakpoints release_record_hooks() override { return std::exchange(hooks_, {}); }
  Result<> restore_record_hooks() override { return is_hooked_ ? hook_hand_overs() : Result<>{}; }

 private:
  struct Readers {
    explicit Readers(std::shared_ptr<go::Process> read) : process(std::move(read)) {}

    std::shared_ptr<go::Process> process;
    go::States states{*process};
    go::Duties duties{*process};
    go::Workers workers{*process};
    Obstacle why_unread;
  };

  Result<> hook_hand_overs();
  // Null until the subject's tasks are read.
  runtimes::go::GoroutineReader* goroutines();

  Subject& subject_;
  std::optional<GoProgram> program_;
  Breakpoints hooks_;
  bool is_hooked_ = false;
  std::optional<bool> has_taken_records_;  // since the goroutines were last listed, while hooks show that
  std::optional<Readers> readers_;
  Pace searching_{std::chrono::milliseconds{100}, 0.0005};
  Pace reading_{std::chrono::milliseconds{100}, 0.002};
};

}  // namespace whylag::clients
