// What a Go function's x86-64 code refers to, and which ways lead through it.
#pragma once

#include <map>
#include <set>

#include "runtimes/native/memory.h"

namespace whylag::runtimes::go {

class Instructions {
 public:
  // Those that decode, from the function's entry on.
  Instructions(Bytes code, Address entry);

  // The globals, type descriptors and closures that it refers to.
  [[nodiscard]] std::set<Address> data(Address from = 0, Address to = ~Address{0}) const;
  // The targets of its calls, by the addresses of the calls. Zero for that of a closure or an interface.
  [[nodiscard]] const std::map<Address, Address>& calls() const { return calls_; }
  // Where the instruction that holds this address begins.
  [[nodiscard]] Address start_of(Address address) const;
  // The addresses of the instructions that can run after the one that holds this address. Itself too, in a loop.
  [[nodiscard]] std::set<Address> after(Address address) const;

 private:
  struct Step {
    Address next = 0;  // zero if it never falls through
    Address target = 0;
    bool is_switch = false;
  };

  void add_successors(Address address, std::vector<Address>& to) const;

  std::map<Address, Step> steps_;
  std::map<Address, Address> calls_;
  std::map<Address, Address> data_;
};

}  // namespace whylag::runtimes::go
