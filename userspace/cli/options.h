#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "compare/comparison.h"
#include "fleet/asking.h"
#include "http/listener.h"
#include "http/span_sender.h"
#include "session/options.h"
#include "whylag/result.h"

namespace whylag::cli {

enum class ExitStatus : std::uint8_t {
  reported = 0,
  could_not_observe = 1,
  bad_usage = 2,
  failed_on_state = 3,
  no_consumer = 4
};

enum class Format : std::uint8_t { text, json, html, trace };

struct ReportOptions : session::WatchOptions {
  std::vector<std::string> command;
  Duration duration = std::chrono::seconds{30};
  Format format = Format::text;
  std::optional<std::string> output;
  std::optional<std::string> record;
  std::set<State> fail_on;
};

struct ReplayOptions {
  std::string capture;
  ReportOptions report;
};

struct DemoOptions {
  ReportOptions report;
};

struct DoctorOptions {};
struct TopOptions {
  ReportOptions report;
};
struct ServeOptions {
  ReportOptions report;
  http::Address listen{"127.0.0.1", 9737};
  std::optional<http::Address> ui_listen = http::Address{"127.0.0.1", 9738};
  http::Security security;
  http::Security ui_security;
  std::set<std::string> ui_hosts;
  std::set<uid_t> ui_users;
  bool is_ui_for_all = false;
  Duration retention = std::chrono::minutes{15};
  std::size_t max_series = 5000;
  std::optional<http::Url> otlp;
  std::size_t otlp_rate = 10;
};

struct CompareOptions {
  std::string before;
  std::string after;
  std::optional<compare::Tolerance> tolerance;
};

struct FleetOptions {
  ReportOptions report;
  fleet::Question question;
  std::vector<std::pair<std::string, http::Url>> nodes;
  bool is_kubernetes = false;
  fleet::Cluster cluster;
  std::optional<std::string> token_file;
  std::optional<std::string> ca_file;
};

// Help or the version, for stdout.
struct Answer {
  std::string text;
};

using Invocation = std::variant<ReportOptions, ReplayOptions, DemoOptions, DoctorOptions, TopOptions, ServeOptions,
                                CompareOptions, FleetOptions, Answer>;

std::string describe_scope(const ReportOptions& options);

// Without the program's name.
Result<Invocation> parse_arguments(std::vector<std::string> arguments);

}  // namespace whylag::cli
