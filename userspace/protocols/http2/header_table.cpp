#include "protocols/http2/header_table.h"

#include <nghttp2/nghttp2.h>

#include <array>
#include <memory>

namespace whylag::calls {
namespace {

constexpr std::uint32_t kStaticEntries = 61;
// As many as fit in a table of the usual size.
constexpr std::size_t kMostEntries = 128;
constexpr auto kWantedNames =
    std::to_array<std::string_view>({":authority", ":method", ":path", ":status", "grpc-status"});

using Inflater = std::unique_ptr<nghttp2_hd_inflater, void (*)(nghttp2_hd_inflater*)>;

Inflater new_inflater() {
  nghttp2_hd_inflater* inflater = nullptr;
  if (nghttp2_hd_inflate_new(&inflater) != 0) throw std::bad_alloc{};
  return {inflater, nghttp2_hd_inflate_del};
}

std::optional<std::uint32_t> take_integer(Bytes& rest, std::uint8_t mask) {
  if (rest.empty()) return std::nullopt;
  std::uint32_t value = rest.front() & mask;
  bool has_more = value == mask;
  rest = rest.subspan(1);
  for (unsigned shift = 0; has_more; shift += 7) {
    if (rest.empty() || shift > 14) return std::nullopt;
    value += (rest.front() & 0x7fU) << shift;
    has_more = rest.front() >= 0x80;
    rest = rest.subspan(1);
  }
  return value;
}

// The library decodes a string only as part of a field, so it is given one.
std::optional<std::string> take_string(Bytes& rest) {
  const Bytes start = rest;
  const auto length = take_integer(rest, 0x7f);
  if (!length || *length > rest.size()) return std::nullopt;
  const Bytes plain = std::exchange(rest, rest.subspan(*length)).first(*length);
  if (start.front() < 0x80) return text_of(plain);
  std::vector<std::uint8_t> block{0x01};
  block.insert(block.end(), start.begin(), rest.begin());
  nghttp2_nv field{};
  int flags = 0;
  const Inflater inflater = new_inflater();
  const bool is_whole = nghttp2_hd_inflate_hd2(inflater.get(), &field, &flags, block.data(), block.size(), 1) >= 0 &&
                        (flags & NGHTTP2_HD_INFLATE_EMIT) != 0;
  return is_whole ? std::optional{text_of({field.value, field.valuelen})} : std::nullopt;
}

}  // namespace

HeaderTable::Field HeaderTable::at(std::uint32_t index) const {
  if (index > kStaticEntries)
    return index - kStaticEntries <= entries_.size() ? entries_[index - kStaticEntries - 1] : Field{};
  static const Inflater kEmpty = new_inflater();
  const nghttp2_nv* entry = nghttp2_hd_inflate_get_table_entry(kEmpty.get(), index);
  return entry == nullptr ? Field{}
                          : Field{text_of({entry->name, entry->namelen}), text_of({entry->value, entry->valuelen})};
}

std::optional<HeaderTable::Field> HeaderTable::read_field(Bytes& rest) {
  const std::uint8_t first = rest.front();
  const auto index = take_integer(rest, first >= 0x80 ? 0x7f : first >= 0x40 ? 0x3f : first >= 0x20 ? 0x1f : 0x0f);
  if (!index) return std::nullopt;
  if (first >= 0x80) return at(*index);
  const bool sets_size = first >= 0x20 && first < 0x40;
  if (sets_size) return Field{};
  const auto name = *index == 0 ? take_string(rest) : at(*index).name;
  const auto value = name ? take_string(rest) : std::nullopt;
  if (!value) return std::nullopt;
  Field field =
      std::ranges::count(kWantedNames, *name) > 0 ? Field{*name, value->substr(0, value->find('?'))} : Field{};
  // HTTP/2 allows it no other value.
  if (name == "te") field = {*name, "trailers"};
  if (first < 0x40) return field;
  weight_ += entries_.emplace_front(field).weight();
  if (entries_.size() > kMostEntries) {
    weight_ -= entries_.back().weight();
    entries_.pop_back();
  }
  return field;
}

// An entry that was missed would shift the numbers of all the older ones.
void HeaderTable::forget() {
  entries_.clear();
  weight_ = 0;
}

std::map<std::string, std::string, std::less<>> HeaderTable::read(const Excerpt& block) {
  if (std::exchange(sequence_, block.sequence) + 1 != block.sequence) forget();
  std::map<std::string, std::string, std::less<>> fields;
  bool is_whole = !block.is_cut;
  for (Bytes rest = block.bytes; !rest.empty();) {
    auto field = read_field(rest);
    if (!field) {
      is_whole = false;
      break;
    }
    if (!field->value.empty()) fields.try_emplace(std::move(field->name), std::move(field->value));
  }
  if (!is_whole) forget();
  return fields;
}

}  // namespace whylag::calls
