#pragma once

#include <map>

#include "protocols/calls/call_reader.h"
#include "protocols/sql/masking.h"

namespace whylag::calls {

// The statements that one connection was seen to prepare. bpf/sql_excerpts.h says what its excerpts hold.
class Statements {
 public:
  // The last that was prepared with no name is known by `unnamed`.
  Statements(Dialect dialect, std::uint32_t unnamed) : dialect_(dialect), unnamed_(unnamed) {}

  // The first that a request runs or prepares, apart from those that only begin a transaction.
  std::string read_request(const Excerpt& request);
  void name_last(std::uint32_t number, const Excerpt& reply);

  [[nodiscard]] std::size_t weight() const { return weight_; }

 private:
  void prepare(std::uint32_t number, std::string statement);
  [[nodiscard]] std::string prepared(std::uint32_t number) const;

  Dialect dialect_;
  std::uint32_t unnamed_;
  std::map<std::uint32_t, std::string> prepared_;
  std::size_t weight_ = 0;
  std::uint32_t sequence_ = 0;
};

// Empty unless the excerpt is of an error.
std::string sqlstate_in(const Excerpt& reply);

}  // namespace whylag::calls
