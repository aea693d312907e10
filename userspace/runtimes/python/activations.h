// The frames that the interpreter has in its memory, before they are named.
#pragma once

#include "runtimes/python/stack_reader.h"

namespace whylag::runtimes::python {

inline constexpr std::size_t kMostActivations = 1024;

struct Activation {
  Address frame = 0;
  StackReader::Words words{};

  [[nodiscard]] Address code() const { return words[WL_PYTHON_CODE]; }
  bool operator==(const Activation&) const = default;
};

// Innermost first. A list that has kMostActivations may be cut short.
using Activations = std::vector<Activation>;

Activations activations_of_thread(const Objects& objects, Address thread_state);

// Of a coroutine or a generator of either kind.
struct Generator {
  enum class State : std::uint8_t { other, suspended, running };

  State state = State::other;
  Activation activation;
  Address awaited = 0;
};

// Its state is `other` for any other object.
Generator generator_at(Objects& objects, Address object);

// The first words of the frame's stack of operands. Those beyond its present depth are stale.
std::vector<Address> lowest_operands_of(const Objects& objects, const Activation& activation, std::size_t count);
// Its variables, and then its lowest operands. Some may be stale.
std::vector<Address> references_in(const Objects& objects, const Activation& activation, std::size_t most);
Address globals_of(const Objects& objects, const Activation& activation);

}  // namespace whylag::runtimes::python
