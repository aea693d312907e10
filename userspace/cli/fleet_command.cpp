#include <csignal>

#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/terminal.h"
#include "files/small_file.h"
#include "fleet/groups.h"

namespace whylag::cli {
namespace {

Result<> add_credentials(FleetOptions& options) {
  const auto secrets = http::read_secrets({.token = options.token_file});
  if (!secrets) return fail("--token-file: " + secrets.error().message);
  options.question.token = secrets->token;
  if (!options.ca_file) return {};
  const auto authorities = read_small_file(*options.ca_file);
  if (!authorities) return fail(fmt::format("--ca-file: {}: {}", *options.ca_file, authorities.error().message));
  if (authorities->find("CERTIFICATE-----") == std::string::npos)
    return fail(fmt::format("--ca-file: {}: it holds no certificate in PEM.", *options.ca_file));
  options.question.trusted = *options.ca_file;
  return {};
}

ExitStatus status_of(const Fleet& fleet, const FleetOptions& options) {
  const auto& group = options.question.group;
  const auto silent = std::ranges::find_if_not(*fleet.nodes, [](const Node& each) { return each.error.empty(); });
  if (fleet.groups.empty() && silent != fleet.nodes->end())
    return complain(
        {fmt::format("no consumer was found, but not every node answered. {}: {}", silent->name, silent->error)},
        ExitStatus::could_not_observe);
  if (fleet.groups.empty())
    return complain({fmt::format("no consumer{} was found on any node.", group ? " of group " + *group : "")},
                    ExitStatus::no_consumer);
  const auto fails = [&](const Group& each) { return options.report.fail_on.contains(each.verdict.state); };
  return std::ranges::any_of(fleet.groups, fails) ? ExitStatus::failed_on_state : ExitStatus::reported;
}

}  // namespace

ExitStatus run_fleet(FleetOptions options) {
  auto destination = add_credentials(options).and_then([&] { return Destination::for_report(options.report.output); });
  if (!destination) return complain(destination.error(), ExitStatus::bad_usage);
  // A node may hang up.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  options.question.keeps_json = options.report.format == Format::json;
  auto nodes = options.is_kubernetes ? fleet::ask(options.cluster, options.question)
                                     : fleet::ask(options.nodes, options.question);
  if (!nodes) return complain(nodes.error(), ExitStatus::could_not_observe);

  const Fleet fleet = fleet::merge(std::move(*nodes), options.report.thresholds.stuck_after);
  const auto written = destination->write_with([&](int file) {
    const Format format = options.report.format;
    if (format == Format::json) return output::fleet_to_json(fleet, std::bind_front(write_all, file));
    return write_all(file, format == Format::html ? output::fleet_to_html(fleet) : output::fleet_to_text(fleet));
  });
  return written ? status_of(fleet, options) : complain(written.error(), ExitStatus::could_not_observe);
}

}  // namespace whylag::cli
