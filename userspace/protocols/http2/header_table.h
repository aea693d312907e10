#pragma once

#include <deque>
#include <map>

#include "protocols/calls/call_reader.h"

namespace whylag::calls {

// One direction's HPACK table, as far as it was seen to be filled. An entry from before that is unknown, where a
// library's decoder would give up on the connection.
class HeaderTable {
 public:
  // The fields of the block that whylag has a use for, and whose values are known.
  std::map<std::string, std::string, std::less<>> read(const Excerpt& block);

  [[nodiscard]] std::size_t weight() const { return weight_; }

 private:
  // Either is empty if it is not known, or not needed.
  struct Field {
    std::string name;
    std::string value;

    [[nodiscard]] std::size_t weight() const { return sizeof(*this) + value.size(); }
  };

  // Nothing if the block is broken.
  std::optional<Field> read_field(Bytes& rest);
  [[nodiscard]] Field at(std::uint32_t index) const;
  void forget();

  std::deque<Field> entries_;  // newest first
  std::size_t weight_ = 0;
  std::uint32_t sequence_ = 0;
};

}  // namespace whylag::calls
