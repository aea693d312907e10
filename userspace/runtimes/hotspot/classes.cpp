#include "runtimes/hotspot/classes.h"

#include <bit>

#include "runtimes/hotspot/compressed_stream.h"
#include "runtimes/hotspot/constant_pool.h"

namespace whylag::runtimes::hotspot {
namespace {

constexpr int kMostSuperclasses = 32;
constexpr std::uint32_t kMostFields = 1024;
constexpr std::size_t kMostClassBytes = std::size_t{1} << 20U;
constexpr int kMostClassesSearched = 1 << 17;

struct FieldInfo {
  std::uint32_t name_index, descriptor_index, offset, access;
};

// Until JDK 20: six numbers of 16 bits each. The offset is in the last two, above a tag.
std::vector<FieldInfo> fields_in_array(const Memory& memory, Address array, std::uint32_t count) {
  using Row = std::array<std::uint16_t, 6>;
  constexpr std::uint32_t kTagBits = 2;
  const auto bytes = memory.bytes_at(array + sizeof(std::int32_t), std::min(count, kMostFields) * sizeof(Row));
  std::vector<FieldInfo> fields;
  for (std::size_t at = 0; at < bytes.size(); at += sizeof(Row)) {
    const auto [access, name, descriptor, initial, low, high] = value_in<Row>(bytes, at);
    fields.push_back({name, descriptor, (std::uint32_t{high} << 16U | low) >> kTagBits, access});
  }
  return fields;
}

std::vector<FieldInfo> fields_in_stream(const Memory& memory, Address array) {
  // Initialised, generic and contended: each adds a number.
  constexpr std::uint32_t kFlagsWithAValue = 0b10101;
  constexpr std::uint32_t kLongestStream = 16 * kMostFields;
  const auto bytes =
      memory.bytes_at(array + sizeof(std::int32_t), std::min(memory.at<std::uint32_t>(array), kLongestStream));
  CompressedStream stream{bytes, true};
  const std::uint32_t count = std::min(stream.number(), kMostFields);
  stream.number();  // of the fields that the JVM has added, which come last
  std::vector<FieldInfo> fields;
  while (fields.size() < count && !stream.has_failed()) {
    fields.push_back({stream.number(), stream.number(), stream.number(), stream.number()});
    for (int values = std::popcount(stream.number() & kFlagsWithAValue); values > 0; --values) stream.number();
  }
  return stream.has_failed() ? std::vector<FieldInfo>{} : fields;
}

std::vector<Field> fields_of(const Jvm& jvm, const Class& type, Address pool) {
  constexpr std::uint32_t kStatic = 0x8;
  constexpr std::uint32_t kFinal = 0x10;
  const auto& at = jvm.data.klass;
  const Address array = jvm.memory.at(type.address + at.fields);
  std::vector<Field> fields;
  for (const FieldInfo& info :
       at.field_count ? fields_in_array(jvm.memory, array, jvm.memory.at<std::uint16_t>(type.address + *at.field_count))
                      : fields_in_stream(jvm.memory, array)) {
    const std::string descriptor = pool_text(jvm.memory, jvm.layout, pool, info.descriptor_index);
    const bool is_static = (info.access & kStatic) != 0;
    if (descriptor.empty() || (!is_static && info.offset >= type.instance_bytes)) continue;
    fields.push_back({pool_text(jvm.memory, jvm.layout, pool, info.name_index), info.offset, descriptor.front(),
                      is_static, (info.access & kFinal) != 0});
  }
  return fields;
}

}  // namespace

const Field* Class::field(std::string_view wanted) const {
  const auto found = std::ranges::find(fields, wanted, &Field::name);
  if (found != fields.end()) return &*found;
  return super ? super->field(wanted) : nullptr;
}

std::shared_ptr<const Class> Classes::at(Address address, int depth) {
  if (const auto known = known_.find(address); known != known_.end()) {
    Entry& entry = known->second;
    if (entry.generation != generation_ && jvm_.memory.at(address + jvm_.layout.klass.name) == entry.type->name_symbol)
      entry.generation = generation_;
    if (entry.generation == generation_) return entry.type;
  }
  auto type = depth < kMostSuperclasses ? read(address, depth) : nullptr;
  if (!type) return nullptr;
  if (bytes_ > kMostClassBytes) shed();
  bytes_ += 2 * sizeof(Class) + type->name.size() + type->fields.capacity() * sizeof(Field);
  known_.insert_or_assign(address, Entry{type, generation_});
  return type;
}

std::shared_ptr<const Class> Classes::read(Address address, int depth) {
  const Memory& memory = jvm_.memory;
  Class type{address, memory.at(address + jvm_.layout.klass.name)};
  type.name = symbol_text(memory, jvm_.layout, type.name_symbol);
  // An instance's size, with flags in its lowest bits. It is negative for an array.
  const auto helper = memory.at<std::int32_t>(address + jvm_.data.klass.layout_helper);
  if (type.name.empty() || helper == 0 || (helper < 0) != type.name.starts_with('[')) return nullptr;
  if (helper > 0) {
    const Address pool = memory.at(address + jvm_.layout.klass.pool);
    if (memory.at(pool + jvm_.layout.pool.holder) != address) return nullptr;
    if (const Address super = memory.at(address + jvm_.data.klass.super); super != 0) {
      type.super = at(super, depth + 1);
      if (!type.super) return nullptr;
    }
    type.instance_bytes = helper / kWordBytes * kWordBytes;
    type.fields = fields_of(jvm_, type, pool);
  }
  return std::make_shared<const Class>(std::move(type));
}

void Classes::shed() {
  known_.clear();
  bytes_ = 0;
}

Address ClassSearch::find() {
  if (found_ != 0) return found_;
  const Memory& memory = jvm_.memory;
  const auto& at = jvm_.data.klass;
  const std::uint64_t name_at = jvm_.layout.klass.name;
  Address each = memory.at(at.root + at.subclass);
  const Address searched = std::exchange(newest_seen_, each);
  for (int i = 0; i < kMostClassesSearched && each != 0 && each != searched; ++i) {
    const auto fields = memory.bytes_at(each, std::max(name_at, at.sibling) + kWordBytes);
    if (symbol_text(memory, jvm_.layout, value_in<Address>(fields, name_at)) == name_) return found_ = each;
    each = value_in<Address>(fields, at.sibling);
  }
  return 0;
}

}  // namespace whylag::runtimes::hotspot
