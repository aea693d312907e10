#include "session/usage.h"

#include <fcntl.h>
#include <malloc.h>

#include <cstdlib>
#include <ctime>

#include "whylag/descriptor.h"

namespace whylag::session {

Duration cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return std::chrono::seconds{time.tv_sec} + Duration{time.tv_nsec};
}

// The pages of its size, those resident, and those of these that are shared with files.
std::uint64_t own_memory() {
  constexpr std::uint64_t kCodeInUse = 16 << 20;
  static const Descriptor statistics{open("/proc/self/statm", O_RDONLY | O_CLOEXEC)};
  std::array<char, 128> text{};
  if (pread(statistics.get(), text.data(), text.size() - 1, 0) <= 0) return 0;
  char* rest = text.data();
  std::array<std::uint64_t, 3> bytes{};
  for (std::uint64_t& each : bytes) each = std::strtoull(rest, &rest, 10) * static_cast<std::uint64_t>(getpagesize());
  return bytes[1] - bytes[2] + std::min(bytes[2], kCodeInUse);
}

void release_free_memory() { malloc_trim(0); }

}  // namespace whylag::session
