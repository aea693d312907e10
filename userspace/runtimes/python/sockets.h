#pragma once

#include "runtimes/python/objects.h"

namespace whylag::runtimes::python {

// Finds the socket whose bytes will complete a future. It goes by way of the event loop's selector, so that no
// coroutine's variables are read.
class AwaitedSockets {
 public:
  explicit AwaitedSockets(Objects& objects) : objects_(objects) {}

  // Nothing for a loop that is not asyncio's own.
  std::optional<int> descriptor_for(Address loop, Address future);

 private:
  bool completes(Address selector_key, Address future);
  Address transport_of(Address selector_key);

  Objects& objects_;
  std::map<Address, Address> last_found_;  // a selector's key, by the future
};

}  // namespace whylag::runtimes::python
