#include "runtimes/python/sockets.h"

namespace whylag::runtimes::python {
namespace {

constexpr std::size_t kMostSocketsSearched = 256;
constexpr std::size_t kMostFutures = 1024;
constexpr std::size_t kMostSlotsOfHandle = 12;
constexpr std::uint64_t kMethodsSelf = 24;
constexpr std::uint64_t kWeakReferent = 16;

}  // namespace

std::optional<int> AwaitedSockets::descriptor_for(Address loop, Address future) {
  const auto keys = objects_.items_of(objects_.attribute_of(objects_.attribute_of(loop, "_selector"), "_fd_to_key"));
  const auto searched = first_of(keys, kMostSocketsSearched);
  const auto is_it = [&](const Objects::Item& item) { return completes(item.value, future); };
  if (last_found_.size() >= kMostFutures) last_found_.clear();
  Address& last_found = last_found_[future];
  auto found = std::ranges::find(searched, last_found, &Objects::Item::value);
  if (found == searched.end() || !is_it(*found)) found = std::ranges::find_if(searched, is_it);
  if (found == searched.end()) return std::nullopt;
  last_found = found->value;
  const auto number = objects_.number_of(found->key);
  return number && std::in_range<int>(*number) ? std::optional{static_cast<int>(*number)} : std::nullopt;
}

// asyncio's streams keep the future in their reader, and aiohttp in its protocol.
bool AwaitedSockets::completes(Address selector_key, Address future) {
  Address protocol = objects_.attribute_of(transport_of(selector_key), "_protocol");
  if (objects_.is_a(protocol, "SSLProtocol")) protocol = objects_.attribute_of(protocol, "_app_protocol");
  if (!objects_.is_a(protocol, "StreamReaderProtocol")) return objects_.attribute_of(protocol, "_waiter") == future;
  const Address reference = objects_.attribute_of(protocol, "_stream_reader_wr");
  return reference != 0 && objects_.attribute_of(objects_.memory().at(reference + kWeakReferent), "_waiter") == future;
}

// A key ends with a pair of handles. In the slots of the first is the transport's method that reads.
Address AwaitedSockets::transport_of(Address selector_key) {
  const auto key = objects_.elements_of_tuple(selector_key);
  const auto handles = objects_.elements_of_tuple(key.empty() ? 0 : key.back());
  if (handles.empty() || !objects_.is_a(handles.front(), "Handle")) return 0;
  const std::uint64_t size = objects_.size_of_instance(objects_.memory().at(handles.front() + kObjectsType));
  const auto slots = objects_.words_at(handles.front(), std::min(size / kWordBytes, kMostSlotsOfHandle));
  for (std::size_t i = 2; i < slots.size(); ++i) {
    if (objects_.is_a(slots[i], "method")) return objects_.memory().at(slots[i] + kMethodsSelf);
  }
  return 0;
}

}  // namespace whylag::runtimes::python
