#pragma once

#include "clients/client.h"
#include "clients/go/program.h"

namespace whylag::clients {

// franz-go and kafka-go, which have functions to hook, and sarama, which has none.
class GoClient final : public Client {
 public:
  explicit GoClient(Subject& subject) : subject_(subject) {}

  void detect(const Sign& sign) override;
  void hook(const Sign& sign) override;
  Breakpoints release_record_hooks() override { return std::exchange(hooks_, {}); }
  Result<> restore_record_hooks() override { return is_hooked_ ? hook_hand_overs() : Result<>{}; }

 private:
  Result<> hook_hand_overs();

  Subject& subject_;
  std::optional<GoProgram> program_;
  Breakpoints hooks_;
  bool is_hooked_ = false;
};

}  // namespace whylag::clients
