#include "probe/hit_costs.h"

#include <algorithm>
#include <array>

#include "runtimes/native/elf_file.h"
#include "runtimes/native/procfs.h"

namespace whylag::probe {
namespace {

using Subject = void (*)(volatile int*);

[[gnu::noinline]] void begins_with_a_store(volatile int* place) { *place = 0; }
[[gnu::noinline]] void is_jumped_to(volatile int* place) { *place = 1; }
[[gnu::noinline]] void begins_with_a_jump(volatile int* place) { is_jumped_to(place); }

Duration median_time_of(Subject function) {
  const volatile Subject subject = function;  // so that no copy of it is called instead
  std::array<Duration, 101> times{};
  int place = 0;
  for (Duration& time : times) {
    const auto start = std::chrono::steady_clock::now();
    subject(&place);
    time = std::chrono::steady_clock::now() - start;
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace

HitCosts measure_hit_costs(bpf_program* program, Breakpoints& spent) {
  const Pid self{static_cast<std::uint32_t>(getpid())};
  // In the archive /proc/self/exe is the loader, and not this code.
  Descriptor file;
  std::vector<Site> sites;
  for (const runtimes::Mapping& mapping : runtimes::executable_mappings(self)) {
    for (const Subject subject : {begins_with_a_jump, begins_with_a_store}) {
      const auto address = reinterpret_cast<std::uintptr_t>(subject);
      if (!mapping.holds(address)) continue;
      if (sites.empty()) file = runtimes::open_mapped_file(self, mapping);
      sites.push_back({runtimes::ElfFile{file}.entry_of(mapping.file_offset_of(address))});
    }
  }
  if (!spent.add(program, false, self, file, sites)) return {};
  return {median_time_of(begins_with_a_jump), median_time_of(begins_with_a_store)};
}

}  // namespace whylag::probe
