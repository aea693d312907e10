#include "probe/machine_code.h"

#include <Zydis/Zydis.h>

#include <algorithm>

namespace whylag::probe {
namespace {

using Opening = std::array<std::uint8_t, 4>;

bool begins_with(Bytes code, const Opening& opening) {
  return code.size() >= 4 && std::ranges::equal(opening, code.first(4));
}

WaysOut arm64_ways_out(Bytes code) {
  constexpr std::uint32_t kReturn = 0xd65f03c0;
  constexpr std::uint32_t kBranch = 0b000101;
  WaysOut ways;
  for (std::size_t at = 0; at < code.size(); at += sizeof(kReturn)) {
    const auto word = value_in<std::uint32_t>(code, at);
    if (word == kReturn) ways.returns.push_back(at);
    if (word >> 26U == kBranch) ways.jumps.push_back(at + (static_cast<std::int32_t>(word << 6U) >> 4));
  }
  return ways;
}

// A jump to an address in a register is taken for a switch.
std::optional<WaysOut> x86_ways_out(Bytes code) {
  WaysOut ways;
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction instruction;
  for (std::size_t at = 0; at < code.size(); at += instruction.length) {
    if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, nullptr, &code[at], code.size() - at, &instruction)))
      return std::nullopt;
    if (instruction.mnemonic == ZYDIS_MNEMONIC_RET) ways.returns.push_back(at);
    const bool jumps =
        instruction.meta.category == ZYDIS_CATEGORY_UNCOND_BR || instruction.meta.category == ZYDIS_CATEGORY_COND_BR;
    if (!jumps || (instruction.attributes & ZYDIS_ATTRIB_IS_RELATIVE) == 0) continue;
    const auto& distance = instruction.raw.imm[0];
    if (distance.size != 0) ways.jumps.push_back(at + instruction.length + distance.value.u);
    ways.jumps_to_another_file |= distance.size == 0;
  }
  return ways;
}

}  // namespace

// It loads or compares with the limit that its goroutine holds at offset 16, or first works out its frame's end.
bool checks_its_stack(Bytes code, Machine machine) {
  if (machine == Machine::arm64) return begins_with(code, {0x90, 0x0b, 0x40, 0xf9});
  return begins_with(code, {0x49, 0x3b, 0x66, 0x10}) || begins_with(code, {0x4c, 0x8d, 0x64, 0x24}) ||
         begins_with(code, {0x4c, 0x8d, 0xa4, 0x24});
}

std::optional<WaysOut> find_ways_out(Bytes code, Machine machine) {
  auto ways = machine == Machine::arm64 ? arm64_ways_out(code) : x86_ways_out(code);
  if (ways) std::erase_if(ways->jumps, [&](std::uint64_t target) { return target < code.size(); });
  return ways;
}

}  // namespace whylag::probe
