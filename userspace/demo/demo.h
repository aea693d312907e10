#pragma once

#include <memory>
#include <string>

#include "demo/child.h"
#include "whylag/basics.h"

namespace whylag::demo {

inline constexpr std::chrono::seconds kLength{20};

// A consumer with faults, and all that it talks to, in processes of their own. They tell the probe nothing.
class Demo {
 public:
  // Returns once the consumer is at work.
  static Result<std::unique_ptr<Demo>> start();
  Demo(const Demo&) = delete;
  Demo& operator=(const Demo&) = delete;
  ~Demo();

  [[nodiscard]] Pid consumer() const { return consumer_->pid(); }
  void begin_faults() const { servers_->channel().send("begin"); }

 private:
  Demo() = default;

  std::string directory_;
  std::unique_ptr<Child> servers_;
  std::unique_ptr<Child> consumer_;
};

}  // namespace whylag::demo
