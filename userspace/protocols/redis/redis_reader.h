#pragma once

#include "protocols/calls/call_reader.h"

namespace whylag::calls {

class RedisReader final : public CallReader {
 public:
  Reading read(const Excerpt& excerpt) override;
};

}  // namespace whylag::calls
