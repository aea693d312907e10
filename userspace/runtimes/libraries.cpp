#include "runtimes/libraries.h"

#include <algorithm>
#include <array>

namespace whylag::runtimes {
namespace {

using namespace std::string_view_literals;

// A class does not say whose it is. These are the JDK, and what lies under a handler's call, query or parsing.
constexpr std::array kJavaLibraries{"akka"sv,
                                    "ch.qos.logback"sv,
                                    "clojure"sv,
                                    "co.elastic"sv,
                                    "com.amazonaws"sv,
                                    "com.azure"sv,
                                    "com.clickhouse"sv,
                                    "com.datastax"sv,
                                    "com.fasterxml"sv,
                                    "com.github.luben"sv,
                                    "com.google"sv,
                                    "com.microsoft.sqlserver"sv,
                                    "com.mongodb"sv,
                                    "com.mysql"sv,
                                    "com.newrelic"sv,
                                    "com.squareup"sv,
                                    "com.sun"sv,
                                    "com.zaxxer"sv,
                                    "datadog"sv,
                                    "feign"sv,
                                    "groovy"sv,
                                    "io.confluent"sv,
                                    "io.github.resilience4j"sv,
                                    "io.grpc"sv,
                                    "io.lettuce"sv,
                                    "io.micrometer"sv,
                                    "io.micronaut"sv,
                                    "io.netty"sv,
                                    "io.opentelemetry"sv,
                                    "io.quarkus"sv,
                                    "io.r2dbc"sv,
                                    "io.reactivex"sv,
                                    "io.smallrye"sv,
                                    "io.vertx"sv,
                                    "jakarta"sv,
                                    "java"sv,
                                    "javax"sv,
                                    "jdk"sv,
                                    "kotlin"sv,
                                    "kotlinx"sv,
                                    "net.jpountz"sv,
                                    "okhttp3"sv,
                                    "okio"sv,
                                    "oracle"sv,
                                    "org.apache"sv,
                                    "org.bouncycastle"sv,
                                    "org.bson"sv,
                                    "org.codehaus"sv,
                                    "org.eclipse"sv,
                                    "org.elasticsearch"sv,
                                    "org.glassfish"sv,
                                    "org.hibernate"sv,
                                    "org.jboss"sv,
                                    "org.jdbi"sv,
                                    "org.jooq"sv,
                                    "org.json"sv,
                                    "org.mariadb"sv,
                                    "org.mybatis"sv,
                                    "org.opensearch"sv,
                                    "org.postgresql"sv,
                                    "org.redisson"sv,
                                    "org.rocksdb"sv,
                                    "org.slf4j"sv,
                                    "org.springframework"sv,
                                    "org.xerial"sv,
                                    "reactor"sv,
                                    "redis.clients"sv,
                                    "retrofit2"sv,
                                    "scala"sv,
                                    "software.amazon"sv,
                                    "sun"sv,
                                    "tools.jackson"sv};

// Where Python keeps its own modules, and those that are installed.
constexpr std::array kPythonLibraries{"/site-packages/"sv, "/dist-packages/"sv, "/lib/python3"sv, "/lib64/python3"sv};

}  // namespace

bool is_library(const Frame& frame) {
  if (frame.is_library) return *frame.is_library;
  const std::string package = frame.package + ".";
  const auto is_within = [&](std::string_view root) {
    return package.starts_with(root) && package[root.size()] == '.';
  };
  const auto is_under = [&](std::string_view folder) { return package.find(folder) != std::string::npos; };
  // Python's frozen modules, and code that was made from a string, have no file.
  return frame.file.starts_with('<') || std::ranges::any_of(kJavaLibraries, is_within) ||
         std::ranges::any_of(kPythonLibraries, is_under);
}

}  // namespace whylag::runtimes
