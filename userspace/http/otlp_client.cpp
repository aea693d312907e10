#include "http/otlp_client.h"

#include <fmt/format.h>
#include <httplib.h>

#include <ctime>
#include <nlohmann/json.hpp>

#include "files/own_files.h"

namespace whylag::http {
namespace {

constexpr std::chrono::milliseconds kTimeToConnect{900};
constexpr std::size_t kLongestAnswer = 64 << 10;
constexpr std::size_t kLongestMessage = 200;
constexpr std::int64_t kLongestRetrySeconds = 3600;

// A number of seconds, or a date.
std::optional<Duration> delay_in(const std::string& retry_after) {
  std::tm date{};
  char* end = nullptr;
  std::int64_t seconds = std::strtoll(retry_after.c_str(), &end, 10);
  if (strptime(retry_after.c_str(), "%a, %d %b %Y %H:%M:%S GMT", &date) != nullptr) {
    seconds = timegm(&date) - std::time(nullptr);
  } else if (end == retry_after.c_str()) {
    return std::nullopt;
  }
  return std::chrono::seconds{std::clamp<std::int64_t>(seconds, 0, kLongestRetrySeconds)};
}

// OTLP's JSON spells 64-bit integers as strings, or as numbers.
Delivery acceptance_in(const std::string& answer) {
  const auto json = nlohmann::json::parse(answer, nullptr, false);
  const auto field = [&](const char* name) {
    const nlohmann::json::json_pointer place{std::string{"/partialSuccess/"} + name};
    if (!json.contains(place) || json[place].is_structured()) return std::string{};
    return json[place].is_string() ? json[place].get<std::string>() : json[place].dump();
  };
  const auto rejected = std::strtoll(field("rejectedSpans").c_str(), nullptr, 10);
  if (rejected <= 0) return {};
  return {
      .failure = fmt::format("{} spans were rejected: {}", rejected, field("errorMessage").substr(0, kLongestMessage)),
      .rejected_spans = static_cast<std::uint64_t>(rejected)};
}

std::string gzipped(const std::string& text) {
  std::string compressed;
  httplib::detail::gzip_compressor{}.compress(text.data(), text.size(), true, [&](const char* bytes, std::size_t size) {
    compressed.append(bytes, size);
    return true;
  });
  return compressed;
}

}  // namespace

OtlpClient::OtlpClient(OtlpSettings settings)
    : settings_(std::move(settings)),
      client_(std::make_unique<httplib::Client>(settings_.endpoint.origin, settings_.certificate, settings_.key)) {
  client_->set_ca_cert_path(settings_.trusted.empty() ? default_authorities() : settings_.trusted);
  client_->set_connection_timeout(kTimeToConnect);
  client_->set_read_timeout(settings_.timeout);
  client_->set_write_timeout(settings_.timeout);
}

OtlpClient::~OtlpClient() = default;

void OtlpClient::cancel() { client_->stop(); }

Delivery OtlpClient::post(const std::string& json) {
  using Fate = Delivery::Fate;
  if (!client_->is_valid()) return {Fate::refused, "the client's certificate and key are not a pair in PEM"};
  httplib::Request request;
  request.method = "POST";
  request.path = settings_.endpoint.path;
  request.headers = {settings_.headers.begin(), settings_.headers.end()};
  request.set_header("Content-Type", "application/json");
  if (settings_.compresses) request.set_header("Content-Encoding", "gzip");
  request.body = settings_.compresses ? gzipped(json) : json;
  httplib::Response answer;
  request.response_handler = [&](const httplib::Response& response) {
    answer.status = response.status;
    answer.headers = response.headers;
    return true;
  };
  // The body may have no end.
  request.content_receiver = [&, deadline = std::chrono::steady_clock::now() + settings_.timeout](
                                 const char* bytes, std::size_t size, std::uint64_t, std::uint64_t) {
    return answer.body.append(bytes, size).size() < kLongestAnswer && std::chrono::steady_clock::now() < deadline;
  };
  const httplib::Result result = client_->send(request);
  const int status = result ? result->status : answer.status;
  if (status <= 0) return {Fate::retry, "no answer: " + httplib::to_string(result.error())};
  if (status / 100 == 2) return acceptance_in(answer.body);
  const bool may_retry = status == 429 || (status >= 502 && status <= 504);
  return {may_retry ? Fate::retry : Fate::refused, fmt::format("status {}", status),
          delay_in(answer.get_header_value("Retry-After"))};
}

}  // namespace whylag::http
