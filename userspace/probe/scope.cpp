#include "probe/scope.h"

#include <fmt/format.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <memory>
#include <sstream>

#include "runtimes/native/procfs.h"

namespace whylag::probe {
namespace {

std::optional<std::uint32_t> hierarchy_of_mount(const mntent& mount) {
  std::ifstream controllers{"/proc/cgroups"};
  for (std::string line; std::getline(controllers, line);) {
    std::istringstream fields{line};
    std::string name;
    std::uint32_t hierarchy = 0;
    if (fields >> name >> hierarchy && hierarchy != 0 && hasmntopt(&mount, name.c_str()) != nullptr) return hierarchy;
  }
  return std::nullopt;
}

std::optional<std::uint32_t> v1_hierarchy_on(dev_t device) {
  const std::unique_ptr<FILE, decltype(&endmntent)> mounts{setmntent("/proc/self/mounts", "r"), endmntent};
  mntent mount{};
  std::array<char, 8192> text{};
  while (mounts && getmntent_r(mounts.get(), &mount, text.data(), text.size()) != nullptr) {
    struct stat status {};
    if (std::string_view{mount.mnt_type} == "cgroup" && stat(mount.mnt_dir, &status) == 0 && status.st_dev == device) {
      return hierarchy_of_mount(mount);
    }
  }
  return std::nullopt;
}

std::array<std::string, 3> places_of(const std::string& path) {
  return {path, "/sys/fs/cgroup/" + path, "/sys/fs/cgroup/unified/" + path};
}

bool lists_process(const std::filesystem::path& cgroup) {
  return std::ifstream{cgroup / "cgroup.procs"}.peek() != std::char_traits<char>::eof();
}

}  // namespace

Result<> check_process(Pid pid) {
  const auto number = static_cast<std::uint32_t>(pid);
  const auto process = runtimes::status_number(pid, "Tgid");
  if (!process)
    return fail(fmt::format("there is no such process as PID {}. Find the consumer's with `pgrep -a NAME`.", number));
  if (*process != number) return fail(fmt::format("{} is a thread. Name its process: --pid {}.", number, *process));
  return {};
}

bool has_processes(const std::string& cgroup) {
  for (const std::string& top : places_of(cgroup)) {
    std::error_code error;
    if (!std::filesystem::exists(top + "/cgroup.procs", error)) continue;
    if (lists_process(top)) return true;
    for (std::filesystem::recursive_directory_iterator each{top, error}; each != end(each); each.increment(error)) {
      if (each->is_directory(error) && lists_process(*each)) return true;
    }
    break;
  }
  return false;
}

Result<Cgroup> find_cgroup(const std::string& path) {
  for (const std::string& candidate : places_of(path)) {
    struct stat status {};
    struct statfs file_system {};
    if (path.empty() || stat(candidate.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) continue;
    if (statfs(candidate.c_str(), &file_system) != 0) continue;
    if (file_system.f_type == CGROUP2_SUPER_MAGIC) return Cgroup{status.st_ino, 0};
    if (file_system.f_type != CGROUP_SUPER_MAGIC) continue;
    if (const auto hierarchy = v1_hierarchy_on(status.st_dev)) return Cgroup{status.st_ino, *hierarchy};
    return fail(fmt::format(
        "{} is in a v1 hierarchy with no controller. Name the same cgroup under cpu, memory or pids.", path));
  }
  return fail(fmt::format(
      "'{}' is not a cgroup. Name a directory under /sys/fs/cgroup; /proc/PID/cgroup shows a process's.", path));
}

}  // namespace whylag::probe
