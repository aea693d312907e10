// Names for containers and pods, from the files that runtimes and the kubelet keep on the host.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <vector>

#include "whylag/basics.h"

namespace whylag::metadata {

struct ContainerId {
  std::string container;
  std::string pod;  // its UID
};

// From a cgroup's path or the text of /proc/PID/cgroup, as the systemd and cgroupfs drivers spell them.
ContainerId container_in(std::string_view cgroups);

// The hash of the template that a Deployment's pod was made from. Empty for any other pod.
std::string revision_in(std::string_view pod);

class Containers {
 public:
  explicit Containers(std::filesystem::path host_root) : root_(std::move(host_root)) {}

  [[nodiscard]] Place place_of(Pid pid) const;
  [[nodiscard]] Place place_of(const ContainerId& id,
                               const std::optional<std::filesystem::path>& supervisor = {}) const;

  // The directories of the v2 hierarchy and of v1's `cpu`, of those that are mounted.
  [[nodiscard]] std::vector<std::filesystem::path> hierarchies() const;
  // The cgroups in those of the namespace's pods.
  std::vector<std::filesystem::path> pods_in(const std::string& name_space);

 private:
  using Namespaces = std::map<std::filesystem::path, std::string>;

  [[nodiscard]] Place from_runtime(const std::string& container,
                                   const std::optional<std::filesystem::path>& supervisor) const;
  [[nodiscard]] Place from_logs(const ContainerId& id) const;
  void find_pods(const std::filesystem::path& directory, int levels, Namespaces& found) const;

  std::filesystem::path root_;
  Namespaces namespaces_;
};

}  // namespace whylag::metadata
