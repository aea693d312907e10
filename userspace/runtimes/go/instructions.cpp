#include "runtimes/go/instructions.h"

#include <Zydis/Zydis.h>

namespace whylag::runtimes::go {

Instructions::Instructions(Bytes code, Address entry) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction decoded;
  for (std::size_t at = 0; at < code.size(); at += decoded.length) {
    if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, nullptr, &code[at], code.size() - at, &decoded))) break;
    const Address next = entry + at + decoded.length;
    const auto& distance = decoded.raw.imm[0];
    const Address target = distance.is_relative != 0 ? next + distance.value.u : 0;
    if (target == 0 && (decoded.attributes & ZYDIS_ATTRIB_IS_RELATIVE) != 0)
      data_[entry + at] = next + static_cast<Address>(decoded.raw.disp.value);
    Step step{next};
    // Only the growing of the stack jumps back to the entry, and a call that never returns may seem to lead there.
    const Address jump = target == entry ? 0 : target;
    switch (decoded.meta.category) {
      case ZYDIS_CATEGORY_CALL: calls_[entry + at] = target; break;
      case ZYDIS_CATEGORY_COND_BR: step.target = jump; break;
      case ZYDIS_CATEGORY_UNCOND_BR: step = {0, jump, target == 0}; break;
      case ZYDIS_CATEGORY_RET:
      case ZYDIS_CATEGORY_INTERRUPT: step = {}; break;
      default: break;
    }
    steps_[entry + at] = step;
  }
}

std::set<Address> Instructions::data(Address from, Address to) const {
  std::set<Address> data;
  for (auto each = data_.lower_bound(from); each != data_.end() && each->first < to; ++each) data.insert(each->second);
  return data;
}

void Instructions::add_successors(Address address, std::vector<Address>& to) const {
  const auto step = steps_.find(address);
  if (step == steps_.end()) return;
  to.insert(to.end(), {step->second.next, step->second.target});
}

Address Instructions::start_of(Address address) const {
  const auto next = steps_.upper_bound(address);
  return next == steps_.begin() ? 0 : std::prev(next)->first;
}

std::set<Address> Instructions::after(Address address) const {
  std::vector<Address> starts;
  add_successors(start_of(address), starts);
  std::set<Address> reached;
  bool has_switched = false;
  while (!starts.empty()) {
    const Address next = starts.back();
    starts.pop_back();
    if (!steps_.contains(next) || !reached.insert(next).second) continue;
    add_successors(next, starts);
    if (!steps_.at(next).is_switch || std::exchange(has_switched, true)) continue;
    // A table of jumps leads to the code that nothing else leads to.
    std::vector<Address> led_to{steps_.begin()->first};
    for (const auto& [each, step] : steps_) add_successors(each, led_to);
    std::ranges::sort(led_to);
    for (const auto& [each, step] : steps_) {
      if (!std::ranges::binary_search(led_to, each)) starts.push_back(each);
    }
  }
  return reached;
}

}  // namespace whylag::runtimes::go
