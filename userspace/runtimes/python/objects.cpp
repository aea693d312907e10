#include "runtimes/python/objects.h"

#include <bit>

#include "runtimes/letters.h"

namespace whylag::runtimes::python {
namespace {

constexpr std::uint64_t kStringsState = 32;
constexpr std::uint64_t kNumbersDigits = 24;
constexpr std::uint64_t kSetsMask = 32;
constexpr std::uint64_t kDictsKeys = 32;
constexpr std::uint64_t kTypesName = 24;
constexpr std::uint64_t kTypesSize = 32;
constexpr std::uint64_t kTypesFlags = 168;
constexpr std::uint64_t kTypesBase = 256;
constexpr std::uint64_t kTypesDict = 264;
constexpr std::uint64_t kTypesDictOffset = 288;
constexpr std::uint64_t kHasInlineValues = 1U << 2U;
constexpr std::uint64_t kHasManagedDict = 1U << 4U;

constexpr std::uint64_t kLongestString = 1024;
constexpr std::size_t kLongestTypeName = 64;
constexpr std::size_t kMostBases = 8;
constexpr std::size_t kMostRemembered = 1024;
constexpr std::uint64_t kMostItems = 1U << 15U;
constexpr std::uint64_t kMostSlotsOfSet = 1U << 17U;

}  // namespace

std::vector<Address> Objects::words_at(Address address, std::size_t count) const {
  const auto bytes = memory_->bytes_at(address, count * kWordBytes);
  std::vector<Address> words(count);
  for (std::size_t i = 0; i < count; ++i) words[i] = value_in<Address>(bytes, i * kWordBytes);
  return words;
}

std::vector<std::string> Objects::types_of(Address object) {
  if (object == 0) return {};
  if (types_.size() >= kMostRemembered) types_.clear();
  const auto [known, is_new] = types_.try_emplace(memory_->at(object + kObjectsType));
  for (Address type = known->first; is_new && type != 0 && known->second.size() < kMostBases;
       type = memory_->at(type + kTypesBase))
    known->second.push_back(memory_->text_at(memory_->at(type + kTypesName), kLongestTypeName));
  return known->second;
}

std::uint64_t Objects::size_of_instance(Address type) const { return memory_->at(type + kTypesSize); }

// A compact string has its letters after its fields, each in 1, 2 or 4 bytes. Empty for any other.
std::string Objects::text_of(Address string) const {
  const auto head = memory_->bytes_at(string, kStringsState + 1);
  const auto state = value_in<std::uint8_t>(head, kStringsState);
  const std::size_t width = state >> 2U & 7U;
  const bool is_compact = (state & 0x20U) != 0;
  const bool is_ascii = (state & 0x40U) != 0;
  const auto length = value_in<std::uint64_t>(head, kObjectsLength);
  if (!is_compact || !std::has_single_bit(width) || width > 4 || length > kLongestString) return {};
  const bool has_wide_copy = layout_->minor < 12;
  const std::uint64_t fields = is_ascii ? 5 + (has_wide_copy ? 1 : 0) : 7 + (has_wide_copy ? 2 : 0);
  return name_from_letters(memory_->bytes_at(string + fields * kWordBytes, length * width), width);
}

// Digits of 30 bits. From 3.12 their count has three bits under it, of which the second is the sign.
std::optional<std::uint64_t> Objects::number_of(Address number) {
  if (!is_a(number, "int")) return std::nullopt;
  const auto bytes = memory_->bytes_at(number, kNumbersDigits + 2 * sizeof(std::uint32_t));
  auto count = value_in<std::uint64_t>(bytes, kObjectsLength);
  if (layout_->minor >= 12) count = (count & 2U) == 0 ? count >> 3U : ~std::uint64_t{0};
  if (count > 2) return std::nullopt;
  std::uint64_t value = 0;
  while (count-- > 0)
    value = value << 30U | value_in<std::uint32_t>(bytes, kNumbersDigits + count * sizeof(std::uint32_t));
  return value;
}

std::vector<Address> Objects::elements_of_tuple(Address tuple) {
  if (!is_a(tuple, "tuple")) return {};
  const std::uint64_t fields = layout_->minor < 14 ? 3 : 4;
  return words_at(tuple + fields * kWordBytes, std::min(memory_->at(tuple + kObjectsLength), kMostItems));
}

// Pairs of an element and its hash, which is -1 where one was removed.
std::vector<Address> Objects::elements_of_set(Address set) {
  if (!is_a(set, "set")) return {};
  const auto mask_and_table = words_at(set + kSetsMask, 2);
  const auto slots = words_at(mask_and_table[1], 2 * std::min(mask_and_table[0] + 1, kMostSlotsOfSet));
  std::vector<Address> elements;
  for (std::size_t at = 0; at < slots.size(); at += 2) {
    if (slots[at] != 0 && slots[at + 1] != ~Address{0}) elements.push_back(slots[at]);
  }
  return elements;
}

std::vector<Objects::Item> Objects::items_of(Address dict) {
  if (!is_a(dict, "dict")) return {};
  const auto keys_and_values = words_at(dict + kDictsKeys, 2);
  return items_in(keys_and_values[0], keys_and_values[1]);
}

// The entries follow the hash table. Where instances share their keys, each has its values apart.
std::vector<Objects::Item> Objects::items_in(Address keys, Address values) const {
  const auto head = words_at(keys, 5);
  std::uint64_t count = head[3];
  Address entries = keys + 4 * kWordBytes + (std::uint64_t{1} << (head[1] >> 8U & 0x1fU));
  std::size_t width = (head[1] >> 16U & 0xffU) == 0 ? 3 : 2;
  if (layout_->minor < 11) {
    const std::uint64_t slots = head[1];
    count = head[4];
    entries = keys + 5 * kWordBytes + slots * (slots <= 0xff ? 1 : 2) * (slots <= 0xffff ? 1 : 2);
    width = 3;
  }
  count = std::min(count, kMostItems);
  if (values != 0 && layout_->minor >= 13) {
    count = std::min<std::uint64_t>(count, memory_->at<std::uint8_t>(values));
    values += kWordBytes;
  }
  const auto words = words_at(entries, count * width);
  const auto apart = values == 0 ? std::vector<Address>{} : words_at(values, count);
  std::vector<Item> items;
  for (std::size_t i = 0; i < count; ++i) {
    const Item item{words[(i + 1) * width - 2], values == 0 ? words[(i + 1) * width - 1] : apart[i]};
    if (item.key != 0 && item.value != 0) items.push_back(item);
  }
  return items;
}

// From 3.11 an instance may have no dict, but only values for the keys that its class keeps.
std::vector<Objects::Item> Objects::attributes_of(Address object) {
  const Address type = memory_->at(object + kObjectsType);
  const std::uint64_t flags = memory_->at(type + kTypesFlags);
  if (layout_->minor < 11 || (flags & kHasManagedDict) == 0) {
    const auto offset = memory_->at<std::int64_t>(type + kTypesDictOffset);
    return offset > 0 ? items_of(memory_->at(object + offset)) : std::vector<Item>{};
  }
  const Address dict = memory_->at(object - 3 * kWordBytes);
  if (dict != 0 && dict % 2 == 0) return items_of(dict);
  Address values = 0;
  if (layout_->minor == 11) values = memory_->at(object - 4 * kWordBytes);
  if (layout_->minor == 12 && dict != 0) values = dict + 1;
  if (layout_->minor >= 13 && (flags & kHasInlineValues) != 0) values = object + size_of_instance(type);
  const std::uint64_t shared_keys = layout_->minor == 11 ? 872 : 880;
  return values == 0 ? std::vector<Item>{} : items_in(memory_->at(type + shared_keys), values);
}

Address Objects::attribute_of(Address object, const std::string& name) {
  return object == 0 ? 0 : value_for(attributes_of(object), name);
}

Address Objects::slot_of(Address object, const std::string& name) {
  constexpr std::uint64_t kDescriptorsMember = 40;
  constexpr std::uint64_t kMembersOffset = 16;
  const Address type = memory_->at(object + kObjectsType);
  const Address descriptor = item_of(dict_of_class(type), name);
  if (!is_a(descriptor, "member_descriptor")) return 0;
  const std::uint64_t offset = memory_->at(memory_->at(descriptor + kDescriptorsMember) + kMembersOffset);
  return offset < size_of_instance(type) ? memory_->at(object + offset) : 0;
}

Address Objects::dict_of_class(Address type) { return is_a(type, "type") ? memory_->at(type + kTypesDict) : 0; }

Address Objects::value_for(const std::vector<Item>& items, const std::string& key) {
  const auto is_wanted = [&](const Item& item) {
    return memory_->at(item.key + kObjectsLength) == key.size() && is_a(item.key, "str") && text_of(item.key) == key;
  };
  if (keys_.size() >= kMostRemembered) keys_.clear();
  Address& last_found = keys_[key];
  auto found = std::ranges::find(items, last_found, &Item::key);
  if (found == items.end() || !is_wanted(*found)) found = std::ranges::find_if(items, is_wanted);
  if (found == items.end()) return 0;
  last_found = found->key;
  return found->value;
}

}  // namespace whylag::runtimes::python
