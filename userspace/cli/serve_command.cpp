#include <csignal>

#include "cli/commands.h"
#include "cli/delivery.h"
#include "cli/privileges.h"
#include "cli/routes.h"
#include "cli/span_export.h"
#include "cli/terminal.h"

namespace whylag::cli {
namespace {

using session::Failure;
using session::Watch;

class Daemon {
 public:
  explicit Daemon(const ServeOptions& options)
      : options_(options), history_(options.retention), routes_(options, history_) {}

  tl::expected<void, Failure> start() {
    constexpr Duration kPeriod = std::chrono::seconds{2};
    const auto listening = listen(scrapers_, "--listen", options_.listen, &Routes::for_scrapers).and_then([&] {
      return options_.ui_listen ? listen(people_, "--ui-listen", *options_.ui_listen, &Routes::for_people) : Result<>{};
    });
    if (!listening) return tl::unexpected{Failure{listening.error()}};
    if (options_.otlp) spans_.emplace(*options_.otlp, options_.otlp_rate);
    return Watch::start(options_.report, std::nullopt,
                        session::Periods{kPeriod, history_, std::bind_front(&Daemon::end_period, this)})
        .map([this](std::unique_ptr<Watch> watch) { watch_ = std::move(watch); });
  }

  void run(Destination& capture) {
    constexpr Duration kCollectEvery = std::chrono::milliseconds{250};
    if (options_.report.record) watch_->record_to(capture.release_emptied());
    routes_.set_status(status());
    routes_.on_collected(probe::now());
    for (const probe::Feature& feature : watch_->probe().features()) {
      if (!feature.failure.empty()) log("warning", feature.failure, {{"feature", feature.name}});
    }
    log("info", "watching " + describe_scope(options_.report),
        {{"listen", show(scrapers_->address())},
         {"ui_listen", people_ ? show(people_->address()) : ""},
         {"version", WHYLAG_VERSION}});
    while (!session::is_interrupted()) {
      watch_->collect(kCollectEvery);
      routes_.on_collected(probe::now());
      log_recording_failure();
    }
    if (options_.report.record) watch_->finish();
    log_recording_failure();
    log("info", "stopping");
  }

 private:
  Result<> listen(std::unique_ptr<http::Listener>& listener, const std::string& flag, const http::Address& address,
                  http::Response (Routes::*answer)(const http::Request&)) {
    auto opened = http::Listener::open(address, std::bind_front(answer, &routes_));
    if (!opened) return fail(flag + ": " + opened.error().message);
    listener = std::move(*opened);
    return {};
  }

  [[nodiscard]] output::DaemonStatus status() const {
    output::DaemonStatus status{WHYLAG_VERSION};
    for (const probe::Feature& feature : watch_->probe().features())
      status.features[feature.name] = feature.failure.empty();
    if (spans_) status.spans = spans_->counts();
    status.failed_requests = scrapers_->failed_requests() + (people_ ? people_->failed_requests() : 0);
    status.sheddings = watch_->sheddings();
    status.memory_bytes = watch_->memory();
    return status;
  }

  void end_period(const Report& period) {
    if (spans_) spans_->add(period);
    routes_.add(period, status());
    log_changes(period);
  }

  void log_recording_failure() {
    const auto failure = watch_->recording_failure();
    if (failure && !std::exchange(has_recording_failed_, true))
      log("warning", describe_recording_failure(*options_.report.record, *failure));
  }

  void log_changes(const Report& period) {
    const auto known = std::exchange(running_, {});
    for (const ConsumerReport& each : period.consumers) {
      const std::pair key{each.pid, each.group};
      if (!each.exit) running_.insert(key);
      if (!each.exit && known.contains(key)) continue;
      log("info", each.exit ? "a consumer exited" : "found a consumer",
          {{"group", each.group.value_or("")},
           {"pid", std::to_string(static_cast<std::uint32_t>(each.pid))},
           {"namespace", each.place.name_space},
           {"pod", each.place.pod},
           {"reason", each.exit ? std::string{name_of(each.exit->reason)} : ""}});
    }
    const bool is_losing = period.probe.lost_events > 0;
    if (!std::exchange(was_losing_, is_losing) && is_losing) log("warning", "events are being lost");
  }

  const ServeOptions& options_;
  session::History history_;
  Routes routes_;
  std::unique_ptr<http::Listener> scrapers_;
  std::unique_ptr<http::Listener> people_;
  std::optional<SpanExport> spans_;
  std::unique_ptr<Watch> watch_;
  std::set<std::pair<Pid, std::optional<std::string>>> running_;
  bool was_losing_ = false;
  bool has_recording_failed_ = false;
};

}  // namespace

ExitStatus run_serve(const ServeOptions& options) {
  // A log reader or an OTLP endpoint may go away.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  auto capture = Destination::for_capture(options.report.record);
  if (!capture) return complain(capture.error(), ExitStatus::bad_usage);
  drop_privileges(options.report);
  Daemon daemon{options};
  if (const auto started = daemon.start(); !started) return complain(started.error());
  daemon.run(*capture);
  return ExitStatus::reported;
}

}  // namespace whylag::cli
