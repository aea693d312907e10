#include "runtimes/stack_links.h"

namespace whylag::runtimes {

StackLinks::StackLinks(const wl_stack_links& raw) : end_(raw.end) {
  constexpr std::uint64_t kPlaces = std::uint64_t{1} << WL_ADDRESS_BITS;
  for (const std::uint64_t word : std::span{raw.words}.first(std::min<std::size_t>(raw.count, WL_STACK_WORDS)))
    links_.push_back({raw.begin + word / kPlaces * kWordBytes, word % kPlaces});
  std::ranges::sort(links_, {}, &Link::place);
}

bool StackLinks::has_all(const std::vector<Link>& links) const {
  return std::ranges::all_of(
      links, [this](const Link& link) { return value_in<Address>(copy_, link.place - begin_) == link.word; });
}

Address StackLinks::at(Address place) const {
  if (!copy_.empty()) return followed_.emplace_back(Link{place, value_in<Address>(copy_, place - begin_)}).word;
  const auto link = std::ranges::lower_bound(links_, place, {}, &Link::place);
  return link != links_.end() && link->place == place ? link->word : 0;
}

bool StackLinks::points_into(AddressRange range, Address begin, Address end) const {
  return std::ranges::any_of(links_, [&](const Link& link) {
    return begin <= link.place && link.place < end && range.begin <= link.word && link.word < range.end;
  });
}

}  // namespace whylag::runtimes
