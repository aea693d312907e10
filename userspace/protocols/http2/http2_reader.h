#pragma once

#include "protocols/calls/call_reader.h"
#include "protocols/http2/header_table.h"

namespace whylag::calls {

// And gRPC.
class Http2Reader final : public CallReader {
 public:
  Reading read(const Excerpt& excerpt) override;
  [[nodiscard]] std::size_t weight() const override { return requests_.weight() + replies_.weight(); }

 private:
  HeaderTable requests_;
  HeaderTable replies_;
};

}  // namespace whylag::calls
