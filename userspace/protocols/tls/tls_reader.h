#pragma once

#include "protocols/calls/call_reader.h"

namespace whylag::calls {

// Only a client's hello.
class TlsReader final : public CallReader {
 public:
  Reading read(const Excerpt& excerpt) override;
};

}  // namespace whylag::calls
