// The descriptors of types that a Go program keeps for reflection and its collector. Stripping leaves them.
#pragma once

#include "runtimes/go/module.h"

namespace whylag::runtimes::go {

struct Type {
  enum class Kind : std::uint8_t {
    boolean = 1,
    last_signed = 6,
    last_unsigned = 12,
    array = 17,
    channel = 18,
    interface = 20,
    map = 21,
    pointer = 22,
    slice = 23,
    string = 24,
    structure = 25,
    unsafe_pointer = 26
  };
  struct Field {
    Address type = 0;
    std::uint64_t offset = 0;
  };

  Address address = 0;
  std::string name = {};  // such as *kgo.Client
  Kind kind{};
  std::uint64_t size = 0;
  bool is_one_pointer = false;
  bool has_methods = false;  // of an interface
  Address element = 0;       // of a map, its key
  Address map_value = 0;
  Address map_group = 0;
  std::string package = {};  // of a structure with fields that are not exported
  std::map<std::string, Field, std::less<>> fields = {};
};

class Types {
 public:
  Types(const Memory& memory, Module module);

  [[nodiscard]] const Memory& memory() const { return *memory_; }
  // These give null where there is none. A type lasts as long as this does.
  const Type* at(Address address);
  // A structure to which the program has pointers, by its import path and its name, such as http.Client.
  const Type* structure(std::string_view package, std::string_view name);
  // `path` is the names of fields between dots. It does not lead through pointers.
  std::optional<Type::Field> field(const Type* type, std::string_view path);

 private:
  [[nodiscard]] std::string name_at(Address address) const;
  [[nodiscard]] std::string name_of(Address type) const;
  [[nodiscard]] Address indexed(std::uint64_t index) const;
  void read_fields(Type& type, Address fields, std::uint64_t count) const;

  const Memory* memory_;
  Module module_;
  unsigned offset_shift_ = 0;
  std::map<Address, Type> types_;
  std::size_t field_count_ = 0;
};

}  // namespace whylag::runtimes::go
