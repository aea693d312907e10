#include "cli/terminal.h"

#include <unistd.h>

#include <iostream>

#include "output/printable.h"

namespace whylag::cli {

void say(const std::string& message) { std::cerr << "whylag: " + output::printable(message) + "\n"; }

ExitStatus complain(const Error& error, ExitStatus status) {
  say(error.message);
  return status;
}

void log(const std::string& level, const std::string& message, output::LogFields fields) {
  fields.insert(fields.begin(), {{"level", level}, {"message", message}});
  const auto now = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
  std::fputs(output::to_log_line(now, fields).c_str(), stderr);
}

ProgressLine::ProgressLine() : is_terminal_(isatty(STDERR_FILENO) == 1) {}

void ProgressLine::show(const std::string& text) {
  if (!is_terminal_ || text == shown_) return;
  std::cerr << "\r" + std::string(shown_.size(), ' ') + "\r" + text;
  shown_ = text;
}

}  // namespace whylag::cli
