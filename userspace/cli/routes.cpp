#include "cli/routes.h"

#include "cli/quantities.h"
#include "diagnosis/diagnosis.h"
#include "http/peer_user.h"
#include "output/formats.h"
#include "output/printable.h"
#include "probe/probe.h"
#include "session/usage.h"

namespace whylag::cli {
namespace {

constexpr Duration kVerdictWindow = std::chrono::seconds{30};
// Twice the longest that Kubernetes waits before it restarts a container.
constexpr Duration kCrashWindow = std::chrono::minutes{10};
// A daemon that is only overloaded collects within this, and a restart would not help it.
constexpr Duration kLongestSilence = std::chrono::seconds{60};

}  // namespace

Routes::Routes(const ServeOptions& options, const session::History& history, const Freshness& freshness)
    : options_(options),
      history_(history),
      freshness_(freshness),
      counters_(options.max_series, std::bind_front(&session::PublicPaths::cut, &public_paths_)) {}

void Routes::add(const Report& period) {
  const std::scoped_lock lock{mutex_};
  counters_.add(period);
}

void Routes::set_status(output::DaemonStatus status, Obstacle why_blind) {
  const std::scoped_lock lock{mutex_};
  status_ = std::move(status);
  why_blind_ = std::move(why_blind);
}

// Restarts may be minutes apart, so older crashes count too.
std::vector<ConsumerReport> Routes::recent_verdicts() const {
  auto report = history_.last(kVerdictWindow, session::Detail::verdicts_only);
  if (!report) return {};
  auto consumers = history_.exits({report->start.monotonic - kCrashWindow + kVerdictWindow, report->start.monotonic});
  std::ranges::move(report->consumers, std::back_inserter(consumers));
  diagnosis::diagnose(consumers, options_.report.thresholds, report->length);
  // The older exits have no `first_seen`.
  std::erase_if(consumers, [](const ConsumerReport& each) {
    return each.first_seen == Instant{} && each.verdict.state != State::crashing;
  });
  freshness_.cast_doubt(consumers);
  return consumers;
}

http::Response Routes::metrics() {
  const std::scoped_lock one_at_a_time{scraping_};
  const auto recent = recent_verdicts();
  std::unique_lock lock{mutex_};
  const output::Counters counters = counters_;
  output::DaemonStatus status = status_;
  lock.unlock();
  status.cpu = session::cpu_time();
  status.since_collection = freshness_.age();
  return {200, output::to_metrics(counters, recent, status), "text/plain; version=0.0.4; charset=utf-8"};
}

http::Response Routes::readiness() {
  if (freshness_.is_stale()) return {503, "not keeping up\n"};
  const std::scoped_lock lock{mutex_};
  return why_blind_ ? http::Response{503, output::printable(*why_blind_) + "\n"} : http::Response{200, "ok\n"};
}

http::Response Routes::for_scrapers(const http::Request& request) {
  if (request.path != "/metrics" && request.path != "/healthz" && request.path != "/readyz")
    return {404, "Here are /metrics, /healthz and /readyz.\n"};
  if (request.path == "/metrics" && options_.security.token && !request.has_token)
    return {401, "Send the token of --token-file, as `Authorization: Bearer TOKEN`.\n"};
  if (!freshness_.has_started()) return {request.path == "/healthz" ? 200 : 503, "starting\n"};
  if (request.path == "/metrics") return metrics();
  if (request.path == "/readyz") return readiness();
  return freshness_.since_collection() > kLongestSilence ? http::Response{503, "not collecting\n"}
                                                         : http::Response{200, "ok\n"};
}

bool Routes::may_read_reports(const http::Request& request) const {
  if (request.has_token || options_.is_ui_for_all) return true;
  const auto user = http::user_at_other_end(request.socket);
  return user && (user == 0U || user == geteuid() || options_.ui_users.contains(*user));
}

http::Response Routes::for_people(const http::Request& request) {
  if (!http::is_address_or_local(request.host) &&
      !options_.ui_hosts.contains(std::string{http::host_in(request.host)})) {
    return {403, "Reports are not served under that host name. Use an address, or allow the name with --ui-host.\n"};
  }
  if (!may_read_reports(request)) {
    return {options_.ui_security.token ? 401 : 403,
            "Reports are for root on this host. Use sudo, or allow others with --ui-user or --ui-token-file.\n"};
  }
  const bool is_page = request.path == "/";
  if (!is_page && request.path != "/api/v1/report") return {404, "Here are / and /api/v1/report.\n"};
  const auto parameter = request.parameters.find("since");
  const auto since =
      parameter == request.parameters.end() ? std::chrono::minutes{5} : parse_duration(parameter->second);
  if (!since) return {400, "since: " + output::printable(since.error().message) + "\n"};

  const std::scoped_lock one_at_a_time{reporting_};
  Report report = history_.last(*since).value_or(Report{{probe::now(), std::chrono::system_clock::now()}});
  diagnosis::diagnose(report, options_.report.thresholds);
  freshness_.cast_doubt(report);
  if (const auto group = request.parameters.find("group"); group != request.parameters.end()) {
    std::erase_if(report.consumers, [&](const ConsumerReport& each) { return each.group != group->second; });
  }
  if (is_page) return {200, output::to_html(report), "text/html; charset=utf-8"};
  return {200, output::to_json(report), "application/json"};
}

}  // namespace whylag::cli
