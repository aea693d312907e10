#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "whylag/basics.h"
#include "whylag/descriptor.h"
#include "whylag/result.h"

namespace whylag::cli {

// The user's `-- COMMAND`. It is forked first and held, so that it is in scope before it runs.
class Command {
 public:
  static Result<std::unique_ptr<Command>> prepare(std::vector<std::string> arguments);
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  ~Command();

  [[nodiscard]] Pid pid() const { return Pid{static_cast<std::uint32_t>(child_)}; }
  // Runs it as the user who called sudo, with its stdout on stderr.
  Result<> release();
  // Asks the command and its descendants to end, and after a grace period kills them.
  static void stop(const std::function<std::vector<Pid>()>& still_running);

 private:
  Command() = default;

  std::string name_;
  pid_t child_ = -1;
  Descriptor channel_;
};

}  // namespace whylag::cli
