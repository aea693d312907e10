#include "probe/servers.h"

#include <filesystem>
#include <fstream>
#include <iterator>
#include <set>
#include <sstream>

#include "runtimes/native/procfs.h"

namespace whylag::probe {
namespace {

// As a descriptor's link spells each, for the whole of the process's network namespace.
std::set<std::string> listening_sockets(Pid pid) {
  constexpr std::size_t kStateColumn = 3;
  constexpr std::size_t kInodeColumn = 9;
  std::set<std::string> sockets;
  for (const char* name : {"net/tcp", "net/tcp6"}) {
    std::ifstream table{runtimes::proc_path(pid, name)};
    std::string line;
    std::getline(table, line);
    while (std::getline(table, line)) {
      std::istringstream words{line};
      const std::vector<std::string> columns{std::istream_iterator<std::string>{words}, {}};
      // Listeners come first, and a busy host has very many of the rest.
      if (columns.size() <= kInodeColumn || columns[kStateColumn] != "0A") break;
      sockets.insert("socket:[" + columns[kInodeColumn] + "]");
    }
  }
  return sockets;
}

}  // namespace

// The thread is "data-plane-kafka-request-handler-0", as the kernel cuts it. One that is starting has only its class.
bool is_apache_broker(Pid pid) {
  const auto arguments = runtimes::arguments_of(pid);
  const bool runs_java = !arguments.empty() && std::filesystem::path{arguments.front()}.filename() == "java";
  return runs_java &&
         (std::ranges::count(arguments, "kafka.Kafka") > 0 || runtimes::has_thread_named(pid, "data-plane-kafk"));
}

bool listens_on_tcp(Pid pid) {
  const auto listening = listening_sockets(pid);
  std::error_code error;
  for (std::filesystem::directory_iterator file{runtimes::proc_path(pid, "fd"), error}; file != end(file);
       file.increment(error)) {
    if (listening.contains(std::filesystem::read_symlink(*file, error))) return true;
  }
  return false;
}

}  // namespace whylag::probe
