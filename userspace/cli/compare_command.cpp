#include <algorithm>

#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/terminal.h"
#include "output/page.h"

namespace whylag::cli {
namespace {

constexpr double kLongestShown = 1e9;
constexpr double kShortestShown = 5e-6;

std::string show_seconds(double seconds) {
  return show(std::chrono::round<Duration>(std::chrono::duration<double>{std::fmin(seconds, kLongestShown)}));
}

void print_changes(output::Page& page, std::string_view title, const std::vector<compare::Change>& changes) {
  page.line("  {:<28}{:>9}{:>9}{:>10}", title, "before", "after", "change");
  for (const compare::Change& each : changes) {
    if (std::max(each.before, each.after) < kShortestShown) continue;
    const double growth = each.after - each.before;
    const std::string share =
        each.before < kShortestShown ? "new" : fmt::format("{:+.0f}%", 100 * growth / each.before);
    page.line("    {:<26}{:>9}{:>9}{:>10}{:>9}{}", each.name, show_seconds(each.before), show_seconds(each.after),
              (growth < 0 ? "-" : "+") + show_seconds(std::abs(growth)), share,
              each.is_regression ? "  REGRESSION" : "");
  }
}

void print_group(output::Page& page, const compare::GroupChange& change) {
  const auto describe = [](const std::optional<compare::Group>& group) {
    return group ? fmt::format("{}, {:.0f} records", fmt::join(group->states, " and "), group->records) : "absent";
  };
  page.line("{}   {} -> {}{}", change.name, describe(change.before), describe(change.after),
            change.is_regression ? "   REGRESSION" : "");
  if (change.percentiles.empty()) return page.line("  Only reports in which it finished records can be compared.");
  print_changes(page, "LATENCY", change.percentiles);
  print_changes(page, "MEAN LATENCY BY CAUSE", change.latency);
  print_changes(page, "WORK PER RECORD BY CAUSE", change.work);
}

}  // namespace

ExitStatus run_compare(const CompareOptions& options) {
  std::vector<compare::Groups> reports;
  for (const std::string& path : {options.before, options.after}) {
    auto read = compare::read_saved_report(path);
    if (!read) return complain({fmt::format("{}: {}", path, read.error().message)}, ExitStatus::bad_usage);
    reports.push_back(std::move(*read));
  }
  const auto changes = compare::compare(reports[0], reports[1], options.tolerance);
  if (changes.empty()) return complain({"neither report has a consumer."}, ExitStatus::no_consumer);

  output::Page page{100, 0};
  for (const compare::GroupChange& change : changes) {
    if (!page.lines().empty()) page.line("");
    print_group(page, change);
  }
  const auto written = Destination::for_report({}).and_then([&](Destination out) { return out.write(page.text()); });
  if (!written) return complain(written.error(), ExitStatus::could_not_observe);
  return std::ranges::any_of(changes, &compare::GroupChange::is_regression) ? ExitStatus::failed_on_state
                                                                            : ExitStatus::reported;
}

}  // namespace whylag::cli
