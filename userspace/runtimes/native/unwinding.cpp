#include "runtimes/native/unwinding.h"

namespace whylag::runtimes::native {

// The kernel does not show the frame pointer. Until a frame has saved it, it is worked out from the prologue, which
// misses whatever the function has put on its stack since. So what follows from that counts only if it leads all the
// way to the thread's start.
Unwound unwind(CodeMap& code, const Memory& memory, Address instruction, Address stack_pointer) {
  constexpr std::size_t kDeepest = 512;
  Unwound stack;
  std::optional<Address> frame_pointer;
  std::size_t certain = kDeepest;
  while (stack.sites.size() < kDeepest) {
    auto site = code.site_at(instruction);
    if (!site || (!stack.sites.empty() && site->call == CallKind::none)) break;
    const Site& here = stack.sites.emplace_back(std::move(*site));
    if (!here.rule) break;
    const CodeFile::Rule& rule = *here.rule;
    stack.is_whole = rule.is_outermost;
    if (stack.is_whole) return stack;
    if (rule.is_by_frame_pointer && !frame_pointer) {
      if (!here.depth_under_frame_pointer) break;
      frame_pointer = stack_pointer + *here.depth_under_frame_pointer;
      certain = stack.sites.size();
    }
    const Address frame_address = (rule.is_by_frame_pointer ? *frame_pointer : stack_pointer) + rule.to_frame_address;
    if (frame_address <= stack_pointer) break;
    if (rule.saved_frame_pointer) frame_pointer = memory.at(frame_address + *rule.saved_frame_pointer);
    instruction = memory.at(frame_address - kWordBytes);
    stack_pointer = frame_address;
  }
  stack.sites.resize(std::min(stack.sites.size(), certain));
  return stack;
}

}  // namespace whylag::runtimes::native
