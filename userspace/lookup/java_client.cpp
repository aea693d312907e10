#include "lookup/java_client.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iomanip>
#include <map>
#include <span>
#include <sstream>

namespace whylag::lookup {
namespace {

// These are the starts of names.
constexpr auto kOnlyJavas = std::to_array<std::string_view>({"sasl.jaas.",
                                                             "sasl.login.",
                                                             "sasl.client.",
                                                             "ssl.truststore.",
                                                             "ssl.keystore.type",
                                                             "ssl.keystore.key",
                                                             "ssl.keystore.certificate",
                                                             "ssl.protocol",
                                                             "ssl.enabled.",
                                                             "key.",
                                                             "value.",
                                                             "max.poll.records",
                                                             "fetch.max.wait.ms",
                                                             "default.api.",
                                                             "client.dns.",
                                                             "schema.registry.",
                                                             "basic.auth.",
                                                             "specific.avro.",
                                                             "application.id",
                                                             "buffer.memory",
                                                             "max.block.ms",
                                                             "max.request.size",
                                                             "send.buffer.",
                                                             "receive.buffer.",
                                                             "exclude.internal.",
                                                             "interceptor.classes",
                                                             "metric.",
                                                             "metrics.",
                                                             "config.providers"});
constexpr auto kTaken = std::to_array<std::string_view>(
    {"security.protocol", "sasl.mechanism", "sasl.username", "sasl.password", "ssl.truststore.", "ssl.keystore.",
     "ssl.key.", "ssl.ca.", "ssl.certificate.", "ssl.endpoint.", "enable.ssl.", "isolation.level"});

bool begins_with_any(std::string_view name, std::span<const std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return name.starts_with(start); });
}

// As in: PlainLoginModule required username="billing" password="...";
Result<Properties> login_in(const Property& jaas) {
  std::istringstream text{jaas.value};
  std::string module;
  std::string flag;
  text >> module >> flag;
  if (!module.ends_with(".PlainLoginModule") && !module.ends_with(".ScramLoginModule"))
    return fail(fmt::format("line {}: of JAAS, only PlainLoginModule and ScramLoginModule can be used.", jaas.line));
  std::map<std::string, std::string> options;
  for (std::string name; std::getline(text >> std::ws, name, '=') && !text.eof();) {
    std::string& value = options[name.substr(0, name.find_first_of(" \t"))];
    const auto quote = static_cast<char>((text >> std::ws).peek());
    text >> std::quoted(value, quote == '\'' ? '\'' : '"');
    if (quote != '\'' && quote != '"') value = value.substr(0, value.find(';'));
  }
  if (options["username"].empty() || options["password"].empty())
    return fail(fmt::format(R"(line {}: JAAS needs username="..." and password="...".)", jaas.line));
  if (options["tokenauth"] == "true")
    return fail(fmt::format("line {}: a delegation token cannot be used.", jaas.line));
  return Properties{{"sasl.username", options["username"], jaas.line},
                    {"sasl.password", options["password"], jaas.line}};
}

}  // namespace

bool is_only_javas(const Property& property) {
  const auto& [name, value, line] = property;
  return begins_with_any(name, kOnlyJavas) || value.starts_with("org.apache.kafka.") ||
         (name == "auto.offset.reset" && value == "none") ||
         (name == "ssl.endpoint.identification.algorithm" && value.empty());
}

Result<Properties> from_java_client(const Properties& properties) {
  const bool has_providers = std::ranges::count(properties, "config.providers", &Property::name) > 0;
  Properties taken;
  for (const Property& each : properties) {
    const bool is_jaas = each.name == "sasl.jaas.config";
    if (!is_jaas && !begins_with_any(each.name, kTaken)) continue;
    if (has_providers && each.value.find("${") != std::string::npos)
      return fail(fmt::format("line {}: whylag runs no config provider. Put the value itself there.", each.line));
    const auto more = is_jaas ? login_in(each) : Properties{each};
    if (!more) return fail(more.error());
    taken.insert(taken.end(), more->begin(), more->end());
    if (each.name.starts_with("ssl.endpoint.") && each.value.empty()) taken.back().value = "none";
  }
  return taken;
}

}  // namespace whylag::lookup
