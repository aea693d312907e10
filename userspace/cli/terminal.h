// What whylag says on stderr.
#pragma once

#include <string>

#include "cli/options.h"
#include "output/formats.h"

namespace whylag::cli {

void say(const std::string& message);
ExitStatus complain(const Error& error, ExitStatus status);
// The daemon's way: a line of JSON.
void log(const std::string& level, const std::string& message, output::LogFields fields = {});

// One line that is redrawn in place and then wiped. It shows only on a terminal.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { show({}); }

  void show(const std::string& text);

 private:
  bool is_terminal_;
  std::string shown_;
};

}  // namespace whylag::cli
