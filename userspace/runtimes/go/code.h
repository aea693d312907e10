#pragma once

#include <unordered_map>

#include "runtimes/go/instructions.h"
#include "runtimes/go/module.h"
#include "runtimes/go/names.h"

namespace whylag::runtimes::go {

// What is known of one instruction.
struct Site {
  struct Call {
    std::string name;  // with its whole import path
    Frame frame;
    bool is_wrapper = false;  // that the compiler made
    bool is_in_dumps = false;
  };

  Address address = 0;
  Address entry = 0;
  std::uint64_t frame_bytes = 0;  // under the return address
  std::vector<Call> calls;        // innermost first: those that were inlined, then the function itself

  [[nodiscard]] const std::string& function() const { return calls.back().name; }
  // By a signal, so that it returns to the very instruction that was interrupted.
  [[nodiscard]] bool was_injected() const {
    return function() == "runtime.asyncPreempt" || function() == "runtime.sigpanic";
  }
};

// The Go code of one process. It is read from the file, which has no breakpoints in it.
class Code {
 public:
  Code(const Memory& memory, Memory file, const ElfFile::Section& table, const Module& module);
  Code(const Code&) = delete;
  Code& operator=(const Code&) = delete;

  // Null if it is not in a Go function.
  std::shared_ptr<const Site> site_at(Address address);
  // The entries of the functions whose names it accepts.
  std::set<Address> find(const std::function<bool(std::string_view)>& accepts);
  // All that a function calls directly, and some addresses that only look so. It is much quicker than decoding.
  std::set<Address> likely_callees(Address entry);
  Instructions instructions_of(Address entry) { return {bytes_of(entry), entry}; }
  Instructions instructions_of_runtime(std::string_view function);
  // The words that the collector would take for live pointers in a frame whose return address is at `top`.
  std::vector<Address> pointer_slots(const Site& site, Address top);

  void shed();

 private:
  using Function = FunctionTable::Function;

  std::vector<std::uint8_t> bytes_of(Address entry);
  std::optional<Site> read_site(Address address);
  std::vector<bool> live_words(const Function& function, FunctionTable::Data maps, std::uint64_t code);

  const Memory* memory_;
  Memory file_;
  Module module_;
  FunctionTable table_;
  Sources sources_;
  std::optional<std::uint8_t> wrapper_kind_;
  std::unordered_map<Address, std::shared_ptr<const Site>> sites_;
  std::size_t site_bytes_ = 0;
};

}  // namespace whylag::runtimes::go
