#include "cli/commands.h"
#include "cli/delivery.h"
#include "cli/privileges.h"
#include "cli/terminal.h"
#include "diagnosis/diagnosis.h"
#include "output/screen.h"

namespace whylag::cli {

ExitStatus run_top(const TopOptions& top) {
  constexpr Duration kRedrawEvery = std::chrono::seconds{1};
  constexpr Duration kReadKeysEvery = std::chrono::milliseconds{50};
  const ReportOptions& options = top.report;
  if (const auto usable = output::Screen::check(); !usable) return complain(usable.error(), ExitStatus::bad_usage);
  drop_privileges(options);
  session::History history{options.duration};
  bool has_news = false;
  const auto watch = session::Watch::start(
      options, std::nullopt, session::Periods{kRedrawEvery, history, [&](const Report&) { has_news = true; }});
  if (!watch) return complain(watch.error());
  const auto screen = output::Screen::open();
  if (!screen) return complain(screen.error(), ExitStatus::bad_usage);

  while (!session::is_interrupted() && (*screen)->read_keys()) {
    (*watch)->collect(kReadKeysEvery);
    auto report = std::exchange(has_news, false) ? history.last(options.duration) : std::nullopt;
    if (!report) continue;
    diagnosis::diagnose(*report, options.thresholds);
    (*screen)->show(output::make_board(*report, output::Screen::width()));
  }
  return ExitStatus::reported;
}

}  // namespace whylag::cli
