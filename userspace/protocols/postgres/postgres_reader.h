#pragma once

#include "protocols/calls/call_reader.h"
#include "protocols/sql/statements.h"

namespace whylag::calls {

class PostgresReader final : public CallReader {
 public:
  Reading read(const Excerpt& excerpt) override;
  [[nodiscard]] std::size_t weight() const override { return statements_.weight(); }

 private:
  Statements statements_{Dialect::postgres, 0};
};

}  // namespace whylag::calls
