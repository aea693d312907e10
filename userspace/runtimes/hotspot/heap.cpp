#include "runtimes/hotspot/heap.h"

namespace whylag::runtimes::hotspot {
namespace {

constexpr std::size_t kMostConstants = 8192;
constexpr std::size_t kMostTexts = 1024;
constexpr std::uint32_t kLongestText = 1024;
constexpr std::uint32_t kMostElements = 1 << 16;

void append_utf8(std::string& text, std::uint32_t letter) {
  constexpr std::array<std::uint32_t, 4> kLeads{0, 0xc0, 0xe0, 0xf0};
  constexpr std::array<std::uint32_t, 3> kLeastOfEachLength{0x80, 0x800, 0x10000};
  auto more =
      static_cast<std::uint32_t>(std::ranges::upper_bound(kLeastOfEachLength, letter) - kLeastOfEachLength.begin());
  text += static_cast<char>(kLeads.at(more) | letter >> (6 * more));
  while (more-- > 0) text += static_cast<char>(0x80U | (letter >> (6 * more) & 0x3fU));
}

std::string utf8_of(Bytes bytes, bool is_utf16) {
  const auto is_surrogate = [](std::uint32_t unit, std::uint32_t half) { return (unit & 0xfc00U) == half; };
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += is_utf16 ? 2 : 1) {
    std::uint32_t letter = is_utf16 ? value_in<std::uint16_t>(bytes, at) : bytes[at];
    if (const std::uint32_t low = value_in<std::uint16_t>(bytes, at + 2);
        is_surrogate(letter, 0xd800) && is_surrogate(low, 0xdc00)) {
      letter = 0x10000 + ((letter & 0x3ffU) << 10U | (low & 0x3ffU));
      at += 2;
    } else if (is_surrogate(letter, 0xd800) || is_surrogate(letter, 0xdc00)) {
      letter = 0xfffd;
    }
    append_utf8(text, letter);
  }
  return text;
}

}  // namespace

Object Object::as(std::string_view end_of_name) const {
  for (const auto* type = &type_; *type; type = &(*type)->super) {
    if ((*type)->name.ends_with(end_of_name)) return {*heap_, address_, *type, is_static_};
  }
  return {};
}

Object Object::statics() const { return type_ ? heap_->statics_of(type_->address) : Object{}; }

const Field* Object::find(std::string_view name) const {
  const Field* field = type_ ? type_->field(name) : nullptr;
  return field != nullptr && field->is_static == is_static_ ? field : nullptr;
}

Object Object::snapshot() const {
  constexpr std::uint32_t kLargestSnapshot = 512;
  Object copy = *this;
  if (type_ && !is_static_)
    copy.snapshot_ = heap_->jvm_.memory.bytes_at(address_, std::min(type_->instance_bytes, kLargestSnapshot));
  return copy;
}

std::uint64_t Object::word_in(const Field& field, std::uint64_t size) const {
  if (field.offset + size > snapshot_.size()) return heap_->word_at(address_ + field.offset, size, field.is_final);
  std::uint64_t word = 0;
  std::memcpy(&word, &snapshot_[field.offset], size);
  return word;
}

Object Object::follow(const Field& field) const {
  const auto& references = heap_->jvm_.data.heap.references;
  return heap_->at(references.expand(word_in(field, references.bytes())));
}

Object Object::operator[](std::string_view field) const {
  const Field* found = find(field);
  return found != nullptr && found->is_reference() ? follow(*found) : Object{};
}

std::optional<std::int64_t> Object::number(std::string_view field) const {
  const Field* found = find(field);
  const auto read = [&](std::uint64_t size) { return word_in(*found, size); };
  switch (found == nullptr ? 'V' : found->type) {
    case 'Z':
    case 'B': return static_cast<std::int8_t>(read(1));
    case 'S': return static_cast<std::int16_t>(read(2));
    case 'I': return static_cast<std::int32_t>(read(4));
    case 'J': return static_cast<std::int64_t>(read(8));
    default: return std::nullopt;
  }
}

std::vector<Object> Object::references() const {
  std::vector<Object> all;
  for (const Class* type = type_.get(); type != nullptr; type = is_static_ ? nullptr : type->super.get()) {
    for (const Field& field : type->fields) {
      if (field.type != 'L' || field.is_static != is_static_) continue;
      if (Object each = follow(field)) all.push_back(std::move(each));
    }
  }
  return all;
}

// From JDK 9 its letters are bytes, and `coder` says whether each takes two.
std::optional<std::string> Object::text() const {
  if (class_name() != "java/lang/String") return std::nullopt;
  if (const auto known = heap_->texts_.find(address_); known != heap_->texts_.end()) return known->second;
  const Object letters = (*this)["value"];
  const bool has_chars = letters.class_name() == "[C";
  const std::uint32_t length = letters.length();
  if ((!has_chars && letters.class_name() != "[B") || length > kLongestText) return std::nullopt;
  const std::size_t size = std::size_t{length} * (has_chars ? 2 : 1);
  const auto bytes = heap_->jvm_.memory.bytes_at(letters.address_ + heap_->jvm_.data.heap.array_data, size);
  if (bytes.size() != size) return std::nullopt;
  if (heap_->texts_.size() >= kMostTexts) heap_->texts_.clear();
  return heap_->texts_[address_] = utf8_of(bytes, has_chars || number("coder") == 1);
}

