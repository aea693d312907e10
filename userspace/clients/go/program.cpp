#include "clients/go/program.h"

#include <fcntl.h>

#include "runtimes/native/procfs.h"

namespace whylag::clients {

std::optional<GoProgram> GoProgram::of(Pid pid, std::span<const std::string_view> functions) {
  GoProgram program;
  program.file_ = Descriptor{open(runtimes::proc_path(pid, "exe").c_str(), O_RDONLY | O_CLOEXEC)};
  auto found = runtimes::find_go_functions(runtimes::ElfFile{program.file_}, functions);
  if (!found) return std::nullopt;
  program.functions_ = std::move(*found);
  return program;
}

void GoProgram::add_entry(std::vector<probe::Site>& sites, std::string_view function, std::uint64_t cookie) const {
  if (functions_.contains(function)) sites.push_back({functions_.at(function).entry, cookie});
}

// A return probe replaces a return address, which kills a Go program when its stack next grows.
void GoProgram::add_returns(std::vector<probe::Site>& sites, std::string_view function, std::uint64_t cookie) const {
  if (!functions_.contains(function)) return;
  for (const std::uint64_t offset : functions_.at(function).returns) sites.push_back({offset, cookie});
}

}  // namespace whylag::clients
