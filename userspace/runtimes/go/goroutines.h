#pragma once

#include <bit>

#include "runtimes/go/code.h"
#include "runtimes/go/value.h"

namespace whylag::runtimes::go {

// A goroutine at one moment.
struct Goroutine {
  enum class State : std::uint8_t { running, runnable, in_system_call, parked };
  struct Activation {
    std::shared_ptr<const Site> site;
    Address top = 0;  // where its return address is
  };

  std::uint64_t id = 0;
  Address address = 0;
  State state = State::running;
  std::vector<Activation> activations = {};  // innermost first. None unless it stood still while they were read
  bool is_cut_short = true;
  std::vector<Address> channels = {};  // on which it is parked
  std::uint64_t wait_id = 0;
  Address stack_pointer = 0;
  std::vector<std::uint8_t> stack = {};

  [[nodiscard]] Address word_at(Address slot) const { return value_in<Address>(stack, slot - stack_pointer); }
};

// The runtime's list of all goroutines, and their stacks.
class Goroutines {
 public:
  struct Listed {
    std::uint64_t id = 0;
    Address address = 0;
    Address started_at = 0;  // the return address of its go statement
    Address function = 0;
    std::uint64_t parent = 0;  // from Go 1.21
    std::uint64_t runs = 0;    // changes when it has run

    [[nodiscard]] std::uint64_t origin() const { return started_at ^ std::rotl(function, 32); }
  };

  // Nothing if the runtime has not started, or its layout is not recognised.
  static std::optional<Goroutines> find(Types& types, Code& code);

  // Those that are alive, in the order of their IDs.
  const std::vector<Listed>& list();
  [[nodiscard]] const std::vector<Listed>& last_list() const { return listed_; }
  // Some of those that had ended by the last list, and whose places no others have taken.
  [[nodiscard]] const std::vector<Listed>& ended() const { return ended_; }
  [[nodiscard]] bool is_alive(const Listed& listed) const;
  // One that was in the last list. Nothing if it has ended.
  std::optional<Goroutine> read(std::uint64_t id);
  std::optional<Goroutine> read(const Listed& listed);

 private:
  // Offsets in runtime.g, runtime.m and runtime.sudog.
  struct Layout {
    std::uint64_t size, stack_low, stack_high, thread, saved_sp, saved_pc, itself, syscall_sp, syscall_pc, status, id,
        switches, started_at, function, waiting, timer;
    std::uint64_t system_calls, cgo_calls;
    std::uint64_t waiter, next_wait, channel;
    std::optional<std::uint64_t> wake_time, parent;
  };
  // All that changes when a goroutine runs or its stack moves.
  struct Registers {
    Goroutine::State state{};
    Address stack_low = 0;
    Address stack_high = 0;
    Address sp = 0;
    Address pc = 0;
    Address waiting = 0;
    std::array<std::uint64_t, 4> counts = {};

    bool operator==(const Registers&) const = default;
  };

  Goroutines(const Memory& memory, Code& code, const Layout& layout) : memory_(&memory), code_(&code), at_(layout) {}

  static std::optional<Layout> layout_of(Types& types);
  [[nodiscard]] bool is_list(Address slice) const;
  [[nodiscard]] std::optional<Goroutine::State> state_in(Bytes g) const;
  [[nodiscard]] std::optional<Registers> registers_of(const Listed& listed) const;
  [[nodiscard]] std::vector<Address> channels_of(Address goroutine, Address waiting) const;
  bool unwind(Goroutine& goroutine, const Registers& registers);

  const Memory* memory_;
  Code* code_;
  Layout at_;
  Address all_ = 0;
  std::vector<Listed> listed_;
  std::vector<Listed> ended_;
};

// Whether its go statement is like those of errgroup and sync.WaitGroup, whose goroutines have nothing else in common.
bool starts_any_function(Code& code, const Goroutines::Listed& listed);

}  // namespace whylag::runtimes::go
