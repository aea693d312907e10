#pragma once

#include <vector>

#include "runtimes/native/memory.h"
#include "whylag/events.h"
#include "whylag/kernel_events.h"

namespace whylag::runtimes {

// A stack as it was at one moment.
class StackLinks {
 public:
  struct Link {
    Address place = 0;
    Address word = 0;
  };

  // As the kernel searched it, with zero in each word that was not kept.
  explicit StackLinks(const wl_stack_links& raw);
  // All of it, from `begin` on.
  StackLinks(Address begin, std::vector<std::uint8_t> copy)
      : begin_(begin), end_(begin + copy.size()), copy_(std::move(copy)) {}

  [[nodiscard]] Address at(Address place) const;
  [[nodiscard]] bool is_past_search(Address place) const { return place >= end_; }
  // Whether any word from `begin` up to `end` is an address in the range.
  [[nodiscard]] bool points_into(AddressRange range, Address begin, Address end) const;

  // The words of a copy that `at` has been asked for. Another copy that has them all has the same frames.
  [[nodiscard]] const std::vector<Link>& followed() const { return followed_; }
  [[nodiscard]] bool has_all(const std::vector<Link>& links) const;

 private:
  std::vector<Link> links_;  // by place
  Address begin_ = 0;
  Address end_;
  std::vector<std::uint8_t> copy_;
  mutable std::vector<Link> followed_;
};

}  // namespace whylag::runtimes
