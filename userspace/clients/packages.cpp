#include "clients/packages.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "runtimes/native/procfs.h"

namespace whylag::clients {
namespace {

using std::filesystem::path;

constexpr std::size_t kMostArguments = 8;

// The working directory, the executable, and what the first arguments name: a virtual environment, or the script.
std::vector<path> places_of(Pid pid) {
  std::error_code ignored;
  const path directory = std::filesystem::read_symlink(runtimes::proc_path(pid, "cwd"), ignored);
  std::vector<path> places{directory / "", runtimes::executable_of(pid)};
  for (const std::string& argument : runtimes::arguments_of(pid)) {
    if (places.size() < kMostArguments && !argument.starts_with('-')) places.push_back(directory / argument);
  }
  return places;
}

}  // namespace

bool has_kafka_package(Pid pid) {
  const std::string interpreter = path{runtimes::executable_of(pid)}.filename();
  std::vector<std::string> packages;
  if (runtimes::is_node(interpreter)) packages = {"node_modules/kafkajs"};
  if (interpreter.starts_with("python")) {
    for (const char* name : {"kafka", "aiokafka"}) {
      packages.push_back(fmt::format("lib/{}/site-packages/{}", interpreter, name));
      packages.push_back(fmt::format("local/lib/{}/dist-packages/{}", interpreter, name));
      packages.push_back(fmt::format("lib/python3/dist-packages/{}", name));
    }
  }
  if (packages.empty()) return false;
  for (path place : places_of(pid)) {
    while (place.has_relative_path()) {
      place = place.parent_path();
      const auto is_there = [&](const std::string& package) {
        return static_cast<bool>(runtimes::open_in_root(pid, place / package, O_PATH));
      };
      if (std::ranges::any_of(packages, is_there)) return true;
    }
  }
  return false;
}

}  // namespace whylag::clients
