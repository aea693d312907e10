#include "http/otlp_settings.h"

#include <fmt/format.h>
#include <httplib.h>

#include <sstream>

#include "files/small_file.h"
#include "files/words.h"

namespace whylag::http {
namespace {

struct Variable {
  std::string name;
  std::string value;

  [[nodiscard]] tl::unexpected<Error> refused(std::string_view why) const {
    return fail(fmt::format("{}: {}", name, why));
  }
};

// That for traces comes before that for all signals.
Variable variable_in(const Environment& environment, const std::string& ending) {
  const std::string own = "OTEL_EXPORTER_OTLP_TRACES_" + ending;
  const std::string name = environment(own).empty() ? "OTEL_EXPORTER_OTLP_" + ending : own;
  return {name, std::string{trimmed(environment(name))}};
}

// The URL for traces is used as it is.
Result<Url> endpoint_in(const Variable& url) {
  auto endpoint = parse_endpoint(url.value);
  if (!endpoint) return url.refused(endpoint.error().message);
  const std::string path = url.value.substr(endpoint->origin.size());
  if (url.name.find("_TRACES_") != std::string::npos) endpoint->path = path.empty() ? "/" : path;
  return endpoint;
}

Result<std::map<std::string, std::string>> headers_in(const Variable& list) {
  std::map<std::string, std::string> headers;
  std::istringstream entries{list.value};
  for (std::string entry; std::getline(entries, entry, ',');) {
    if (trimmed(entry).empty()) continue;
    const std::size_t equals = entry.find('=');
    const std::string name{trimmed(entry.substr(0, equals))};
    const std::string value = httplib::detail::decode_url(std::string{trimmed(entry.substr(equals + 1))}, false);
    const auto is_control = [](unsigned char letter) { return letter < ' '; };
    if (equals == std::string::npos || name.empty() || name.find_first_of(" :") != std::string::npos ||
        std::ranges::any_of(name + value, is_control))
      return list.refused("it is not a list of name=value, parted by commas.");
    headers[name] = value;
  }
  return headers;
}

Result<> add_options(OtlpSettings& settings, const Environment& environment) {
  auto headers = headers_in(variable_in(environment, "HEADERS"));
  if (!headers) return fail(headers.error());
  settings.headers = std::move(*headers);
  if (const Variable timeout = variable_in(environment, "TIMEOUT"); !timeout.value.empty()) {
    const auto milliseconds = number_in<std::uint32_t>(timeout.value);
    if (!milliseconds) return timeout.refused("give it in milliseconds, as in 10000.");
    if (*milliseconds > 0) settings.timeout = std::chrono::milliseconds{*milliseconds};
  }
  for (const auto& [ending, path] :
       {std::pair{"CERTIFICATE", &settings.trusted}, std::pair{"CLIENT_KEY", &settings.key},
        std::pair{"CLIENT_CERTIFICATE", &settings.certificate}}) {
    const Variable file = variable_in(environment, ending);
    *path = file.value;
    if (const auto read = path->empty() ? "" : read_small_file(*path); !read) return file.refused(read.error().message);
  }
  settings.compresses = strcasecmp(variable_in(environment, "COMPRESSION").value.c_str(), "gzip") == 0;
  return {};
}

}  // namespace

Result<Url> parse_endpoint(std::string_view url) {
  constexpr std::string_view kTraces = "/v1/traces";
  auto endpoint = parse_url(url);
  if (!endpoint)
    return fail("it is not the URL of an OTLP/HTTP receiver. Write http://HOST:4318, with no user or query.");
  if (!endpoint->path.ends_with(kTraces)) endpoint->path += kTraces;
  return *endpoint;
}

Result<std::optional<OtlpSettings>> otlp_settings(const std::optional<Url>& flag, const Environment& environment) {
  const Variable url = variable_in(environment, "ENDPOINT");
  const bool is_off = strcasecmp(environment("OTEL_SDK_DISABLED").c_str(), "true") == 0 ||
                      environment("OTEL_TRACES_EXPORTER") == "none";
  if (!flag && (url.value.empty() || is_off)) return std::nullopt;
  if (const Variable protocol = variable_in(environment, "PROTOCOL"); !flag && protocol.value == "grpc")
    return protocol.refused(
        "whylag sends OTLP/HTTP, and not gRPC. Name that receiver with --otlp, usually on port 4318.");
  const auto endpoint = flag ? *flag : endpoint_in(url);
  if (!endpoint) return fail(endpoint.error());
  OtlpSettings settings{*endpoint};
  return add_options(settings, environment).map([&] { return std::optional{settings}; });
}

}  // namespace whylag::http
