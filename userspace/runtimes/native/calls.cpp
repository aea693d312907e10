#include "runtimes/native/calls.h"

#include <Zydis/Zydis.h>

namespace whylag::runtimes::native {
namespace {

struct Decoded {
  ZydisDecodedInstruction instruction;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;

  [[nodiscard]] bool is(ZydisMnemonic mnemonic) const { return instruction.mnemonic == mnemonic; }
  [[nodiscard]] bool has(std::size_t operand, ZydisRegister whole) const {
    return operands.at(operand).type == ZYDIS_OPERAND_TYPE_REGISTER && operands.at(operand).reg.value == whole;
  }

  [[nodiscard]] std::optional<CallTarget> target(std::uint64_t address) const {
    ZyanU64 target = 0;
    if ((instruction.attributes & ZYDIS_ATTRIB_IS_RELATIVE) == 0 ||
        ZYAN_FAILED(ZydisCalcAbsoluteAddress(&instruction, operands.data(), address, &target)))
      return std::nullopt;
    return CallTarget{target, operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY};
  }
};

std::optional<Decoded> decode_first(Bytes code) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  Decoded first{};
  if (ZYAN_FAILED(
          ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &first.instruction, first.operands.data())))
    return std::nullopt;
  return first;
}

}  // namespace

std::vector<CallTarget> calls_in(Bytes code, std::uint64_t address) {
  std::vector<CallTarget> targets;
  std::size_t at = 0;
  while (const auto next = decode_first(code.subspan(at))) {
    const auto target = next->is(ZYDIS_MNEMONIC_CALL) ? next->target(address + at) : std::nullopt;
    if (target) targets.push_back(*target);
    at += next->instruction.length;
  }
  return targets;
}

std::set<std::uint64_t> virtual_calls_in(Bytes code) {
  std::set<std::uint64_t> offsets;
  while (const auto next = decode_first(code)) {
    code = code.subspan(next->instruction.length);
    const ZydisDecodedOperand& target = next->operands[0];
    if (!next->is(ZYDIS_MNEMONIC_CALL) || target.type != ZYDIS_OPERAND_TYPE_MEMORY) continue;
    if (target.mem.index == ZYDIS_REGISTER_NONE && target.mem.base != ZYDIS_REGISTER_RIP &&
        target.mem.base != ZYDIS_REGISTER_RSP)
      offsets.insert(target.mem.disp.value);
  }
  return offsets;
}

std::optional<std::uint64_t> slot_of_stub(Bytes code, std::uint64_t address) {
  auto first = decode_first(code);
  const std::size_t skipped = first && first->is(ZYDIS_MNEMONIC_ENDBR64) ? first->instruction.length : 0;
  if (skipped != 0) first = decode_first(code.subspan(skipped));
  const auto target = first && first->is(ZYDIS_MNEMONIC_JMP) ? first->target(address + skipped) : std::nullopt;
  return target && target->is_slot ? std::optional{target->address} : std::nullopt;
}

// Code cannot be decoded backwards, so each length is tried, the commonest first.
CallKind call_at_end_of(Bytes code) {
  for (const std::size_t length : {5, 6, 2, 3, 4, 7, 8}) {
    const auto last = length <= code.size() ? decode_first(code.last(length)) : std::nullopt;
    if (last && last->is(ZYDIS_MNEMONIC_CALL) && last->instruction.length == length)
      return last->target(0) ? CallKind::direct : CallKind::by_register;
  }
  return CallKind::none;
}

std::optional<std::uint64_t> depth_under_frame_pointer(Bytes function) {
  std::optional<std::uint64_t> depth;
  while (const auto next = decode_first(function)) {
    function = function.subspan(next->instruction.length);
    if (next->instruction.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE) break;
    if (!depth) {
      if (next->is(ZYDIS_MNEMONIC_MOV) && next->has(0, ZYDIS_REGISTER_RBP) && next->has(1, ZYDIS_REGISTER_RSP))
        depth = 0;
    } else if (next->is(ZYDIS_MNEMONIC_PUSH)) {
      *depth += sizeof(std::uint64_t);
    } else if (next->has(0, ZYDIS_REGISTER_RSP)) {
      const ZydisDecodedOperand& amount = next->operands[1];
      const bool lowers = next->is(ZYDIS_MNEMONIC_SUB);
      if (amount.type != ZYDIS_OPERAND_TYPE_IMMEDIATE || (!lowers && !next->is(ZYDIS_MNEMONIC_ADD)))
        return std::nullopt;
      return *depth + (lowers ? amount.imm.value.u : -amount.imm.value.u);
    }
  }
  return depth;
}

}  // namespace whylag::runtimes::native
