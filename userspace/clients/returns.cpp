#include "clients/returns.h"

#include <filesystem>

#include "probe/host.h"
#include "runtimes/native/exits.h"
#include "runtimes/native/procfs.h"
#include "whylag/kernel_events.h"

namespace whylag::clients {
namespace {

// Only the wheel's own C code calls its copy of a library, or is called back by it.
bool is_of_python_wheel(const Descriptor& file) {
  std::error_code ignored;
  const auto path = std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(file.get()), ignored);
  return path.parent_path().filename() == "confluent_kafka.libs";
}

bool may_throw(Pid pid) {
  const std::string executable = runtimes::executable_of(pid);
  return std::ranges::any_of(runtimes::executable_mappings(pid), [&](const runtimes::Mapping& mapping) {
    if (mapping.path != executable) return mapping.file_name().find("c++") != std::string::npos;
    return runtimes::ElfFile{runtimes::open_mapped_file(pid, mapping)}.section(".gcc_except_table").has_value();
  });
}

std::optional<Returns> return_instructions_of(const Descriptor& file, std::span<const probe::Site> functions) {
  const runtimes::ElfFile elf{file};
  std::set<std::uint64_t> all;
  for (const probe::Site& function : functions) {
    auto exits = runtimes::find_exits(elf, function.file_offset);
    if (!exits) return std::nullopt;
    all.merge(*exits);
  }
  Returns returns;
  for (const std::uint64_t offset : all) returns.sites.push_back({offset, WL_ANY_RETURN});
  return returns;
}

}  // namespace

// A return probe swaps the return address in every process that has any breakpoint on that function of that file, so it
// must be safe for all of them. Where the instructions are not found, those that it could end have no breakpoints.
Result<Returns> returns_of(Pid pid, const Descriptor& file, std::span<const probe::Site> functions) {
  const Returns probes{true, {functions.begin(), functions.end()}};
  const bool is_wheel = is_of_python_wheel(file);
  if (is_wheel && !probe::return_probes_trip_seccomp()) return probes;
  if (auto instructions = return_instructions_of(file, functions)) return std::move(*instructions);
  const bool is_filtered = runtimes::status_number(pid, "Seccomp") > 0 && probe::return_probes_trip_seccomp();
  if (!is_filtered && (is_wheel || !may_throw(pid))) return probes;
  return fail(
      "a return probe could end it, and its return instructions cannot all be found. Link it with --eh-frame-hdr.");
}

}  // namespace whylag::clients
