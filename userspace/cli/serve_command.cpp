#include <csignal>

#include "cli/commands.h"
#include "cli/daemon_log.h"
#include "cli/delivery.h"
#include "cli/invoker.h"
#include "cli/privileges.h"
#include "cli/routes.h"
#include "cli/span_export.h"
#include "cli/terminal.h"

namespace whylag::cli {
namespace {

using session::Failure;
using session::Watch;

constexpr Duration kPeriod = std::chrono::seconds{2};

class Daemon {
 public:
  explicit Daemon(const ServeOptions& options)
      : options_(options),
        history_(options.retention),
        routes_(options, history_, freshness_),
        log_(options.report.thresholds) {}

  tl::expected<void, Failure> start() {
    return listen(scrapers_, "--listen", options_.listen, options_.security, &Routes::for_scrapers)
        .and_then([&] {
          return listen(people_, "--ui-listen", options_.ui_listen, options_.ui_security, &Routes::for_people);
        })
        .and_then([&] { return start_spans(); })
        .and_then([&] {
          return Watch::start(options_.report, std::nullopt,
                              session::Periods{kPeriod, history_, std::bind_front(&Daemon::end_period, this)});
        })
        .map([this](std::unique_ptr<Watch> watch) { watch_ = std::move(watch); });
  }

  void run(Destination& capture) {
    constexpr Duration kCollectEvery = std::chrono::milliseconds{250};
    if (options_.report.record) watch_->record_to(capture.begin_capture());
    freshness_.on_period(probe::now());
    publish_status();
    log_start();
    for (bool has_recording_failed = false; !session::is_interrupted();) {
      watch_->collect(kCollectEvery);
      publish_status();
      log_.on_collected(*watch_);
      if (const auto failure = watch_->recording_failure(); failure && !std::exchange(has_recording_failed, true))
        log("warning", capture.describe_capture_failure(*failure));
    }
    const bool was_recording = options_.report.record && !watch_->recording_failure();
    if (was_recording) watch_->finish();
    if (const auto recorded = was_recording ? capture.end_capture(watch_->recording_failure()) : Result<>{}; !recorded)
      log("warning", recorded.error().message);
    if (spans_) spans_->flush();
    log("info", "stopping");
  }

 private:
  tl::expected<void, Failure> listen(std::unique_ptr<http::Listener>& listener, const std::string& flag,
                                     const std::optional<http::Address>& address, const http::Security& security,
                                     http::Response (Routes::*answer)(const http::Request&)) {
    if (!address) return {};
    auto secrets = http::read_secrets(security);
    if (!secrets) return tl::unexpected{Failure{{flag + ": " + secrets.error().message}, true}};
    auto opened = http::Listener::open(*address, std::bind_front(answer, &routes_), std::move(*secrets));
    if (!opened) return tl::unexpected{Failure{{flag + ": " + opened.error().message}, opened.error().is_bad_usage}};
    listener = std::move(*opened);
    return {};
  }

  // The variables may be meant for other programs, so without --otlp a bad one costs only the spans.
  tl::expected<void, Failure> start_spans() {
    auto settings = http::otlp_settings(options_.otlp, environment_variable);
    if (!settings && options_.otlp) return tl::unexpected{Failure{settings.error(), true}};
    if (!settings) log("warning", "no spans are sent: " + settings.error().message);
    if (settings && *settings) spans_.emplace(std::move(**settings), options_.otlp_rate);
    return {};
  }

  void log_start() const {
    for (const probe::Feature& feature : watch_->probe().features()) {
      if (!feature.failure.empty()) log("warning", feature.failure, {{"feature", feature.name}});
    }
    log("info", "watching " + describe_scope(options_.report),
        {{"listen", show(scrapers_->address())},
         {"ui_listen", people_ ? show(people_->address()) : ""},
         {"version", WHYLAG_VERSION}});
  }

  void publish_status() {
    output::DaemonStatus status{WHYLAG_VERSION};
    for (const probe::Feature& feature : watch_->probe().features())
      status.features[feature.name] = feature.failure.empty();
    if (spans_) status.spans = spans_->counts();
    status.failed_requests = scrapers_->failed_requests() + (people_ ? people_->failed_requests() : 0);
    status.sheddings = watch_->sheddings();
    status.is_scope_empty = watch_->occupancy() != session::Occupancy::occupied;
    status.memory_bytes = watch_->memory();
    routes_.set_status(std::move(status),
                       watch_->occupancy() == session::Occupancy::gone ? watch_->describe_emptiness() : Obstacle{});
    freshness_.on_collected(probe::now());
  }

  void end_period(const Report& period) {
    if (spans_) spans_->add(period);
    routes_.add(period);
    freshness_.on_period(period.start.monotonic + period.length);
    log_.on_period(period);
  }

  const ServeOptions& options_;
  session::History history_;
  Freshness freshness_{kPeriod};
  Routes routes_;
  DaemonLog log_;
  std::unique_ptr<http::Listener> scrapers_;
  std::unique_ptr<http::Listener> people_;
  std::optional<SpanExport> spans_;
  std::unique_ptr<Watch> watch_;
};

}  // namespace

ExitStatus run_serve(const ServeOptions& options) {
  // A log reader, an OTLP endpoint or the terminal may go away.
  for (const int signal : {SIGPIPE, SIGHUP}) static_cast<void>(std::signal(signal, SIG_IGN));
  auto capture = Destination::for_capture(options.report.record);
  if (!capture) return complain(capture.error(), ExitStatus::bad_usage);
  drop_privileges(options.report);
  Daemon daemon{options};
  if (const auto started = daemon.start(); !started) return complain(started.error());
  daemon.run(*capture);
  return ExitStatus::reported;
}

}  // namespace whylag::cli
