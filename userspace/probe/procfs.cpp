#include "probe/procfs.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <filesystem>
#include <fstream>
#include <sstream>

namespace whylag::probe {

std::string proc_path(Pid pid, const std::string& entry) {
  return fmt::format("/proc/{}/{}", static_cast<std::uint32_t>(pid), entry);
}

std::optional<long> status_number(Pid pid, const std::string& field) {
  std::ifstream status{proc_path(pid, "status")};
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(field + ":")) return std::strtol(line.c_str() + field.size() + 1, nullptr, 10);
  }
  return std::nullopt;
}

std::string executable_of(Pid pid) {
  std::error_code ignored;
  return std::filesystem::read_symlink(proc_path(pid, "exe"), ignored);
}

std::vector<Mapping> executable_mappings(Pid pid) {
  std::vector<Mapping> mappings;
  std::ifstream maps{proc_path(pid, "maps")};
  for (std::string line; std::getline(maps, line);) {
    std::istringstream fields{line};
    Mapping mapping;
    char dash = 0;
    std::string permissions;
    std::string inode;
    fields >> std::hex >> mapping.begin >> dash >> mapping.end >> permissions >> mapping.file_offset >>
        mapping.file_id >> inode;
    std::getline(fields >> std::ws, mapping.path);
    mapping.file_id += " " + inode;
    if (permissions.find('x') != std::string::npos && inode != "0") mappings.push_back(std::move(mapping));
  }
  return mappings;
}

Descriptor open_mapped_file(Pid pid, const Mapping& mapping) {
  const std::string link = proc_path(pid, fmt::format("map_files/{:x}-{:x}", mapping.begin, mapping.end));
  // Opening a device can have effects, so the file's type is checked first.
  const Descriptor location{open(link.c_str(), O_PATH | O_CLOEXEC)};
  struct stat status {};
  if (!location || fstat(location.get(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  return Descriptor{open(fmt::format("/proc/self/fd/{}", location.get()).c_str(), O_RDONLY | O_CLOEXEC)};
}

std::optional<std::uint64_t> futex_waited_on(Pid pid, Tid tid) {
  std::ifstream call{proc_path(pid, fmt::format("task/{}/syscall", static_cast<std::uint32_t>(tid)))};
  long number = -1;
  std::uint64_t address = 0;
  call >> number >> std::hex >> address;
  return call && number == SYS_futex ? std::optional{address} : std::nullopt;
}

}  // namespace whylag::probe
