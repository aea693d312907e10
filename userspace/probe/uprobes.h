#pragma once

#include <memory>
#include <span>
#include <vector>

#include "whylag/basics.h"
#include "whylag/descriptor.h"
#include "whylag/result.h"

struct bpf_link;
struct bpf_program;

namespace whylag::probe {

struct LinkCloser {
  void operator()(bpf_link* link) const;
};
using Link = std::unique_ptr<bpf_link, LinkCloser>;

struct Site {
  std::uint64_t file_offset = 0;
  std::uint64_t cookie = 0;
};

// Breakpoints in one process, removed on destruction. Each link then takes about 100 ms, so they go side by side.
class Breakpoints {
 public:
  Breakpoints() = default;
  Breakpoints(Breakpoints&& other) noexcept = default;
  Breakpoints& operator=(Breakpoints&& other) noexcept = default;
  ~Breakpoints();

  [[nodiscard]] bool empty() const { return single_links_.empty() && multi_links_.empty(); }
  void take(Breakpoints other);
  Result<> add(bpf_program* program, bool on_return, Pid pid, const Descriptor& file, std::span<const Site> wanted);

 private:
  std::vector<Link> single_links_;
  std::vector<Descriptor> multi_links_;
};

bool multi_links_work();

// Makes the program use one link for many breakpoints, where the kernel does that properly. Call it before loading.
void prefer_multi_link(bpf_program* program);

}  // namespace whylag::probe
