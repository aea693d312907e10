#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>

#include "http/download.h"

namespace whylag::http {

// http://host:4318, to which /v1/traces is added unless it ends so.
Result<Url> parse_endpoint(std::string_view url);

struct OtlpSettings {
  Url endpoint;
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
Result<std::optional<OtlpSettings>> otlp_settings(const std::optional<Url>& flag, const Environment& environment);

}  // namespace whylag::http
