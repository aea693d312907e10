#include <fcntl.h>
#include <unistd.h>

#include <exception>
#include <iostream>

#include "cli/commands.h"
#include "cli/terminal.h"

namespace whylag::cli {
namespace {

// Otherwise the next file to be opened would get what is meant for one of them. A report to a closed stdout still
// fails.
void occupy_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDERR_FILENO ? O_WRONLY : O_RDONLY);
  }
}

ExitStatus run(std::string_view program, std::span<char*> words) {
  std::vector<std::string> arguments{words.begin(), words.end()};
  if (program.substr(program.rfind('/') + 1) == "kubectl-whylag")
    arguments.insert(arguments.begin(), {"fleet", "--kubernetes"});
  const auto invocation = parse_arguments(std::move(arguments));
  if (!invocation) return complain(invocation.error(), ExitStatus::bad_usage);
  if (const auto* report = std::get_if<ReportOptions>(&*invocation)) return run_report(*report);
  if (const auto* replay = std::get_if<ReplayOptions>(&*invocation)) return run_replay(*replay);
  if (const auto* demo = std::get_if<DemoOptions>(&*invocation)) return run_demo(*demo);
  if (const auto* top = std::get_if<TopOptions>(&*invocation)) return run_top(*top);
  if (const auto* serve = std::get_if<ServeOptions>(&*invocation)) return run_serve(*serve);
  if (const auto* compare = std::get_if<CompareOptions>(&*invocation)) return run_compare(*compare);
  if (const auto* fleet = std::get_if<FleetOptions>(&*invocation)) return run_fleet(*fleet);
  if (std::holds_alternative<DoctorOptions>(*invocation)) return run_doctor();
  std::cout << std::get<Answer>(*invocation).text;
  return ExitStatus::reported;
}

}  // namespace
}  // namespace whylag::cli

int main(int argc, char** argv) {
  using whylag::cli::ExitStatus;
  whylag::cli::occupy_closed_streams();
  try {
    return static_cast<int>(whylag::cli::run(*argv, {argv + 1, argv + argc}));
  } catch (const std::exception& error) {
    std::cerr << "whylag: internal error: " << error.what() << '\n';
    return static_cast<int>(ExitStatus::could_not_observe);
  }
}
