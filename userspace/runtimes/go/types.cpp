#include "runtimes/go/types.h"

#include "runtimes/go/names.h"

namespace whylag::runtimes::go {
namespace {

constexpr std::size_t kMostTypes = 1024;
constexpr std::size_t kMostFieldsInAll = 8192;
constexpr std::uint64_t kMostFields = 512;
constexpr std::uint64_t kMostNamesakes = 8;

struct TypeDescriptor {
  static constexpr std::uint8_t kNameHasExtraStar = 2;
  static constexpr std::uint8_t kKindMask = 31;

  std::uint64_t size;
  std::uint64_t pointer_bytes;
  std::uint32_t hash;
  std::uint8_t flags;
  std::array<std::uint8_t, 2> alignments;
  std::uint8_t kind;
  std::array<Address, 2> for_the_runtime;
  std::uint32_t name;
  std::uint32_t pointer_to_it;
  std::array<std::uint64_t, 3> by_kind;
};

}  // namespace

Types::Types(const Memory& memory, Module module) : memory_(&memory), module_(std::move(module)) {
  // Go 1.18 keeps a flag in the lowest bit of each offset. The compiler knows this field's, so it never moves.
  constexpr std::uint64_t kStackGuard = 16;
  const auto guard = field(structure("runtime", "runtime.g"), "stackguard0");
  if (!guard || guard->offset != 2 * kStackGuard) return;
  offset_shift_ = 1;
  types_.clear();
}

// A byte of flags, a length, and the text. A long one is cut, which keeps its order among those that are looked for.
std::string Types::name_at(Address address) const {
  constexpr std::size_t kLongest = 96;
  const auto bytes = memory_->bytes_at(address, kLongest + 3);
  if (bytes.size() < 3) return {};
  const Bytes text = first_of(Bytes{bytes}.subspan(bytes[1] < 0x80 ? 2 : 3), std::min<std::size_t>(bytes[1], kLongest));
  return {text.begin(), text.end()};
}

std::string Types::name_of(Address type) const {
  const auto raw = memory_->at<TypeDescriptor>(type);
  const std::string name = name_at(module_.types + raw.name);
  return (raw.flags & TypeDescriptor::kNameHasExtraStar) != 0 && !name.empty() ? name.substr(1) : name;
}

void Types::read_fields(Type& type, Address fields, std::uint64_t count) const {
  using Raw = std::array<std::uint64_t, 3>;
  const auto bytes = memory_->bytes_at(fields, std::min(count, kMostFields) * sizeof(Raw));
  for (std::size_t at = 0; at < bytes.size(); at += sizeof(Raw)) {
    const auto [name, field_type, offset] = value_in<Raw>(bytes, at);
    type.fields.emplace(name_at(name), Type::Field{field_type, offset >> offset_shift_});
  }
}

const Type* Types::at(Address address) {
  if (const auto known = types_.find(address); known != types_.end()) return &known->second;
  const bool is_full = types_.size() >= kMostTypes || field_count_ >= kMostFieldsInAll;
  if (address < module_.types || address >= module_.types_end || is_full) return nullptr;
  const auto raw = memory_->at<TypeDescriptor>(address);
  Type type{.address = address,
            .name = name_of(address),
            .kind = static_cast<Type::Kind>(raw.kind & TypeDescriptor::kKindMask),
            .size = raw.size,
            .is_one_pointer = raw.size == kWordBytes && raw.pointer_bytes == kWordBytes,
            .element = raw.by_kind[0]};
  if (type.kind == Type::Kind::interface) type.has_methods = raw.by_kind[2] != 0;
  if (type.kind == Type::Kind::map)
    std::tie(type.map_value, type.map_group) = std::pair{raw.by_kind[1], raw.by_kind[2]};
  if (type.kind == Type::Kind::structure) {
    type.package = name_at(raw.by_kind[0]);
    read_fields(type, raw.by_kind[1], raw.by_kind[2]);
  }
  field_count_ += type.fields.size();
  return &types_.emplace(address, std::move(type)).first->second;
}

Address Types::indexed(std::uint64_t index) const {
  return module_.types + memory_->at<std::uint32_t>(module_.type_index + index * sizeof(std::uint32_t));
}

const Type* Types::structure(std::string_view package, std::string_view name) {
  const std::string wanted = "*" + std::string{name};
  std::uint64_t low = 0;
  for (std::uint64_t high = module_.type_count; low < high;) {
    const std::uint64_t middle = (low + high) / 2;
    if (name_of(indexed(middle)) < wanted) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  for (std::uint64_t index = low; index < std::min(low + kMostNamesakes, module_.type_count); ++index) {
    if (name_of(indexed(index)) != wanted) break;
    const Type* pointer = at(indexed(index));
    const Type* found = pointer == nullptr ? nullptr : at(pointer->element);
    if (found != nullptr && is_named(found->package, package)) return found;
  }
  return nullptr;
}

std::optional<Type::Field> Types::field(const Type* type, std::string_view path) {
  if (type == nullptr) return std::nullopt;
  const std::size_t dot = path.find('.');
  const auto first = type->fields.find(path.substr(0, dot));
  if (first == type->fields.end() || first->second.offset >= type->size) return std::nullopt;
  if (dot == std::string_view::npos) return first->second;
  auto inner = field(at(first->second.type), path.substr(dot + 1));
  if (inner) inner->offset += first->second.offset;
  return inner;
}

}  // namespace whylag::runtimes::go
