#include "probe/machine_code.h"

#include <Zydis/Zydis.h>

#include <algorithm>

namespace whylag::probe {
namespace {

using Opening = std::array<std::uint8_t, 4>;

bool begins_with(Bytes code, const Opening& opening) {
  return code.size() >= 4 && std::ranges::equal(opening, code.first(4));
}

}  // namespace

// It loads or compares with the limit that its goroutine holds at offset 16, or first works out its frame's end.
bool checks_its_stack(Bytes code, Machine machine) {
  if (machine == Machine::arm64) return begins_with(code, {0x90, 0x0b, 0x40, 0xf9});
  return begins_with(code, {0x49, 0x3b, 0x66, 0x10}) || begins_with(code, {0x4c, 0x8d, 0x64, 0x24}) ||
         begins_with(code, {0x4c, 0x8d, 0xa4, 0x24});
}

std::optional<std::vector<std::uint64_t>> find_returns(Bytes code, Machine machine) {
  std::vector<std::uint64_t> returns;
  if (machine == Machine::arm64) {
    for (std::size_t at = 0; at < code.size(); at += sizeof(Opening)) {
      if (begins_with(code.subspan(at), {0xc0, 0x03, 0x5f, 0xd6})) returns.push_back(at);
    }
    return returns;
  }
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction instruction;
  for (std::size_t at = 0; at < code.size(); at += instruction.length) {
    if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, nullptr, &code[at], code.size() - at, &instruction)))
      return std::nullopt;
    if (instruction.mnemonic == ZYDIS_MNEMONIC_RET) returns.push_back(at);
  }
  return returns;
}

}  // namespace whylag::probe
