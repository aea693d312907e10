#include "runtimes/native/procfs.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/openat2.h>
#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>

namespace whylag::runtimes {
namespace {

std::vector<Mapping> file_mappings(Pid pid) {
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
    mapping.is_executable = permissions.find('x') != std::string::npos;
    if (inode != "0") mappings.push_back(std::move(mapping));
  }
  return mappings;
}

}  // namespace

std::string proc_path(Pid pid, const std::string& entry) {
  return fmt::format("/proc/{}/{}", static_cast<std::uint32_t>(pid), entry);
}

std::vector<std::string> status_words(Pid pid, const std::string& field) {
  std::ifstream status{proc_path(pid, "status")};
  for (std::string line; std::getline(status, line);) {
    if (!line.starts_with(field + ":")) continue;
    std::istringstream words{line.substr(field.size() + 1)};
    return {std::istream_iterator<std::string>{words}, {}};
  }
  return {};
}

std::optional<long> status_number(Pid pid, const std::string& field) {
  const auto words = status_words(pid, field);
  return words.empty() ? std::nullopt : std::optional{std::strtol(words.front().c_str(), nullptr, 10)};
}

std::vector<std::string> arguments_of(Pid pid) {
  std::ifstream file{proc_path(pid, "cmdline")};
  std::vector<std::string> arguments;
  for (std::string argument; std::getline(file, argument, '\0');) arguments.push_back(argument);
  return arguments;
}

bool has_thread_named(Pid pid, std::string_view name) {
  std::error_code error;
  for (std::filesystem::directory_iterator task{proc_path(pid, "task"), error}; task != end(task);
       task.increment(error)) {
    std::ifstream file{task->path() / "comm"};
    if (std::string own; std::getline(file, own) && own == name) return true;
  }
  return false;
}

namespace {

Descriptor resolve_in_root(Pid pid, const std::string& path, int flags, unsigned how_else) {
  const Descriptor root{open(proc_path(pid, "root").c_str(), O_PATH | O_CLOEXEC)};
  const open_how how{.flags = static_cast<unsigned>(flags | O_CLOEXEC),
                     .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS | how_else};
  return Descriptor{static_cast<int>(syscall(SYS_openat2, root.get(), path.c_str(), &how, sizeof(how)))};
}

}  // namespace

Descriptor open_in_root(Pid pid, const std::string& path, int flags) { return resolve_in_root(pid, path, flags, 0); }

Descriptor find_cached_in_root(Pid pid, const std::string& path) {
  return resolve_in_root(pid, path, O_PATH, RESOLVE_CACHED);
}

std::string executable_of(Pid pid) {
  std::error_code ignored;
  return std::filesystem::read_symlink(proc_path(pid, "exe"), ignored);
}

std::vector<Mapping> executable_mappings(Pid pid) {
  auto mappings = file_mappings(pid);
  std::erase_if(mappings, [](const Mapping& each) { return !each.is_executable; });
  return mappings;
}

Mapping code_of_file(Pid pid, const Mapping& mapping) {
  const auto all = executable_mappings(pid);
  const auto code = std::ranges::find(all, mapping.file_id, &Mapping::file_id);
  return code == all.end() ? Mapping{} : *code;
}

std::optional<Mapping> find_mapping(Pid pid, std::string_view part_of_path) {
  for (Mapping& mapping : file_mappings(pid)) {
    // V8 maps a part of its file a second time.
    if (mapping.file_offset == 0 && mapping.path.find(part_of_path) != std::string::npos) return std::move(mapping);
  }
  return std::nullopt;
}

std::uint64_t start_of_stack(Pid pid) {
  constexpr int kFieldsAfterName = 26;
  std::string line;
  std::getline(std::ifstream{proc_path(pid, "stat")}, line, '\0');
  std::istringstream fields{line.substr(line.rfind(')') + 1)};
  for (int skipped = 1; skipped < kFieldsAfterName; ++skipped) fields >> line;
  std::uint64_t start = 0;
  fields >> start;
  return start;
}

Descriptor open_process(Pid pid) {
  return Descriptor{static_cast<int>(syscall(SYS_pidfd_open, static_cast<pid_t>(pid), 0))};
}

bool has_exited(const Descriptor& process) {
  pollfd exited{process.get(), POLLIN, 0};
  return !process || poll(&exited, 1, 0) != 0;
}

// Its owner could also make a blocking open wait, by holding a lease on it.
Descriptor reopen_if_regular(const Descriptor& place) {
  struct stat status {};
  if (!place || fstat(place.get(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  return Descriptor{open(fmt::format("/proc/self/fd/{}", place.get()).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
}

Descriptor open_mapped_file(Pid pid, const Mapping& mapping) {
  const std::string link = proc_path(pid, fmt::format("map_files/{:x}-{:x}", mapping.begin, mapping.end));
  return reopen_if_regular(Descriptor{open(link.c_str(), O_PATH | O_CLOEXEC)});
}

std::uint64_t socket_at(Pid pid, int descriptor) {
  struct stat file {};
  const bool is_socket = descriptor >= 0 &&
                         stat(proc_path(pid, "fd/" + std::to_string(descriptor)).c_str(), &file) == 0 &&
                         S_ISSOCK(file.st_mode);
  return is_socket ? file.st_ino : 0;
}

bool is_node(const std::string& executable) {
  return std::filesystem::path{executable}.filename().native().starts_with("node");
}

}  // namespace whylag::runtimes
