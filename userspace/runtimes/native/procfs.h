// What /proc says of a process. It may exit at any moment, so every answer may be empty.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "whylag/basics.h"
#include "whylag/descriptor.h"

namespace whylag::runtimes {

struct Mapping {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::uint64_t file_offset = 0;
  std::string file_id;  // device and inode
  std::string path;
  bool is_executable = false;

  [[nodiscard]] bool holds(std::uint64_t address) const { return begin <= address && address < end; }
  [[nodiscard]] std::uint64_t file_offset_of(std::uint64_t address) const { return address - begin + file_offset; }
  [[nodiscard]] std::string_view file_name() const { return std::string_view{path}.substr(path.rfind('/') + 1); }
};

std::string proc_path(Pid pid, const std::string& entry);
// A pidfd.
Descriptor open_process(Pid pid);
bool has_exited(const Descriptor& process);
// For reading, what `place` refers to, if that is a regular file: a FIFO would block, and a device may act.
Descriptor reopen_if_regular(const Descriptor& place);
// A field of /proc/PID/status, such as "Tgid".
std::optional<long> status_number(Pid pid, const std::string& field);
// All the values of a field, such as "Uid".
std::vector<std::string> status_words(Pid pid, const std::string& field);
std::vector<std::string> arguments_of(Pid pid);
bool has_thread_named(Pid pid, std::string_view name);
// Resolves the path, and every link in it, inside the process's root.
Descriptor open_in_root(Pid pid, const std::string& path, int flags);
// The same, as O_PATH, but it fails where it would have to ask a disk or a server.
Descriptor find_cached_in_root(Pid pid, const std::string& path);
// Of the file's start, whether or not it is executable.
std::optional<Mapping> find_mapping(Pid pid, std::string_view part_of_path);
std::string executable_of(Pid pid);
bool is_node(const std::string& executable);
// Of the main thread, which grows down from there.
std::uint64_t start_of_stack(Pid pid);
std::vector<Mapping> executable_mappings(Pid pid);
// The executable mapping of the same file. An empty one if there is none.
Mapping code_of_file(Pid pid, const Mapping& mapping);
// The very file that is mapped, even if it has been replaced or is in another mount namespace.
Descriptor open_mapped_file(Pid pid, const Mapping& mapping);
// Its inode. Zero if the descriptor is no socket.
std::uint64_t socket_at(Pid pid, int descriptor);

}  // namespace whylag::runtimes
