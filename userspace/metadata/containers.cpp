#include "metadata/containers.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "runtimes/native/procfs.h"

namespace whylag::metadata {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kContainerIdDigits = 64;
constexpr std::size_t kShortestPodId = 32;
constexpr std::uintmax_t kLargestDescription = 4 << 20;
constexpr int kMostLevelsAbovePods = 6;
constexpr int kMostAncestors = 32;
constexpr std::string_view kHex = "0123456789abcdef";

// A runtime's description of a container: where it lies, and where in it the names are.
struct Description {
  std::string_view directory;
  std::string_view file;
  const char* labels;
};

constexpr std::array kDescriptions{
    Description{"run/containerd/io.containerd.runtime.v2.task/k8s.io", "config.json", "/annotations"},
    Description{"run/k3s/containerd/io.containerd.runtime.v2.task/k8s.io", "config.json", "/annotations"},
    Description{"run/containers/storage/overlay-containers", "userdata/config.json", "/annotations"},
    Description{"var/lib/containers/storage/overlay-containers", "userdata/config.json", "/annotations"},
    Description{"var/lib/docker/containers", "config.v2.json", "/Config/Labels"},
};

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (std::size_t at = 0; at <= text.size();) {
    const std::size_t end = std::min(text.find_first_of(separators, at), text.size());
    parts.push_back(text.substr(at, end - at));
    at = end + 1;
  }
  return parts;
}

// podUID, or kubepods-burstable-podUID.slice with underscores for the UID's dashes.
std::string pod_in(std::string_view name) {
  const std::size_t at = name.rfind("pod");
  if (at == std::string_view::npos) return {};
  std::string uid{name.substr(at + 3, name.find('.', at) - at - 3)};
  std::ranges::replace(uid, '_', '-');
  return uid.size() >= kShortestPodId && uid.find_first_not_of(std::string{kHex} + "-") == std::string::npos ? uid : "";
}

std::vector<fs::directory_entry> entries_of(const fs::path& directory) {
  std::vector<fs::directory_entry> entries;
  std::error_code error;
  for (fs::directory_iterator entry{directory, error}; entry != end(entry); entry.increment(error))
    entries.push_back(*entry);
  return entries;
}

nlohmann::json read_description(const fs::path& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error) || fs::file_size(path, error) > kLargestDescription) return {};
  return nlohmann::json::parse(std::ifstream{path}, nullptr, false);
}

std::string text_at(const nlohmann::json& description, const std::string& pointer) {
  const nlohmann::json::json_pointer place{pointer};
  return description.contains(place) && description[place].is_string() ? description[place].get<std::string>() : "";
}

ContainerId container_of(Pid pid) {
  std::ifstream file{runtimes::proc_path(pid, "cgroup")};
  std::string cgroups;
  std::getline(file, cgroups, '\0');
  return container_in(cgroups);
}

