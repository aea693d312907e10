// Java objects, by the names of their fields. Of an object only its header and what is asked for are read.
#pragma once

#include "runtimes/hotspot/classes.h"

namespace whylag::runtimes::hotspot {

class Heap;

// Valid until the next collection. All that is asked of a null one, or of a field that is not there, is null or empty.
class Object {
 public:
  Object() = default;

  explicit operator bool() const { return type_ != nullptr; }
  bool operator==(const Object& other) const { return address_ == other.address_; }
  [[nodiscard]] Address address() const { return address_; }
  [[nodiscard]] std::string_view class_name() const {
    return type_ ? std::string_view{type_->name} : std::string_view{};
  }
  [[nodiscard]] std::uint32_t instance_bytes() const { return type_ ? type_->instance_bytes : 0; }
  // With the fields of the class, its own or a superclass, whose name ends so.
  [[nodiscard]] Object as(std::string_view end_of_name) const;
  [[nodiscard]] bool has(std::string_view field) const { return find(field) != nullptr; }

  // Whether a thread is inside `synchronized` on it. A biased lock, or a contended one with compact headers, is not
  // seen.
  [[nodiscard]] bool is_locked() const;

  // With all its fields as they are now, for the price of reading one.
  [[nodiscard]] Object snapshot() const;
  // Those of its class.
  [[nodiscard]] Object statics() const;

  Object operator[](std::string_view field) const;
  // Of any integer or boolean field.
  [[nodiscard]] std::optional<std::int64_t> number(std::string_view field) const;
  // What all its fields refer to.
  [[nodiscard]] std::vector<Object> references() const;
  // Of a String, in UTF-8.
  [[nodiscard]] std::optional<std::string> text() const;

  // Of an array.
  [[nodiscard]] std::uint32_t length() const;
  // Those among that many that are not null.
  [[nodiscard]] std::vector<Object> elements(std::uint32_t first, std::uint32_t count) const;
  // Of a byte[]. Empty unless it has them all.
  [[nodiscard]] std::vector<std::uint8_t> bytes(std::uint64_t first, std::uint32_t count) const;

 private:
  friend class Heap;

  Object(Heap& heap, Address address, std::shared_ptr<const Class> type, bool is_static = false)
      : heap_(&heap), address_(address), type_(std::move(type)), is_static_(is_static) {}

  [[nodiscard]] const Field* find(std::string_view name) const;
  [[nodiscard]] Object follow(const Field& field) const;
  [[nodiscard]] std::uint64_t word_in(const Field& field, std::uint64_t size) const;

  Heap* heap_ = nullptr;
  Address address_ = 0;
  std::shared_ptr<const Class> type_;
  bool is_static_ = false;
  std::vector<std::uint8_t> snapshot_;
};

class Heap {
 public:
  explicit Heap(const Jvm& jvm) : jvm_(jvm), classes_(jvm) {}
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;

  // ZGC and Shenandoah move objects while the program runs, so no reading could be checked.
  [[nodiscard]] bool is_readable() const { return !jvm_.data.heap.moves_concurrently; }

  // What `reading` gives, unless the collector ran meanwhile. Objects are to be used only inside it.
  template <typename Reading>
  auto read(const Reading& reading) -> std::optional<decltype(reading())> {
    if (!begin_reading()) return std::nullopt;
    const std::uint32_t before = collections_;
    auto result = reading();
    if (finished_collections() != before) return std::nullopt;
    return std::optional<decltype(reading())>{std::in_place, std::move(result)};
  }
  // Objects stay where they are for as long as this stays the same.
  [[nodiscard]] std::uint32_t collections() const { return collections_; }

  Object at(Address address);
  // Where an object went, if the collector's note of that is still in its old place. The caller must know it again.
  Object last_seen_at(Address address);
  Object in_handle(Address handle) { return at(jvm_.memory.at(handle)); }
  // A class's static fields, as if they were an object's.
  Object statics_of(Address type);
  void shed();

 private:
  friend class Object;

  // Nothing during one.
  [[nodiscard]] std::optional<std::uint32_t> finished_collections() const;
  bool begin_reading();
  // One that does not change is read once between two collections.
  std::uint64_t word_at(Address address, std::uint64_t size, bool is_constant);

  const Jvm& jvm_;
  Classes classes_;
  std::uint32_t collections_ = 0;
  std::unordered_map<Address, std::uint64_t> constants_;
  std::unordered_map<Address, std::string> texts_;
};

}  // namespace whylag::runtimes::hotspot
