#pragma once

#include "runtimes/go/process.h"

namespace whylag::clients::go {

// Tells the goroutines that poll franz-go, kafka-go or confluent-kafka-go by their code, so that one which has not
// polled since whylag came is found too.
class Duties {
 public:
  explicit Duties(runtimes::go::Process& process);

  Duty duty_of(const runtimes::go::Goroutine& goroutine);

 private:
  using Address = runtimes::Address;
  using Site = runtimes::go::Site;

  // Where a call stands to the polls of its function.
  enum class Order : std::uint8_t { apart, after_poll, between_polls };

  void learn(const runtimes::go::Goroutine& goroutine, std::size_t poll);
  bool is_between_polls(const runtimes::go::Goroutine& goroutine);
  Order order_of(const Site& site);
  Order work_out_order(const Site& site);
  bool is_poll(Address call, Address target);
  bool wraps_poll(Address function);
  // Whether the call is given a closure that polls.
  bool is_given_poll(const Site& site);
  bool loops_over_a_closure(const Site& site);
  // Whether each of two calls in a function can follow the other.
  bool share_a_loop(const Site& site, Address other);

  const runtimes::Memory* memory_;
  runtimes::go::Code* code_;
  std::set<Address> polls_;
  std::map<Address, Order> orders_;
  std::map<Address, bool> wrappers_;
  std::map<Address, bool> given_polls_;
  std::map<Address, bool> closure_loops_;
  std::map<std::pair<Address, Address>, bool> loops_;
  // By goroutine: the call in a loop through which it was seen to poll, which may be that of an interface or a closure.
  std::map<std::uint64_t, std::shared_ptr<const Site>> seen_polling_;
};

}  // namespace whylag::clients::go
