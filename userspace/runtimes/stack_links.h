#pragma once

#include <vector>

#include "runtimes/native/memory.h"
#include "whylag/events.h"
#include "whylag/kernel_events.h"

namespace whylag::runtimes {

// A stack as it was when the kernel searched it, with zero in each word that was not kept.
class StackLinks {
 public:
  explicit StackLinks(const wl_stack_links& raw);

  [[nodiscard]] Address at(Address place) const;
  [[nodiscard]] bool is_past_search(Address place) const { return place >= end_; }
  // Whether any word from `begin` up to `end` is an address in the range.
  [[nodiscard]] bool points_into(AddressRange range, Address begin, Address end) const;

 private:
  struct Link {
    Address place = 0;
    Address word = 0;
  };

  std::vector<Link> links_;  // by place
  Address end_;
};

}  // namespace whylag::runtimes
