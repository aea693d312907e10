#include "runtimes/go/value.h"

#include "runtimes/go/maps.h"

namespace whylag::runtimes::go {
namespace {

constexpr std::uint64_t kLargestValue = std::uint64_t{64} << 10U;
constexpr std::uint64_t kLongestText = 1024;
constexpr std::uint64_t kMostElements = 4096;
constexpr int kMostIndirections = 4;

}  // namespace

Value::Value(Types& types, const Type* type, Address address) {
  if (type != nullptr) *this = copy_of(types, type, address, type->size);
}

Value Value::copy_of(Types& types, const Type* type, Address address, std::uint64_t size) {
  if (address == 0 || size > kLargestValue) return {};
  Value value;
  value.copy_ = std::make_shared<const std::vector<std::uint8_t>>(types.memory().bytes_at(address, size));
  if (value.copy_->size() != size) return {};
  value.types_ = &types;
  value.type_ = type;
  value.address_ = address;
  value.bytes_ = *value.copy_;
  return value;
}

Value Value::part(const Type* type, std::uint64_t offset) const {
  if (!*this || type == nullptr || offset > bytes_.size() || type->size > bytes_.size() - offset) return {};
  Value part = *this;
  part.type_ = type;
  part.address_ += offset;
  part.bytes_ = bytes_.subspan(offset, type->size);
  return part;
}

Value Value::unwrapped() const {
  if (!is(Type::Kind::structure) || type_->package != "sync/atomic") return *this;
  const auto inner = type_->fields.find("v");
  if (inner == type_->fields.end()) return {};
  // An atomic.Pointer keeps the type of its pointer in an empty array.
  const auto blank = types_->field(type_, "_");
  const Type* array = blank ? types_->at(blank->type) : nullptr;
  const bool is_typed = array != nullptr && array->kind == Type::Kind::array;
  return part(types_->at(is_typed ? array->element : inner->second.type), inner->second.offset);
}

// An interface with methods begins with a table that names it, which no stray pointer is likely to do.
Value Value::held() const {
  auto dynamic = value_in<Address>(bytes_, 0);
  if (type_->has_methods) {
    const auto [interface, concrete] = types_->memory().at<std::array<Address, 2>>(dynamic);
    dynamic = interface == type_->address ? concrete : 0;
  }
  const Type* type = types_->at(dynamic);
  if (type != nullptr && type->is_one_pointer) return part(type, kWordBytes);
  return {*types_, type, value_in<Address>(bytes_, kWordBytes)};
}

Value Value::target() const {
  Value value = *this;
  for (int step = 0; step < kMostIndirections; ++step) {
    if (value.is_a("atomic.Value") || (value && value.type_->name.starts_with("atomic.Pointer[")))
      value = value.unwrapped();
    if (value.is(Type::Kind::interface)) {
      value = value.held();
    } else if (value.is(Type::Kind::pointer)) {
      value = {*types_, types_->at(value.type_->element), value.pointer()};
    } else {
      return value;
    }
  }
  return {};
}

Value Value::operator[](std::string_view name) const {
  const Value whole = target();
  if (!whole) return {};
  const auto field = whole.type_->fields.find(name);
  return field == whole.type_->fields.end() ? Value{}
                                            : whole.part(types_->at(field->second.type), field->second.offset);
}

Address Value::pointer() const {
  if (is(Type::Kind::interface)) return value_in<Address>(bytes_, kWordBytes);
  return *this && type_->is_one_pointer ? value_in<Address>(bytes_, 0) : 0;
}

std::optional<std::int64_t> Value::number() const {
  const Value plain = unwrapped();
  const std::size_t size = plain.bytes_.size();
  if (!plain || plain.type_->kind > Type::Kind::last_unsigned || size == 0 || size > kWordBytes) return std::nullopt;
  std::uint64_t bits = 0;
  std::memcpy(&bits, plain.bytes_.data(), size);
  const std::uint64_t spare = plain.type_->kind <= Type::Kind::last_signed ? 8 * (kWordBytes - size) : 0;
  return static_cast<std::int64_t>(bits << spare) >> spare;
}

std::optional<std::string> Value::text() const {
  const auto [data, size] = value_in<std::array<std::uint64_t, 2>>(bytes_, 0);
  if (!is(Type::Kind::string) || size > kLongestText) return std::nullopt;
  if (size == 0) return "";
  const auto letters = types_->memory().bytes_at(data, size);
  return letters.size() == size ? std::optional{std::string{letters.begin(), letters.end()}} : std::nullopt;
}

std::optional<std::vector<Value>> Value::row(Types& types, const Type* type, Address address, std::uint64_t count) {
  if (type == nullptr || count > kMostElements || type->size > kLargestValue) return std::nullopt;
  const Value all = copy_of(types, type, address, count * type->size);
  if (count > 0 && !all) return std::nullopt;
  std::vector<Value> values;
  for (std::uint64_t index = 0; index < count; ++index) values.push_back(all.part(type, index * type->size));
  return values;
}

std::optional<std::vector<Value>> Value::elements() const {
  const auto [data, size, capacity] = value_in<std::array<std::uint64_t, 3>>(bytes_, 0);
  return is(Type::Kind::slice) && size <= capacity ? row(*types_, types_->at(type_->element), data, size)
                                                   : std::nullopt;
}

std::optional<Value::Entries> Value::entries() const {
  const Value map = target();
  return map.is(Type::Kind::map) ? entries_of_map(*types_, *map.type_, map.pointer()) : std::nullopt;
}

}  // namespace whylag::runtimes::go
