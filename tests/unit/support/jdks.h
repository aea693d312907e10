// The JDKs that tests run, and their thread dumps.
#pragma once

#include <filesystem>
#include <fstream>
#include <map>
#include <regex>

#include "support/child_runtime.h"

namespace whylag::test {

inline std::set<std::string> installed_jdks() {
  std::set<std::string> homes;
  for (const auto& home : std::filesystem::directory_iterator{"/usr/lib/jvm"}) {
    if (exists(home.path() / "bin/javac")) homes.insert(canonical(home.path()));
  }
  return paths_in("WHYLAG_JDKS", homes);
}

// Whoever names the JDKs wants the long checks too.
inline bool are_jdks_named() { return secure_getenv("WHYLAG_JDKS") != nullptr; }
inline int reads_under_stress() { return are_jdks_named() ? 10'000 : 300; }

inline int version_of_jdk(const std::string& home) {
  constexpr std::string_view kKey = "JAVA_VERSION=\"";
  std::ifstream release{home + "/release"};
  for (std::string line; std::getline(release, line);) {
    if (line.starts_with(kKey)) return std::stoi(line.substr(kKey.size()));
  }
  return 0;
}

struct DumpedThread {
  pid_t id = 0;
  std::vector<std::string> frames;
};

// With no module, no address of a hidden class, and no place where there is no line.
inline std::map<std::string, DumpedThread> threads_in(const std::vector<std::string>& dump) {
  const std::regex heading{R"re(^"([^"]+)".* nid=(\w+))re"};
  const std::regex frame{R"(^\tat ([^/(]+)(?:/\w+(\.\w+))?\((?:.*/)?(?:(.*:\d+)|.*)\))"};
  std::map<std::string, DumpedThread> threads;
  DumpedThread* thread = nullptr;
  for (const std::string& line : dump) {
    std::smatch parts;
    if (std::regex_search(line, parts, heading)) {
      thread = &(threads[parts[1]] = {std::stoi(parts[2], nullptr, 0)});
    } else if (thread != nullptr && std::regex_search(line, parts, frame)) {
      thread->frames.push_back(parts.format("$1$2 $3"));
    }
  }
  return threads;
}

inline std::vector<std::string> as_dumped(const std::vector<runtimes::Frame>& frames) {
  std::vector<std::string> dumped;
  dumped.reserve(frames.size());
  for (const runtimes::Frame& each : frames) {
    dumped.push_back(fmt::format("{}{}{} {}", each.package, each.package.empty() ? "" : ".", each.function,
                                 each.line == 0 ? "" : fmt::format("{}:{}", each.file, each.line)));
  }
  return dumped;
}

}  // namespace whylag::test