// The directory in /proc of the first ancestor outside the container, if that is root's: containerd's shim, or conmon.
std::optional<fs::path> supervisor_of(Pid pid, const std::string& container) {
  for (int level = 0; level < kMostAncestors && pid != Pid{}; ++level) {
    pid = Pid{static_cast<std::uint32_t>(runtimes::status_number(pid, "PPid").value_or(0))};
    if (container_of(pid).container != container)
      return runtimes::status_number(pid, "Uid") == 0 ? std::optional{fs::path{runtimes::proc_path(pid, "")}}
                                                      : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

// A container may make cgroups of any name inside its own, so only the first name of each kind is believed. A pod
// inside a container is that of a cluster whose nodes are containers.
ContainerId container_in(std::string_view cgroups) {
  for (const std::string_view line : split(cgroups, "\n")) {
    ContainerId id;
    for (const std::string_view name : split(line, "/:")) {
      if (const std::string pod = id.pod.empty() ? pod_in(name) : ""; !pod.empty()) id = {{}, pod};
      for (const std::string_view word : split(name, "-.")) {
        const bool is_id = word.size() == kContainerIdDigits && word.find_first_not_of(kHex) == std::string_view::npos;
        if (is_id && id.container.empty()) id.container = word;
      }
    }
    if (!id.container.empty() || !id.pod.empty()) return id;
  }
  return {};
}

std::string revision_in(std::string_view pod) {
  // Kubernetes makes names up from these, so that they spell no word.
  const auto is_generated = [](std::string_view part) {
    return part.find_first_not_of("bcdfghjklmnpqrstvwxz2456789") == std::string_view::npos;
  };
  const auto parts = split(pod, "-");
  if (parts.size() < 3 || parts.back().size() != 5 || !is_generated(parts.back())) return {};
  const std::string_view hash = parts[parts.size() - 2];
  return hash.size() >= 6 && hash.size() <= 10 && is_generated(hash) ? std::string{hash} : "";
}

Place Containers::place_of(Pid pid) const {
  const ContainerId id = container_of(pid);
  return place_of(id, id.container.empty() ? std::nullopt : supervisor_of(pid, id.container));
}

Place Containers::place_of(const ContainerId& id, const std::optional<fs::path>& supervisor) const {
  Place place = id.container.empty() ? Place{} : from_runtime(id.container, supervisor);
  if (place.pod.empty() && !id.pod.empty()) {
    const Place logged = from_logs(id);
    place = {logged.name_space, logged.pod, logged.container, place.image};
  }
  place.revision = revision_in(place.pod);
  return place;
}

// A pod does not mount the runtime's directory, which holds every container's files. The supervisor can see it, and
// works in this container's folder there, or in that of another of its pod.
Place Containers::from_runtime(const std::string& container, const std::optional<fs::path>& supervisor) const {
  for (const Description& kind : kDescriptions) {
    std::vector directories{root_ / kind.directory};
    if (supervisor)
      directories.insert(directories.end(), {*supervisor / "root" / kind.directory, *supervisor / "cwd/.."});
    nlohmann::json description;
    for (const fs::path& directory : directories) {
      if (!description.is_object()) description = read_description(directory / container / kind.file);
    }
    if (!description.is_object()) continue;
    const auto label = [&](std::string_view containerds, std::string_view others) {
      const std::string text = text_at(description, fmt::format("{}/io.kubernetes.cri.{}", kind.labels, containerds));
      return text.empty() ? text_at(description, fmt::format("{}/io.kubernetes.{}", kind.labels, others)) : text;
    };
    Place place{label("sandbox-namespace", "pod.namespace"), label("sandbox-name", "pod.name"),
                label("container-name", "container.name"), label("image-name", "cri-o.ImageName")};
    if (place.image.empty()) place.image = text_at(description, "/Config/Image");
    if (const std::string name = text_at(description, "/Name"); place.container.empty() && name.starts_with('/'))
      place.container = name.substr(1);
    return place;
  }
  return {};
}

// The kubelet names these POD_NAMESPACE_CONTAINER-ID.log and NAMESPACE_POD_UID, whatever the runtime.
Place Containers::from_logs(const ContainerId& id) const {
  const std::string ending = "-" + id.container + ".log";
  for (const auto& entry : entries_of(root_ / "var/log/containers")) {
    const std::string name = entry.path().filename();
    if (id.container.empty() || !name.ends_with(ending)) continue;
    const auto parts = split(std::string_view{name}.substr(0, name.size() - ending.size()), "_");
    if (parts.size() == 3) return {std::string{parts[1]}, std::string{parts[0]}, std::string{parts[2]}};
  }
  for (const auto& entry : entries_of(root_ / "var/log/pods")) {
    const std::string name = entry.path().filename();
    if (const auto parts = split(name, "_"); parts.size() == 3 && parts[2] == id.pod)
      return {std::string{parts[0]}, std::string{parts[1]}};
  }
  return {};
}

std::vector<fs::path> Containers::hierarchies() const {
  std::vector<fs::path> found;
  for (const char* name : {"", "unified", "cpu"}) {
    const fs::path directory = root_ / "sys/fs/cgroup" / name;
    if (std::error_code error; fs::exists(directory / "cgroup.procs", error)) found.push_back(directory);
  }
  return found;
}

void Containers::find_pods(const fs::path& directory, int levels, Namespaces& found) const {
  for (const auto& entry : entries_of(directory)) {
    const std::string name = entry.path().filename();
    if (std::error_code error; !entry.is_directory(error) || name == "system.slice" || name == "user.slice") continue;
    const std::string pod = pod_in(name);
    if (pod.empty()) {
      if (levels > 1) find_pods(entry, levels - 1, found);
      continue;
    }
    std::string& name_space = found[entry];
    if (const auto known = namespaces_.find(entry); known != namespaces_.end()) name_space = known->second;
    if (name_space.empty()) name_space = from_logs({{}, pod}).name_space;
    if (!name_space.empty()) continue;
    for (const auto& inner : entries_of(entry)) {
      const std::string container = container_in(inner.path().filename().native()).container;
      if (name_space.empty() && !container.empty()) name_space = place_of({container, pod}).name_space;
    }
  }
}

std::vector<fs::path> Containers::pods_in(const std::string& name_space) {
  Namespaces found;
  for (const fs::path& hierarchy : hierarchies()) find_pods(hierarchy, kMostLevelsAbovePods, found);
  namespaces_ = std::move(found);
  std::vector<fs::path> pods;
  for (const auto& [pod, its_namespace] : namespaces_) {
    if (its_namespace == name_space) pods.push_back(pod);
  }
  return pods;
}

}  // namespace whylag::metadata
