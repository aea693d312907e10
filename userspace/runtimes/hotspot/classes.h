// The names and fields of a JVM's classes, from its metadata.
#pragma once

#include <unordered_map>

#include "runtimes/hotspot/jvm.h"

namespace whylag::runtimes::hotspot {

struct Field {
  std::string name;
  std::uint32_t offset = 0;  // in an instance, or for a static field in the Class object
  char type = 0;             // the first letter of its descriptor
  bool is_static = false;
  bool is_final = false;

  [[nodiscard]] bool is_reference() const { return type == 'L' || type == '['; }
};

struct Class {
  Address address = 0;
  Address name_symbol = 0;
  std::string name;                  // with slashes
  std::uint32_t instance_bytes = 0;  // zero for an array
  std::shared_ptr<const Class> super;
  std::vector<Field> fields;  // those that it declares

  // Its own, or else the nearest that it inherits.
  [[nodiscard]] const Field* field(std::string_view wanted) const;
};

class Classes {
 public:
  explicit Classes(const Jvm& jvm) : jvm_(jvm) {}

  // Null if no class is there.
  std::shared_ptr<const Class> at(Address address) { return at(address, 0); }
  // A collection may unload a class, and another may then take its place.
  void doubt_all() { ++generation_; }
  void shed();

 private:
  struct Entry {
    std::shared_ptr<const Class> type;
    std::uint64_t generation = 0;
  };

  std::shared_ptr<const Class> at(Address address, int depth);
  std::shared_ptr<const Class> read(Address address, int depth);

  const Jvm& jvm_;
  std::unordered_map<Address, Entry> known_;
  std::uint64_t generation_ = 0;
  std::size_t bytes_ = 0;
};

// Looks for a class that extends Object and is never unloaded. The JVM lists such classes newest first, so a later
// search reads only those that were loaded since the last.
class ClassSearch {
 public:
  ClassSearch(const Jvm& jvm, std::string name) : jvm_(jvm), name_(std::move(name)) {}

  // Zero until it is loaded.
  Address find();

 private:
  const Jvm& jvm_;
  std::string name_;
  Address newest_seen_ = 0;
  Address found_ = 0;
};

}  // namespace whylag::runtimes::hotspot
