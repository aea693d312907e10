#include "runtimes/go/samples.h"

namespace whylag::runtimes::go {

NamedSample name_sample(Code& code, std::span<const __u64> addresses) {
  constexpr std::array<std::string_view, 3> kFirstFrames{"runtime.goexit", "runtime.mstart", "runtime.mcall"};
  NamedSample sample;
  bool is_exact = true;
  for (const Address address : addresses) {
    const auto site = code.site_at(is_exact ? address : address - 1);
    is_exact = site && site->was_injected();
    if (!site && !sample.own.frames.empty()) break;
    if (!site) {
      ++sample.native_count;
      continue;
    }
    for (const Site::Call& call : site->calls) {
      if (!call.is_wrapper || sample.own.frames.empty()) sample.own.frames.push_back(call.frame);
    }
    sample.own.is_cut_short = std::ranges::count(kFirstFrames, site->function()) == 0;
    if (!sample.own.is_cut_short) break;
  }
  return sample;
}

}  // namespace whylag::runtimes::go
