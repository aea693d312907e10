#pragma once

#include <map>

#include "runtimes/python/layout.h"

namespace whylag::runtimes::python {

// Offsets that every version has.
inline constexpr std::uint64_t kObjectsType = 8;
inline constexpr std::uint64_t kObjectsLength = 16;
inline constexpr std::uint64_t kBytesContent = 32;
// From 3.14 a frame's references have flags in their lowest bits.
inline constexpr Address kWithoutTags = ~Address{3};

// Reads CPython's own kinds of object. Each answer is zero or empty for an object of another kind, or for none.
class Objects {
 public:
  struct Item {
    Address key = 0;
    Address value = 0;
  };

  Objects(const Memory& memory, const Layout& layout) : memory_(&memory), layout_(&layout) {}

  [[nodiscard]] const Memory& memory() const { return *memory_; }
  [[nodiscard]] const Layout& layout() const { return *layout_; }
  [[nodiscard]] std::vector<Address> words_at(Address address, std::size_t count) const;

  // Its type's name, and then those of that type's bases.
  std::vector<std::string> types_of(Address object);
  bool is_a(Address object, std::string_view type) { return std::ranges::count(types_of(object), type) != 0; }
  [[nodiscard]] std::uint64_t size_of_instance(Address type) const;
  // A class may be freed, and another take its place.
  void forget_types() { types_.clear(); }

  // Unchecked: it must be known for a string.
  [[nodiscard]] std::string text_of(Address string) const;
  // Of an int that is not negative, and fits.
  std::optional<std::uint64_t> number_of(Address number);
  std::vector<Address> elements_of_tuple(Address tuple);
  std::vector<Address> elements_of_set(Address set);
  std::vector<Item> items_of(Address dict);
  Address item_of(Address dict, const std::string& key) { return value_for(items_of(dict), key); }
  // One that the instance or module itself holds.
  Address attribute_of(Address object, const std::string& name);
  // One that its class's __slots__ names.
  Address slot_of(Address object, const std::string& name);
  // For several of one object's.
  std::vector<Item> attributes_of(Address object);
  Address value_for(const std::vector<Item>& items, const std::string& key);
  Address dict_of_class(Address type);
  Address module_named(const std::string& name) { return item_of(memory_->at(layout_->modules), name); }

 private:
  [[nodiscard]] std::vector<Item> items_in(Address keys, Address values) const;

  const Memory* memory_;
  const Layout* layout_;
  std::map<Address, std::vector<std::string>> types_;
  std::map<std::string, Address> keys_;  // where each was last found: names are interned
};

}  // namespace whylag::runtimes::python
