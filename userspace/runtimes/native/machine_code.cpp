#include "runtimes/native/machine_code.h"

#include <Zydis/Zydis.h>

#include <algorithm>

namespace whylag::runtimes {
namespace {

using Opening = std::array<std::uint8_t, 4>;

bool begins_with(Bytes code, const Opening& opening) {
  return code.size() >= 4 && std::ranges::equal(opening, code.first(4));
}

constexpr std::uint32_t kReturn = 0xd65f03c0;
constexpr std::uint32_t kBranch = 0b000101;

ZydisDecoder x86_decoder() {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  return decoder;
}

struct Instruction {
  ZydisDecodedInstruction decoded;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;

  static std::optional<Instruction> at(Bytes code) {
    const ZydisDecoder decoder = x86_decoder();
    Instruction first{};
    if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &first.decoded, first.operands.data())))
      return std::nullopt;
    return first;
  }

  [[nodiscard]] bool is_emulated() const {
    if (decoded.mnemonic == ZYDIS_MNEMONIC_PUSH) return operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER;
    return decoded.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE && decoded.raw.imm[0].is_relative != 0;
  }

  [[nodiscard]] bool writes(ZydisRegister whole) const {
    return operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER && operands[0].reg.value == whole;
  }

  [[nodiscard]] bool changes_only(ZydisRegister scratch) const {
    switch (decoded.mnemonic) {
      case ZYDIS_MNEMONIC_ENDBR64:
      case ZYDIS_MNEMONIC_TEST:
      case ZYDIS_MNEMONIC_CMP: return true;
      case ZYDIS_MNEMONIC_MOV:
      case ZYDIS_MNEMONIC_MOVSXD:
      case ZYDIS_MNEMONIC_LEA: return writes(scratch);
      default: return false;
    }
  }
};

WaysOut arm64_ways_out(Bytes code) {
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
  const ZydisDecoder decoder = x86_decoder();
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

bool is_stepped(Bytes code, Machine machine) {
  if (machine == Machine::arm64) {
    const auto word = value_in<std::uint32_t>(code, 0);
    return word != kReturn && word >> 26U != kBranch;
  }
  const auto first = Instruction::at(code);
  return !first || !first->is_emulated();
}

std::uint64_t cheapest_entry(Bytes code, Machine machine, Convention convention) {
  const ZydisRegister scratch = convention == Convention::go ? ZYDIS_REGISTER_R12 : ZYDIS_REGISTER_RAX;
  for (std::size_t at = 0; machine == Machine::x86_64 && at < code.size();) {
    const auto next = Instruction::at(code.subspan(at));
    if (next && next->is_emulated()) return at;
    if (!next || !next->changes_only(scratch)) break;
    at += next->decoded.length;
  }
  return 0;
}

std::optional<WaysOut> find_ways_out(Bytes code, Machine machine) {
  auto ways = machine == Machine::arm64 ? arm64_ways_out(code) : x86_ways_out(code);
  if (ways) std::erase_if(ways->jumps, [&](std::uint64_t target) { return target < code.size(); });
  return ways;
}

std::optional<std::uint64_t> stack_taken_by(Bytes prologue) {
  std::uint64_t taken = 0;
  while (!prologue.empty()) {
    const auto next = Instruction::at(prologue);
    if (!next) return std::nullopt;
    if (next->decoded.mnemonic == ZYDIS_MNEMONIC_PUSH) taken += sizeof(std::uint64_t);
    if (next->decoded.mnemonic == ZYDIS_MNEMONIC_SUB && next->writes(ZYDIS_REGISTER_RSP))
      taken += next->operands[1].imm.value.u;
    prologue = prologue.subspan(next->decoded.length);
  }
  return taken;
}

std::optional<std::uint64_t> stack_left_before_return(Bytes code) {
  std::uint64_t left = 0;
  while (const auto next = Instruction::at(code)) {
    code = code.subspan(next->decoded.length);
    if (next->decoded.mnemonic == ZYDIS_MNEMONIC_RET) return left;
    if (next->decoded.mnemonic == ZYDIS_MNEMONIC_POP) {
      left += sizeof(std::uint64_t);
    } else if (next->decoded.meta.category != ZYDIS_CATEGORY_COND_BR && !next->changes_only(ZYDIS_REGISTER_R10)) {
      break;
    }
  }
  return std::nullopt;
}

}  // namespace whylag::runtimes
