#include "cli/options.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <utility>

#include "cli/invoker.h"
#include "cli/quantities.h"
#include "cli/settings.h"
#include "files/words.h"

namespace whylag::cli {
namespace {

// `apply` takes each value of the option. CLI11 learns of a bad one by an exception, which goes no further than
// parse_arguments.
template <typename Apply>
CLI::Option* add_option(CLI::App& command, const std::string& name, const std::string& type, const std::string& help,
                        Apply apply) {
  const auto apply_all = [name, apply](const std::vector<std::string>& values) {
    for (const std::string& value : values) {
      if (const Result<> applied = apply(value); !applied) throw CLI::ValidationError(name, applied.error().message);
    }
  };
  return command.add_option_function<std::vector<std::string>>(name, apply_all, help)
      ->type_name(type)
      ->allow_extra_args(false)
      ->expected(1)
      ->take_all();
}

template <typename Value, typename Parse>
void add_parsed(CLI::App& command, const std::string& name, const std::string& type, Value& value, Parse parse,
                const std::string& help) {
  add_option(command, name, type, help, [&value, parse](const std::string& text) {
    return parse(text).map([&](auto parsed) { value = parsed; });
  });
}

void add_duration(CLI::App& command, const std::string& name, Duration& duration, const std::string& help) {
  add_parsed(command, name, "TIME", duration, parse_duration, help);
}

// An empty value is usually a script's unset variable, and must not pass for no option at all.
void add_text(CLI::App& command, const std::string& name, const std::string& type, std::optional<std::string>& value,
              const std::string& help) {
  add_option(command, name, type, help, [&value, type](const std::string& text) -> Result<> {
    if (text.empty()) return fail("the value is empty. Give a " + type + ".");
    if (std::exchange(value, text)) return fail("it is given twice. Give it once.");
    return {};
  });
}

Result<> add_pid(std::vector<Pid>& pids, std::string_view text) {
  const std::int32_t number = number_in<std::int32_t>(text).value_or(0);
  if (number <= 0) {
    return fail(fmt::format("'{}' is not a process ID. Give a positive number, once for each process.", text));
  }
  pids.push_back(Pid{static_cast<std::uint32_t>(number)});
  return {};
}

Result<> set_budget(Thresholds& thresholds, const std::string& text) {
  const std::size_t equals = text.find('=');
  const std::string topic{trimmed(std::string_view{text}.substr(0, equals))};
  // A topic that is known only by its ID is spelt with a colon.
  const auto is_of_topic = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view{"._-:"}.find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (equals != std::string::npos && (topic.empty() || !std::ranges::all_of(topic, is_of_topic)))
    return fail(fmt::format("'{}' names no topic. Write 500ms, orders=2s, or both with a comma between.", text));
  Duration& budget = equals == std::string::npos ? thresholds.budget : thresholds.topic_budgets[topic];
  return parse_duration(trimmed(std::string_view{text}.substr(equals + 1))).map([&](Duration parsed) {
    budget = parsed;
  });
}

Result<> add_state(std::set<State>& states, const std::string& text) {
  const auto state = value_named<State>(text);
  if (!state) return fail(fmt::format("'{}' is not a state. Choose from {}.", text, fmt::join(kNames<State>, ", ")));
  states.insert(*state);
  return {};
}

Result<> set_format(Format& format, const std::string& text) {
  constexpr auto kFormats = names("text", "json", "html", "trace");
  const auto* const name = std::ranges::find(kFormats, text);
  if (name == kFormats.end())
    return fail(fmt::format("'{}' is not a format. Choose from {}.", text, fmt::join(kFormats, ", ")));
  format = static_cast<Format>(name - kFormats.begin());
  return {};
}

Result<compare::Tolerance> parse_tolerance(std::string_view text) {
  if (const auto share = parse_percentage(text)) return compare::Tolerance{.share = *share};
  if (const auto time = parse_duration(text)) return compare::Tolerance{.time = *time};
  return fail(fmt::format("'{}' is not a threshold. Give a share or a time, as in 10% or 50ms.", text));
}

Result<double> parse_overhead(std::string_view text) {
  const auto share = parse_percentage(text);
  if (share && *share >= 0.0001 && *share <= 1) return *share;
  return fail(fmt::format("'{}' is not a share from 0.01% to 100%.", text));
}

Result<std::optional<http::Address>> parse_optional_address(std::string_view text) {
  if (text == "off") return std::nullopt;
  return http::parse_address(text).map([](http::Address address) { return std::optional{std::move(address)}; });
}

void add_compare_options(CLI::App& command, CompareOptions& options) {
  command.add_option("BEFORE", options.before, "A report saved with --format json")->required();
  command.add_option("AFTER", options.after, "Another")->required();
  add_option(command, "--fail-over", "N%|TIME", "Exit with status 3 if p50, p95, p99 or work per record grew by more",
             [&](const std::string& text) {
               return parse_tolerance(text).map([&](compare::Tolerance tolerance) { options.tolerance = tolerance; });
             });
}

void add_output_options(CLI::App& command, ReportOptions& options,
                        const std::string& formats = "text, json, html or trace") {
  add_option(command, "--format", "FORMAT", formats + " (text)",
             [&](const std::string& text) { return set_format(options.format, text); });
  add_text(command, "--output", "FILE", options.output, "Write the report here, not to stdout");
}

void add_fail_on(CLI::App& command, ReportOptions& options, const std::string& subject = "consumer") {
  add_option(command, "--fail-on", "STATE,...", "Exit with status 3 if a " + subject + " is in one of these states",
             [&](const std::string& text) { return add_state(options.fail_on, text); })
      ->delimiter(',');
}

void add_record(CLI::App& command, ReportOptions& options) {
  add_text(command, "--record", "FILE", options.record, "Also save a capture, for `whylag replay`");
}

void add_question_options(CLI::App& command, session::Question& options) {
  add_text(command, "--group", "NAME", options.group, "Report only this consumer group");
  add_option(command, "--budget", "[TOPIC=]TIME", "The end-to-end latency target (500ms); repeatable",
             [&](const std::string& text) { return set_budget(options.thresholds, text); })
      ->delimiter(',');
  add_duration(command, "--slow", options.thresholds.slow, "List work that takes this long (100ms)");
  add_duration(command, "--stuck-after", options.thresholds.stuck_after, "Call a consumer stuck after this long (10s)");
}

void add_watch_options(CLI::App& command, ReportOptions& options) {
  add_option(command, "--pid", "N", "Watch this process and its descendants; repeatable",
             [&](const std::string& text) { return add_pid(options.pids, text); });
  add_text(command, "--cgroup", "PATH", options.cgroup, "Watch this cgroup and those below it");
  add_text(command, "--namespace", "NAME", options.name_space, "Watch only the pods of this Kubernetes namespace");
  add_text(command, "--host-root", "PATH", options.host_root, "Where the host's files are mounted (/)");
  add_question_options(command, options);
  command.add_flag_callback(
      "--no-uprobes", [&] { options.uprobes = false; }, "Set no breakpoints in any process");
  command.add_flag_callback(
      "--no-payload", [&] { options.payload = false; }, "Read no record bytes: no trace IDs");
  command.add_flag_callback(
      "--tls", [&] { options.tls = true; }, "Read plaintext at TLS libraries");
  command.add_flag_callback(
      "--operations", [&] { options.operations = true; },
      "Name routes, statements and methods, with their values masked");
  command.add_flag_callback(
      "--jvm-attach", [&] { options.jvm_attach = true; }, "Load an agent into JVMs, for exact records");
  add_text(command, "--brokers", "HOST:PORT", options.brokers, "Ask these brokers about the group's partitions");
  add_text(command, "--kafka-config", "FILE", options.kafka_config, "Client properties for --brokers: TLS, SASL");
  add_parsed(command, "--overhead", "N%", options.budget.share, parse_overhead,
             "The share of a handler's time that whylag may cost (1%)");
  add_parsed(command, "--max-memory", "SIZE", options.max_memory, parse_memory,
             "Shed state to stay below this (200MiB)");
}

void add_security_options(CLI::App& command, const std::string& prefix, http::Security& files) {
  add_text(command, prefix + "tls-cert", "FILE", files.certificate, "Speak TLS there, with this certificate in PEM");
  add_text(command, prefix + "tls-key", "FILE", files.key, "And this key");
  add_text(command, prefix + "token-file", "FILE", files.token, "Answer there to this bearer token");
}

Result<> add_ui_user(ServeOptions& options, const std::string& name) {
  const auto user = user_named(name);
  if (user) options.ui_users.insert(*user);
  options.is_ui_for_all |= name == "all";
  if (user || name == "all") return {};
  return fail(fmt::format("there is no user '{}'. Give a name, a number, or `all`.", name));
}

void add_serve_options(CLI::App& command, ServeOptions& options) {
  add_watch_options(command, options.report);
  add_record(command, options.report);
  add_parsed(command, "--listen", "IP:PORT", options.listen, http::parse_address,
             "For /metrics, /healthz and /readyz (127.0.0.1:9737)");
  add_security_options(command, "--", options.security);
  add_parsed(command, "--ui-listen", "IP:PORT|off", options.ui_listen, parse_optional_address,
             "For reports (127.0.0.1:9738)");
  add_security_options(command, "--ui-", options.ui_security);
  add_option(command, "--ui-user", "USER|all", "Serve reports to this user as well as to root; repeatable",
             [&](const std::string& name) { return add_ui_user(options, name); })
      ->delimiter(',');
  add_option(command, "--ui-host", "NAME", "Answer for reports under this host name too; repeatable",
             [&](const std::string& name) {
               options.ui_hosts.insert(name);
               return Result<>{};
             });
  add_duration(command, "--retention", options.retention, "How far back reports can go (15m)");
  add_parsed(command, "--max-series", "N", options.max_series, parse_count,
             "Fold targets into `other` to stay below this (5000)");
  add_parsed(command, "--otlp", "URL", options.otlp, http::parse_endpoint,
             "Send spans of slow work to this OTLP/HTTP receiver");
  add_parsed(command, "--otlp-rate", "N", options.otlp_rate, parse_count,
             "For at most this many slow works a second (10)");
}

// A flag that already has a value keeps it.
Result<> apply_settings(CLI::App& command, const std::vector<Setting>& settings) {
  std::set<const CLI::Option*> given;
  for (const CLI::Option* option : command.get_options()) {
    if (option->count() > 0) given.insert(option);
  }
  for (const auto& [flag, values, place] : settings) {
    CLI::Option* option = flag == "config" || flag == "help" ? nullptr : command.get_option_no_throw("--" + flag);
    if (option == nullptr)
      return fail(fmt::format("{}: '{}' is not a setting. `whylag serve --help` lists them.", place, flag));
    if (given.contains(option) || values.empty()) continue;
    const bool is_switch = option->get_expected_max() == 0;
    const std::set<std::string> truths{"true", "false", "yes", "no", "on", "off", "1", "0"};
    if (is_switch && (values.size() > 1 || !truths.contains(CLI::detail::to_lower(values.front())))) {
      return fail(fmt::format("{}: --{} is true or false.", place, flag));
    }
    try {
      option->clear();
      for (const std::string& value : values) option->add_result(value);
      option->run_callback();
    } catch (const CLI::ParseError& error) {
      return fail(fmt::format("{}: {}", place, error.what()));
    }
  }
  return {};
}

// The command line comes first, then the environment, then the file.
Result<> apply_other_sources(CLI::App& command, std::optional<std::string> config) {
  std::vector<Setting> variables;
  for (const CLI::Option* option : command.get_options()) {
    const std::string& flag = option->get_lnames().front();
    Setting variable = setting_in_environment(flag, option->get_description().ends_with("repeatable"));
    if (flag == "config" && !config && !variable.values.empty()) config = variable.values.front();
    if (flag != "config" && flag != "help") variables.push_back(std::move(variable));
  }
  const auto lines = config ? read_settings(*config) : std::vector<Setting>{};
  if (!lines) return fail(lines.error());

  // A bad line is an error even where something else overrides it.
  CLI::App trial;
  ServeOptions unused;
  add_serve_options(trial, unused);
  return apply_settings(trial, *lines).and_then([&] { return apply_settings(command, variables); }).and_then([&] {
    return apply_settings(command, *lines);
  });
}

void add_report_options(CLI::App& command, ReportOptions& options) {
  add_watch_options(command, options);
  add_duration(command, "--duration", options.duration, "How long to watch (30s)");
  add_output_options(command, options);
  add_record(command, options);
  add_fail_on(command, options);
  command.footer(
      "With `-- COMMAND...`, starts the command and watches only it. With no scope, watches the whole host.");
}

void add_replay_options(CLI::App& command, ReplayOptions& options) {
  command.add_option("FILE", options.capture, "A capture saved with --record")->required();
  add_question_options(command, options.report);
  add_output_options(command, options.report);
  add_fail_on(command, options.report);
}

Result<> add_node(FleetOptions& options, const std::string& text) {
  const std::string name{trimmed(text)};
  return fleet::parse_node(name).map([&](const http::Url& url) {
    const auto is_same = [&](const auto& each) {
      return each.second.origin == url.origin && each.second.path == url.path;
    };
    if (std::ranges::none_of(options.nodes, is_same)) options.nodes.emplace_back(name, url);
  });
}

void add_fleet_options(CLI::App& command, FleetOptions& options) {
  add_option(command, "--nodes", "URL,...", "Ask these daemons, at their --ui-listen addresses",
             [&](const std::string& text) { return add_node(options, text); })
      ->delimiter(',');
  command.add_flag_callback(
      "--kubernetes", [&] { options.is_kubernetes = true; }, "Ask the DaemonSet's pods, through kubectl");
  add_text(command, "--group", "NAME", options.question.group, "Answer only for this consumer group");
  add_duration(command, "--since", options.question.since, "How far back to look (5m)");
  add_duration(command, "--timeout", options.question.timeout, "How long each node may take (10s)");
  add_duration(command, "--stuck-after", options.report.thresholds.stuck_after,
               "Call a partition with no owner stuck after this long (10s)");
  add_output_options(command, options.report, "text, json or html");
  add_fail_on(command, options.report, "group");
  add_text(command, "--token-file", "FILE", options.token_file, "Send this token: the daemons' --ui-token-file");
  add_text(command, "--ca-file", "FILE", options.ca_file, "Trust these authorities for https, in PEM");
  fleet::Cluster& cluster = options.cluster;
  add_text(command, "--kubeconfig", "FILE", cluster.kubeconfig, "As for kubectl");
  add_text(command, "--context", "NAME", cluster.context, "As for kubectl");
  add_text(command, "-n,--namespace", "NAME", cluster.name_space, "Where whylag's own pods are (any)");
  add_text(command, "--selector", "LABELS", cluster.selector, "Their labels (app.kubernetes.io/name=whylag)");
  add_parsed(command, "--port", "N", cluster.port, parse_count, "The port of their --ui-listen (9738)");
}

Result<Invocation> checked(const FleetOptions& options) {
  const fleet::Cluster& cluster = options.cluster;
  if (options.is_kubernetes != options.nodes.empty()) return fail("give either --nodes URL,... or --kubernetes.");
  if (!options.is_kubernetes && (cluster.kubeconfig || cluster.context || cluster.name_space || cluster.selector))
    return fail("--kubeconfig, --context, --namespace and --selector are for --kubernetes.");
  if (!std::in_range<std::uint16_t>(cluster.port)) return fail("--port: give a port from 1 to 65535.");
  if (options.report.format == Format::trace) return fail("--format: a fleet has no trace. Choose text, json or html.");
  return options;
}

}  // namespace

std::string describe_scope(const ReportOptions& options) {
  std::vector<std::string> parts;
  parts.reserve(options.pids.size() + 1);
  for (const Pid pid : options.pids) parts.push_back(fmt::format("pid {}", static_cast<std::uint32_t>(pid)));
  if (options.cgroup) parts.push_back("cgroup " + *options.cgroup);
  if (!options.command.empty()) parts.push_back(options.command.front());
  const std::string scope = parts.empty() ? "the whole host" : fmt::format("{}", fmt::join(parts, ", "));
  return options.name_space ? fmt::format("namespace {} in {}", *options.name_space, scope) : scope;
}

Result<Invocation> parse_arguments(std::vector<std::string> arguments) {
  ReportOptions options;
  const auto separator = std::ranges::find(arguments, "--");
  const bool has_command = separator != arguments.end();
  if (has_command) options.command.assign(separator + 1, arguments.end());
  arguments.erase(separator, arguments.end());

  CLI::App app{"Says why a Kafka consumer is late.", "whylag"};
  app.set_version_flag("--version", "whylag " WHYLAG_VERSION);
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(32);
  CLI::App& report = *app.add_subcommand("report", "Watch consumers for a while, then say why they are late");
  CLI::App& replay = *app.add_subcommand("replay", "Report on a capture, with no root");
  CLI::App& top = *app.add_subcommand("top", "Show consumers live, worst first");
  CLI::App& serve = *app.add_subcommand("serve", "Watch for good, and serve metrics and reports");
  CLI::App& fleet = *app.add_subcommand("fleet", "Give one answer for each group, from several daemons");
  CLI::App& compare = *app.add_subcommand("compare", "Show what changed between two saved reports");
  CLI::App& demo = *app.add_subcommand("demo", "Watch a sample consumer with planted faults");
  const CLI::App& doctor = *app.add_subcommand("doctor", "Say what this host supports, and what is missing");
  add_report_options(report, options);
  ReplayOptions replayed;
  add_replay_options(replay, replayed);
  add_watch_options(top, options);
  add_duration(top, "--duration", options.duration, "How far back to look (30s)");
  ServeOptions served;
  std::optional<std::string> config;
  add_serve_options(serve, served);
  add_text(serve, "--config", "FILE", config, "Flags as `name = value` lines");
  serve.footer("Each flag can also be set in the environment: WHYLAG_MAX_MEMORY for --max-memory.");
  FleetOptions asked;
  add_fleet_options(fleet, asked);
  CompareOptions compared;
  add_compare_options(compare, compared);
  add_output_options(demo, options);
  add_record(demo, options);
  try {
    std::ranges::reverse(arguments);
    app.parse(arguments);
  } catch (const CLI::CallForHelp&) {
    return Answer{app.help()};
  } catch (const CLI::CallForVersion& version) {
    return Answer{std::string{version.what()} + "\n"};
  } catch (const CLI::ValidationError& error) {
    return fail(error.what());
  } catch (const CLI::ParseError& error) {
    return fail(std::string{error.what()} + ". See `whylag --help`.");
  }

  if (serve) {
    if (const auto applied = apply_other_sources(serve, config); !applied) return fail(applied.error());
    options = served.report;
  }
  if (has_command && (!report || options.command.empty()))
    return fail("`--` needs a command, as in `whylag report -- python3 app.py`.");
  if (has_command && (!options.pids.empty() || options.cgroup || options.name_space))
    return fail("a command is watched alone. Leave out --pid, --cgroup and --namespace, or the command.");
  if (options.kafka_config && !options.brokers) return fail("--kafka-config is for look-ups. Give --brokers too.");
  if (options.record == "-") return fail("--record: a capture is not written to stdout. Give a FILE.");
  if (report) return options;
  if (replay) return replayed;
  if (top) return TopOptions{options};
  if (serve) return served;
  if (fleet) return checked(asked);
  if (compare) return compared;
  if (demo) return DemoOptions{options};
  if (doctor) return DoctorOptions{};
  return fail("name a command: report, replay, top, serve, fleet, compare, demo or doctor. See `whylag --help`.");
}

}  // namespace whylag::cli
