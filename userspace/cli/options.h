#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "compare/comparison.h"
#include "http/listener.h"
#include "http/span_sender.h"
#include "whylag/budget.h"
#include "whylag/report.h"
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

struct ReportOptions {
  std::vector<Pid> pids;
  std::optional<std::string> cgroup;
  std::optional<std::string> name_space;
  std::optional<std::string> host_root;
  std::vector<std::string> command;
  std::optional<std::string> group;
  Duration duration = std::chrono::seconds{30};
  Format format = Format::text;
  std::optional<std::string> output;
  Thresholds thresholds;
  std::set<State> fail_on;
  std::optional<std::string> brokers;
  std::optional<std::string> kafka_config;
  bool uprobes = true;
  bool payload = true;
  bool tls = false;
  bool jvm_attach = false;
  std::uint64_t max_memory = 200 << 20;
  Budget budget;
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
  std::set<std::string> ui_hosts;
  Duration retention = std::chrono::minutes{15};
  std::size_t max_series = 5000;
  std::optional<http::Endpoint> otlp;
  std::size_t otlp_rate = 10;
};

struct CompareOptions {
  std::string before;
  std::string after;
  std::optional<compare::Tolerance> tolerance;
};

// Help or the version, for stdout.
struct Answer {
  std::string text;
};

using Invocation =
    std::variant<ReportOptions, DemoOptions, DoctorOptions, TopOptions, ServeOptions, CompareOptions, Answer>;

// Without the program's name.
Result<Invocation> parse_arguments(std::vector<std::string> arguments);

}  // namespace whylag::cli