std::uint32_t Object::length() const {
  if (!class_name().starts_with('[')) return 0;
  return heap_->word_at(address_ + heap_->jvm_.data.heap.array_length, sizeof(std::uint32_t), true);
}

std::vector<Object> Object::elements(std::uint32_t first, std::uint32_t count) const {
  if (!class_name().starts_with("[L") || first >= length()) return {};
  const auto& layout = heap_->jvm_.data.heap;
  const std::uint64_t size = layout.references.bytes();
  const Address data = address_ + layout.array_data + layout.array_data % size;
  const auto bytes =
      heap_->jvm_.memory.bytes_at(data + first * size, std::min({count, length() - first, kMostElements}) * size);
  std::vector<Object> all;
  for (std::size_t at = 0; at < bytes.size(); at += size) {
    const std::uint64_t word =
        layout.references.is_used ? value_in<std::uint32_t>(bytes, at) : value_in<Address>(bytes, at);
    if (Object each = heap_->at(layout.references.expand(word))) all.push_back(std::move(each));
  }
  return all;
}

std::vector<std::uint8_t> Object::bytes(std::uint64_t first, std::uint32_t count) const {
  if (class_name() != "[B" || first > length() || count > length() - first) return {};
  auto bytes = heap_->jvm_.memory.bytes_at(address_ + heap_->jvm_.data.heap.array_data + first, count);
  return bytes.size() == count ? bytes : std::vector<std::uint8_t>{};
}

bool Object::is_locked() const {
  constexpr std::uint64_t kLockBits = 3;
  constexpr std::uint64_t kHasMonitor = 2;
  if (!*this) return false;
  const Jvm& jvm = heap_->jvm_;
  const std::uint64_t mark = jvm.memory.at(address_);
  if ((mark & kLockBits) != kHasMonitor) return (mark & kLockBits) == 0;
  return !jvm.data.heap.class_shift_in_mark && jvm.memory.at(mark - kHasMonitor + jvm.data.monitor.owner) != 0;
}

Object Heap::at(Address address) {
  if (address == 0 || address % kWordBytes != 0) return {};
  const auto& layout = jvm_.data.heap;
  // The rest of a mark word changes, and the bits of its class do not.
  const std::uint64_t word = layout.class_shift_in_mark
                                 ? word_at(address, kWordBytes, true) >> *layout.class_shift_in_mark
                                 : word_at(address + kWordBytes, layout.classes.bytes(), true);
  auto type = word == 0 ? nullptr : classes_.at(layout.classes.expand(word));
  return type ? Object{*this, address, std::move(type)} : Object{};
}

Object Heap::last_seen_at(Address address) {
  constexpr std::uint64_t kMoved = 0b11;
  const std::uint64_t mark = jvm_.memory.at(address);
  const Address now = (mark & kMoved) == kMoved ? mark - kMoved : address;
  // The place may be free, and what is read there must not be taken for the header of an object that is made later.
  Object found = at(now);
  constants_.erase(now);
  constants_.erase(now + kWordBytes);
  return found;
}

Object Heap::statics_of(Address type) {
  auto known = type == 0 ? nullptr : classes_.at(type);
  if (!known) return {};
  const Address word = word_at(type + jvm_.data.klass.mirror, kWordBytes, true);
  const Object mirror = at(jvm_.data.klass.is_mirror_in_handle ? word_at(word, kWordBytes, true) : word);
  return mirror.class_name() == "java/lang/Class" ? Object{*this, mirror.address_, std::move(known), true} : Object{};
}

std::optional<std::uint32_t> Heap::finished_collections() const {
  const auto& at = jvm_.data.heap;
  const Address first = std::min(at.is_collecting, at.collections);
  const std::uint64_t size = std::max(at.is_collecting, at.collections) + sizeof(std::uint32_t) - first;
  const auto fields = jvm_.memory.bytes_at(first, size);
  if (fields.size() != size || fields[at.is_collecting - first] != 0) return std::nullopt;
  return value_in<std::uint32_t>(fields, at.collections - first);
}

bool Heap::begin_reading() {
  const auto count = is_readable() ? finished_collections() : std::nullopt;
  if (!count || *count == collections_) return count.has_value();
  // A collection is marked as running before it is counted, and may have begun between the copies of those two fields.
  if (finished_collections() != count) return false;
  collections_ = *count;
  constants_.clear();
  texts_.clear();
  classes_.doubt_all();
  return true;
}

std::uint64_t Heap::word_at(Address address, std::uint64_t size, bool is_constant) {
  if (const auto known = is_constant ? constants_.find(address) : constants_.end(); known != constants_.end())
    return known->second;
  std::uint64_t word = 0;
  const auto bytes = jvm_.memory.bytes_at(address, size);
  if (bytes.size() == size) std::memcpy(&word, bytes.data(), size);
  if (constants_.size() >= kMostConstants) constants_.clear();
  // A constructor may have yet to set it.
  if (is_constant && word != 0) constants_.emplace(address, word);
  return word;
}

void Heap::shed() {
  classes_.shed();
  constants_ = {};
  texts_ = {};
}

}  // namespace whylag::runtimes::hotspot
