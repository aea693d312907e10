#pragma once

#include "runtimes/go/process.h"

namespace whylag::runtimes::go {

// What a goroutine waits for. Its frames say that in every version, where the runtime's number for it changes.
class Waits {
 public:
  explicit Waits(Process& process);

  Awaiting awaiting(const Goroutine& goroutine);
  // Of the socket on which it is parked, or on which net/http awaits its response. Negative if there is none.
  int descriptor(const Goroutine& goroutine);

 private:
  int polled_in(const Goroutine& goroutine, const Goroutine::Activation& activation);

  Process* process_;
  const Type* poll_descriptor_;
  const Type* http1_connection_;
  const Type* http2_connection_;
};

}  // namespace whylag::runtimes::go
