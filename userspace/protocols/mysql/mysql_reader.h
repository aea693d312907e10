#pragma once

#include "protocols/calls/call_reader.h"
#include "protocols/sql/statements.h"

namespace whylag::calls {

// And MariaDB.
class MysqlReader final : public CallReader {
 public:
  Reading read(const Excerpt& excerpt) override;
  [[nodiscard]] std::size_t weight() const override { return statements_.weight(); }

 private:
  // MariaDB's clients run a statement by this number, before the server has given it one.
  Statements statements_{Dialect::mysql, ~0U};
};

}  // namespace whylag::calls
