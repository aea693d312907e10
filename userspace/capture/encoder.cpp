#include "capture/encoder.h"

#include <msgpack/pack.hpp>

#include "capture/schema.h"

namespace whylag::capture {
namespace {

template <typename Alternative, typename... All>
constexpr std::size_t number_in(const std::tuple<All...>* /*alternatives*/) {
  static_assert((std::is_same_v<Alternative, All> || ...), "give it a number in capture/schema.h");
  constexpr std::array kMatches{std::is_same_v<Alternative, All>...};
  return static_cast<std::size_t>(std::ranges::find(kMatches, true) - kMatches.begin());
}

}  // namespace

class Encoder::Packer {
 public:
  explicit Packer(Encoder& encoder) : encoder_(encoder) {
    encoder_.packed_.clear();
    encoder_.instants_.begin_entry();
  }

  // For msgpack.
  void write(const char* bytes, std::size_t size) { encoder_.packed_.append(bytes, size); }

  void put(bool value) { value ? out_.pack_true() : out_.pack_false(); }
  void put(const std::string& text) { out_.pack_str(text.size()).pack_str_body(text.data(), text.size()); }
  void put(Offset offset) { out_.pack_int64(encoder_.offsets_.encode(offset)); }
  void put(Duration duration) { out_.pack_int64(duration.count()); }
  void put(Instant time) { out_.pack_int64(encoder_.instants_.encode(time.time_since_epoch() / Tick{1})); }
  void put(WallTime time) { out_.pack_int64(encoder_.timestamps_.encode(time.time_since_epoch().count())); }
  void put(std::chrono::sys_time<Duration> time) { put(time.time_since_epoch()); }
  void put(const TopicId& id) { put_each(id); }
  void put(const std::shared_ptr<const TraceId>& id) { put_if_any(id); }

  template <typename Value>
  void put(const std::optional<Value>& value) {
    put_if_any(value);
  }

  template <typename Value>
  void put(const std::vector<Value>& values) {
    put_each(values);
  }

  template <typename... All>
  void put(const std::variant<All...>& variant) {
    const auto put_alternative = [this]<typename Alternative>(const Alternative& alternative) {
      if constexpr (!std::is_same_v<Alternative, Chunk> && !std::is_same_v<Alternative, Excerpt>) {
        const typename Numbered<std::variant<All...>>::Alternatives* alternatives = nullptr;
        out_.pack_array(2);
        put(number_in<Alternative>(alternatives));
        put(alternative);
      }
    };
    std::visit(put_alternative, variant);
  }

  template <typename Value>
  void put(const Value& value) {
    if constexpr (std::is_enum_v<Value>) {
      put(static_cast<std::underlying_type_t<Value>>(value));
    } else if constexpr (std::is_signed_v<Value>) {
      out_.pack_int64(value);
    } else if constexpr (std::is_unsigned_v<Value>) {
      out_.pack_uint64(value);
    } else {
      out_.pack_array(std::tuple_size_v<decltype(members(value))>);
      std::apply([&](const auto&... each) { (this->put(each), ...); }, members(value));
    }
  }

 private:
  void put_if_any(const auto& value) {
    if (value) return put(*value);
    out_.pack_nil();
  }

  void put_each(const auto& values) {
    out_.pack_array(values.size());
    for (const auto& value : values) put(value);
  }

  Encoder& encoder_;
  msgpack::packer<Packer> out_{*this};
};

std::string_view Encoder::encode(const Header& header) {
  Packer{*this}.put(header);
  return packed_;
}

std::string_view Encoder::encode(const Entry& entry) {
  const auto* event = std::get_if<Event>(&entry);
  if (event != nullptr && (std::holds_alternative<Chunk>(event->what) || std::holds_alternative<Excerpt>(event->what)))
    return {};
  Packer{*this}.put(entry);
  return packed_;
}

}  // namespace whylag::capture
