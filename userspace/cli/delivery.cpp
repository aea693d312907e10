#include "cli/delivery.h"

#include <algorithm>

#include "cli/terminal.h"
#include "output/formats.h"

namespace whylag::cli {
namespace {

std::string render(const Report& report, Format format) {
  constexpr std::array kInOrder{output::to_text, output::to_json, output::to_html, output::to_trace};
  return kInOrder.at(static_cast<std::size_t>(format))(report);
}

}  // namespace

ExitStatus deliver(const Report& report, const ReportOptions& options, Destination& destination,
                   const std::string& if_empty) {
  const auto written = destination.write(render(report, options.format));
  if (!written) return complain(written.error(), ExitStatus::could_not_observe);
  for (const Note& note : report.probe.notes) {
    if (note.code == "budget_unused") say("warning: " + note.message);
  }
  if (report.consumers.empty()) {
    return complain(
        {fmt::format("no consumer{} was found in {}", options.group ? " of group " + *options.group : "", if_empty)},
        ExitStatus::no_consumer);
  }
  const auto fails = [&](const ConsumerReport& consumer) { return options.fail_on.contains(consumer.verdict.state); };
  return std::ranges::any_of(report.consumers, fails) ? ExitStatus::failed_on_state : ExitStatus::reported;
}

ExitStatus complain(const session::Failure& failure) {
  return complain(failure.error, failure.is_bad_usage ? ExitStatus::bad_usage : ExitStatus::could_not_observe);
}

}  // namespace whylag::cli
