#pragma once

#include "runtimes/go/types.h"

namespace whylag::runtimes::go {

// A copy of a value in a Go program, or nothing. Whatever is asked of nothing gives nothing.
class Value {
 public:
  using Entries = std::vector<std::pair<Value, Value>>;

  Value() = default;
  Value(Types& types, const Type* type, Address address);

  explicit operator bool() const { return type_ != nullptr; }
  [[nodiscard]] Address address() const { return address_; }
  [[nodiscard]] Bytes bytes() const { return bytes_; }
  [[nodiscard]] bool is_a(std::string_view name) const { return type_ != nullptr && type_->name == name; }
  [[nodiscard]] Value read_again() const { return *this ? Value{*types_, type_, address_} : Value{}; }

  // A field of this, or of what it points to.
  Value operator[](std::string_view name) const;
  // What lies behind all pointers, interfaces and the wrappers of sync/atomic.
  [[nodiscard]] Value target() const;
  // Of a pointer, a channel or a map, or in an interface. Zero for nil.
  [[nodiscard]] Address pointer() const;
  // Of an integer or a boolean, atomic or not.
  [[nodiscard]] std::optional<std::int64_t> number() const;
  [[nodiscard]] std::optional<std::string> text() const;
  // Of a slice.
  [[nodiscard]] std::optional<std::vector<Value>> elements() const;
  // Of a map. Nothing if it changed meanwhile.
  [[nodiscard]] std::optional<Entries> entries() const;
  // Of an array that is `count` long.
  static std::optional<std::vector<Value>> row(Types& types, const Type* type, Address address, std::uint64_t count);
  // Within this copy.
  [[nodiscard]] Value part(const Type* type, std::uint64_t offset) const;

 private:
  [[nodiscard]] bool is(Type::Kind kind) const { return type_ != nullptr && type_->kind == kind; }
  [[nodiscard]] Value unwrapped() const;
  [[nodiscard]] Value held() const;
  static Value copy_of(Types& types, const Type* type, Address address, std::uint64_t size);

  Types* types_ = nullptr;
  const Type* type_ = nullptr;
  Address address_ = 0;
  std::shared_ptr<const std::vector<std::uint8_t>> copy_;
  Bytes bytes_;
};

}  // namespace whylag::runtimes::go
