// Searches a stack as the BPF program does.
#pragma once

#include "runtimes/native/memory.h"

namespace whylag::test {

inline const runtimes::Memory* searched_memory = nullptr;

inline long bpf_probe_read_user(void* into, std::size_t size, const void* from) {
  const auto bytes = searched_memory->bytes_at(reinterpret_cast<runtimes::Address>(from), size);
  std::memset(into, 0, size);
  if (bytes.size() < size) return -EFAULT;
  std::memcpy(into, bytes.data(), size);
  return 0;
}

template <typename State>
void bpf_loop(std::uint32_t most, long (*step)(std::uint32_t, State*), State* state, int /*flags*/) {
  for (std::uint32_t i = 0; i < most && step(i, state) == 0;) ++i;
}

}  // namespace whylag::test

using whylag::test::bpf_loop;
using whylag::test::bpf_probe_read_user;

#include "bpf/hotspot_stack.h"
#include "bpf/node_stack.h"
#include "bpf/python_stack.h"

namespace whylag::test {

inline wl_stack_links links_of(const runtimes::Memory& memory, const wl_stack_guide& guide,
                               const wl_frame_registers& registers, std::uint64_t posix_thread = 0) {
  searched_memory = &memory;
  wl_stack_links links{};
  if (guide.runtime == WL_RUNTIME_PYTHON) {
    wl_find_python_links(&guide.python, posix_thread, &links);
  } else if (guide.runtime == WL_RUNTIME_NODE) {
    wl_find_node_links(&guide.node, &registers, &links);
  } else {
    wl_find_java_links(&guide.hotspot, wl_find_java_thread(&guide.hotspot, registers.sp), &registers, &links);
  }
  return links;
}

}  // namespace whylag::test
