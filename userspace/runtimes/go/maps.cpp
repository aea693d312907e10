#include "runtimes/go/maps.h"

#include <set>

namespace whylag::runtimes::go {
namespace {

constexpr std::uint64_t kSlots = 8;
constexpr std::uint64_t kMostGroups = 2048;
constexpr std::uint64_t kMostBytes = 8 << 20;
constexpr std::uint64_t kMostTables = 32;

struct BucketMap {
  static constexpr std::uint8_t kWriting = 4;
  static constexpr std::uint8_t kGrowsToSameSize = 8;
  static constexpr std::uint8_t kLowestHash = 5;

  std::uint64_t count;
  std::uint8_t flags;
  std::uint8_t log_of_buckets;
  std::array<std::uint8_t, 6> others;
  Address buckets;
  Address old_buckets;
};

struct SwissMap {
  static constexpr std::uint8_t kFree = 0x80;

  std::uint64_t count;
  std::uint64_t seed;
  Address directory;  // or its one group
  std::uint64_t directory_size;
  std::array<std::uint8_t, 2> depths;
  std::uint8_t is_writing;
};

struct SwissTable {
  std::array<std::uint64_t, 2> counts;
  Address groups;
  std::uint64_t last_group;
};

// Both kinds keep eight entries behind eight bytes that say which are in use, and describe that as a structure.
class MapWalk {
 public:
  MapWalk(Types& types, const Type& type)
      : types_(types),
        key_(types.at(type.element)),
        value_(types.at(type.map_value)),
        group_(types.at(type.map_group)) {}

  std::optional<Value::Entries> entries(Address map) {
    if (key_ == nullptr || value_ == nullptr) return std::nullopt;
    constexpr std::size_t kHeaderBytes = 48;
    const auto header = types_.memory().bytes_at(map, kHeaderBytes);
    const bool is_whole = types_.field(group_, "overflow") ? walk_buckets(value_in<BucketMap>(header, 0))
                                                           : walk_tables(value_in<SwissMap>(header, 0));
    if (!is_whole || bytes_read_ > kMostBytes || header.size() != kHeaderBytes ||
        entries_.size() != value_in<std::uint64_t>(header, 0) || header != types_.memory().bytes_at(map, kHeaderBytes))
      return std::nullopt;
    return std::move(entries_);
  }

 private:
  Value read(const Type* type, Address address) {
    if (type != nullptr) bytes_read_ += std::min<std::uint64_t>(type->size, kMostBytes);
    return bytes_read_ > kMostBytes ? Value{} : Value{types_, type, address};
  }
  Value group_at(Address address) { return ++groups_read_ > kMostGroups ? Value{} : read(group_, address); }

  // One that is large is stored as a pointer.
  Value stored(const Value& group, const Type* type, std::uint64_t offset) {
    constexpr std::uint64_t kLargestInPlace = 128;
    return type->size <= kLargestInPlace ? group.part(type, offset)
                                         : read(type, value_in<Address>(group.bytes(), offset));
  }

  bool add_buckets(Address first, std::uint64_t count) {
    const auto keys = types_.field(group_, "keys");
    const auto overflow = types_.field(group_, "overflow");
    const Type* all_keys = keys ? types_.at(keys->type) : nullptr;
    if (all_keys == nullptr) return false;
    const std::uint64_t values = keys->offset + all_keys->size;
    for (std::uint64_t index = 0; first != 0 && index < count; ++index) {
      for (Address next = first + index * group_->size; next != 0;) {
        const Value bucket = group_at(next);
        if (!bucket) return false;
        for (std::uint64_t slot = 0; slot < kSlots; ++slot) {
          if (value_in<std::uint8_t>(bucket.bytes(), slot) < BucketMap::kLowestHash) continue;
          entries_.emplace_back(stored(bucket, key_, keys->offset + slot * (all_keys->size / kSlots)),
                                stored(bucket, value_, values + slot * ((overflow->offset - values) / kSlots)));
        }
        next = value_in<Address>(bucket.bytes(), overflow->offset);
      }
    }
    return true;
  }

  // While it grows, an entry is either in an old bucket or in a new one.
  bool walk_buckets(const BucketMap& map) {
    if ((map.flags & BucketMap::kWriting) != 0 || map.log_of_buckets > 16) return false;
    const std::uint64_t count = std::uint64_t{1} << map.log_of_buckets;
    return add_buckets(map.buckets, count) &&
           add_buckets(map.old_buckets, (map.flags & BucketMap::kGrowsToSameSize) != 0 ? count : count / 2);
  }

  bool add_groups(Address first, std::uint64_t count) {
    const auto slots = types_.field(group_, "slots");
    const Type* all_slots = slots ? types_.at(slots->type) : nullptr;
    const Type* slot_type = all_slots == nullptr ? nullptr : types_.at(all_slots->element);
    if (slot_type == nullptr || !slot_type->fields.contains("elem")) return false;
    const std::uint64_t value_at = slot_type->fields.find("elem")->second.offset;
    for (std::uint64_t index = 0; first != 0 && index < count; ++index) {
      const Value group = group_at(first + index * group_->size);
      if (!group) return false;
      for (std::uint64_t slot = 0; slot < kSlots; ++slot) {
        if (value_in<std::uint8_t>(group.bytes(), slot) >= SwissMap::kFree) continue;
        const std::uint64_t offset = slots->offset + slot * slot_type->size;
        entries_.emplace_back(stored(group, key_, offset), stored(group, value_, offset + value_at));
      }
    }
    return true;
  }

  bool walk_tables(const SwissMap& map) {
    if (map.is_writing != 0 || map.directory_size > kMostTables) return false;
    if (map.directory_size == 0) return add_groups(map.directory, 1);
    std::set<Address> tables;
    for (std::uint64_t index = 0; index < map.directory_size; ++index)
      tables.insert(types_.memory().at(map.directory + index * kWordBytes));
    return std::ranges::all_of(tables, [&](Address address) {
      const auto table = types_.memory().at<SwissTable>(address);
      return add_groups(table.groups, table.last_group + 1);
    });
  }

  Types& types_;
  const Type* key_;
  const Type* value_;
  const Type* group_;
  std::uint64_t groups_read_ = 0;
  std::uint64_t bytes_read_ = 0;
  Value::Entries entries_;
};

}  // namespace

std::optional<Value::Entries> entries_of_map(Types& types, const Type& type, Address map) {
  return map == 0 ? Value::Entries{} : MapWalk{types, type}.entries(map);
}

}  // namespace whylag::runtimes::go
