#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>

#include "whylag/result.h"

namespace whylag::http {

struct Endpoint {
  std::string origin;
  std::string path;
};

// http://host:4318, to which /v1/traces is added unless it ends so.
Result<Endpoint> parse_endpoint(std::string_view url);

struct OtlpSettings {
  Endpoint endpoint;
  std::map<std::string, std::string> headers = {};
  std::chrono::milliseconds timeout = std::chrono::seconds{10};
  // The paths of files in PEM.
  std::string trusted = {};
  std::string certificate = {};
  std::string key = {};
  bool compresses = false;
};

// Empty for one that is not set.
using Environment = std::function<std::string(const std::string& variable)>;

// With the OTEL_EXPORTER_OTLP_* variables. Nothing if no endpoint is named, by the flag or by those.
Result<std::optional<OtlpSettings>> otlp_settings(const std::optional<Endpoint>& flag, const Environment& environment);

}  // namespace whylag::http
