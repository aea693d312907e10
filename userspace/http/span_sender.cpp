#include "http/span_sender.h"

#include <fmt/format.h>
#include <httplib.h>

#include <charconv>

#include "http/listener.h"

namespace whylag::http {
namespace {

constexpr std::size_t kMostQueued = 256;
constexpr std::size_t kMostInRequest = 64;
constexpr std::chrono::milliseconds kTimeToConnect{900};
constexpr std::chrono::seconds kTimeToAnswer{5};

}  // namespace

Result<Endpoint> parse_endpoint(std::string_view url) {
  constexpr std::string_view kTraces = "/v1/traces";
  const std::size_t scheme = url.starts_with("http://") || url.starts_with("https://") ? url.find('/') + 2 : 0;
  const std::string_view authority = url.substr(scheme, url.find('/', scheme) - scheme);
  const std::string_view host = host_in(authority);
  const std::string_view port =
      authority.substr(std::min(authority.size(), host.size() + (authority.starts_with('[') ? 2 : 0)));
  const bool is_plain = std::ranges::all_of(url, [](char letter) {
    return letter > ' ' && letter <= '~' && letter != '@' && letter != '?' && letter != '#';
  });
  if (scheme == 0 || host.empty() || !is_plain || !(port.empty() || parse_address(port))) {
    return fail("it is not the URL of an OTLP/HTTP receiver. Write http://HOST:4318, with no user or query.");
  }
  std::string path{url.substr(scheme + authority.size())};
  if (path.ends_with('/')) path.pop_back();
  return Endpoint{std::string{url.substr(0, scheme + authority.size())},
                  path.ends_with(kTraces) ? path : path.append(kTraces)};
}

SpanSender::SpanSender(const Endpoint& endpoint, std::function<void(const std::string&)> on_change)
    : path_(endpoint.path),
      client_(std::make_unique<httplib::Client>(endpoint.origin)),
      on_change_(std::move(on_change)) {
  client_->set_connection_timeout(kTimeToConnect);
  client_->set_read_timeout(kTimeToAnswer);
  client_->set_write_timeout(kTimeToAnswer);
  thread_ = std::jthread{[this](const std::stop_token& stop) { send_until(stop); }};
}

SpanSender::~SpanSender() {
  thread_.request_stop();
  client_->stop();
}

void SpanSender::add(Duration time, std::string resource_spans) {
  const std::scoped_lock lock{mutex_};
  queue_.emplace(time, std::move(resource_spans));
  has_work_.notify_one();
  if (queue_.size() <= kMostQueued) return;
  queue_.erase(std::prev(queue_.end()));
  ++counts_["dropped"];
}

void SpanSender::count_dropped(std::uint64_t count) {
  const std::scoped_lock lock{mutex_};
  counts_["dropped"] += count;
}

std::map<std::string_view, std::uint64_t> SpanSender::counts() const {
  const std::scoped_lock lock{mutex_};
  return counts_;
}

void SpanSender::send_until(const std::stop_token& stop) {
  bool was_failing = false;
  for (std::unique_lock lock{mutex_};
       has_work_.wait(lock, stop, [this] { return !queue_.empty(); }) && !stop.stop_requested();) {
    std::vector<std::string> batch;
    while (!queue_.empty() && batch.size() < kMostInRequest)
      batch.push_back(std::move(queue_.extract(queue_.begin()).mapped()));
    lock.unlock();
    const std::string failure = post(fmt::format(R"({{"resourceSpans":[{}]}})", fmt::join(batch, ",")));
    if (std::exchange(was_failing, !failure.empty()) == failure.empty() && !stop.stop_requested()) on_change_(failure);
    lock.lock();
    counts_[failure.empty() ? "sent" : "failed"] += batch.size();
  }
}

std::string SpanSender::post(std::string body) {
  httplib::Request request;
  request.method = "POST";
  request.path = path_;
  request.set_header("Content-Type", "application/json");
  request.body = std::move(body);
  // The answer's body is not read: it may have no end.
  int status = 0;
  request.response_handler = [&status](const httplib::Response& response) {
    status = response.status;
    return false;
  };
  const httplib::Result result = client_->send(request);
  if (result) status = result->status;
  if (status == 0) return "no answer: " + httplib::to_string(result.error());
  return status / 100 == 2 ? "" : fmt::format("status {}", status);
}

}  // namespace whylag::http
