#include "runtimes/python/activations.h"

namespace whylag::runtimes::python {
namespace {

struct FrameOffsets {
  std::uint32_t globals;
  std::uint32_t locals;  // or the pointer to the operands, which follow them
  std::uint32_t top;     // a pointer, or a count from the operands or from the locals
  std::uint32_t count_of_locals_in_code;
  std::uint32_t in_generator;  // before 3.11, a pointer
  std::uint32_t state;         // from 3.11, in the generator
};

constexpr ByVersion<FrameOffsets> kFrameOffsets{{
    {48, 64, 72, 0, 16, 116},
    {48, 64, 80, 0, 16, 108},
    {8, 72, 64, 76, 80, 75},
    {24, 72, 64, 72, 72, 67},
    {24, 72, 64, 72, 72, 67},
    {24, 80, 64, 72, 72, 67},
}};
constexpr std::size_t kHeadOfFrame = 120;
// From this owner on, a frame only marks where C called the interpreter.
constexpr std::uint8_t kFirstOwnerInC = 3;

Activation activation_in(const Objects& objects, Address frame, Bytes head) {
  const wl_python_guide& guide = objects.layout().guide;
  Activation activation{frame};
  const Address code = value_in<Address>(head, guide.code_at) & kWithoutTags;
  activation.words[WL_PYTHON_CODE] = code;
  activation.words[WL_PYTHON_NAME] = objects.memory().at(code + guide.name_at);
  activation.words[WL_PYTHON_INSTRUCTION] = objects.layout().minor < 11
                                                ? value_in<std::uint32_t>(head, guide.instruction_at)
                                                : value_in<Address>(head, guide.instruction_at);
  return activation;
}

Address first_operand_of(const Objects& objects, const Activation& activation) {
  const FrameOffsets& at = objects.layout().pick(kFrameOffsets);
  if (objects.layout().minor < 11) return objects.memory().at(activation.frame + at.locals);
  return activation.frame + at.locals +
         objects.memory().at<std::uint32_t>(activation.code() + at.count_of_locals_in_code) * kWordBytes;
}

Generator::State state_of_generator(const Objects& objects, Address object, Bytes head) {
  using enum Generator::State;
  const int minor = objects.layout().minor;
  const FrameOffsets& at = objects.layout().pick(kFrameOffsets);
  if (minor == 9) {
    if (value_in<std::uint8_t>(head, at.state) != 0) return running;
    return value_in<std::int32_t>(head, objects.layout().guide.instruction_at) >= 0 ? suspended : other;
  }
  const auto state =
      minor == 10 ? value_in<std::int8_t>(head, at.state) : objects.memory().at<std::int8_t>(object + at.state);
  if (state == 0) return running;
  return state == -1 || (state == -2 && minor >= 13) ? suspended : other;
}

}  // namespace

Activations activations_of_thread(const Objects& objects, Address thread_state) {
  const wl_python_guide& guide = objects.layout().guide;
  Address frame = objects.memory().at(thread_state + guide.frame_at);
  if (guide.has_cframe != 0) frame = objects.memory().at(frame + guide.frame_in_cframe_at);
  Activations activations;
  for (std::size_t steps = 0; frame != 0 && activations.size() < kMostActivations; ++steps) {
    if (steps > 2 * kMostActivations) return {};
    const auto head = objects.memory().bytes_at(frame, kHeadOfFrame);
    if (guide.owner_at == 0 || value_in<std::uint8_t>(head, guide.owner_at) < kFirstOwnerInC)
      activations.push_back(activation_in(objects, frame, head));
    frame = value_in<Address>(head, guide.caller_at);
  }
  return activations;
}

// What it awaits is its topmost operand.
Generator generator_at(Objects& objects, Address object) {
  const auto types = objects.types_of(object);
  if (types.empty() || (types[0] != "coroutine" && types[0] != "generator" && types[0] != "async_generator")) return {};
  const int minor = objects.layout().minor;
  const FrameOffsets& at = objects.layout().pick(kFrameOffsets);
  const Address frame = minor < 11 ? objects.memory().at(object + at.in_generator) : object + at.in_generator;
  if (frame == 0) return {};
  const auto head = objects.memory().bytes_at(frame, kHeadOfFrame);
  Generator generator{state_of_generator(objects, object, head), activation_in(objects, frame, head)};
  if (generator.state != Generator::State::suspended) return generator;
  const Address first = first_operand_of(objects, generator.activation);
  auto end = value_in<Address>(head, at.top);
  if (minor > 9 && minor < 14)
    end = (minor == 10 ? first : frame + at.locals) + value_in<std::uint32_t>(head, at.top) * kWordBytes;
  if (end > first) generator.awaited = objects.memory().at(end - kWordBytes) & kWithoutTags;
  return generator;
}

std::vector<Address> lowest_operands_of(const Objects& objects, const Activation& activation, std::size_t count) {
  auto operands = objects.words_at(first_operand_of(objects, activation), count);
  for (Address& each : operands) each &= kWithoutTags;
  return operands;
}

std::vector<Address> references_in(const Objects& objects, const Activation& activation, std::size_t most) {
  constexpr ByVersion<std::uint32_t> kVariablesBefore311{{360, 352}};
  constexpr std::size_t kOperands = 4;
  const std::uint32_t offset = objects.layout().minor < 11 ? objects.layout().pick(kVariablesBefore311)
                                                           : objects.layout().pick(kFrameOffsets).locals;
  const Address first = activation.frame + offset;
  const std::size_t count = (first_operand_of(objects, activation) - first) / kWordBytes + kOperands;
  auto references = objects.words_at(first, std::min(count, most));
  for (Address& each : references) each &= kWithoutTags;
  return references;
}

Address globals_of(const Objects& objects, const Activation& activation) {
  return objects.memory().at(activation.frame + objects.layout().pick(kFrameOffsets).globals);
}

}  // namespace whylag::runtimes::python
