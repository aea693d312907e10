#include "capture/decoder.h"

#include <msgpack.hpp>

#include "capture/schema.h"

namespace whylag::capture {

// The first error latches, so it is checked once, at the end.
class Decoder::Unpacker {
 public:
  explicit Unpacker(Decoder& decoder) : decoder_(decoder) { decoder_.instants_.begin_entry(); }

  template <typename Value>
  std::optional<Value> unpack(const msgpack::object& in) {
    Value value{};
    get(in, value);
    return is_valid_ ? std::optional{std::move(value)} : std::nullopt;
  }

 private:
  using Object = msgpack::object;

  bool require(bool condition) { return is_valid_ = is_valid_ && condition; }

  std::span<const Object> elements_of(const Object& in) {
    if (!require(in.type == msgpack::type::ARRAY)) return {};
    return {in.via.array.ptr, in.via.array.size};
  }

  template <typename Integer = std::int64_t>
  Integer integer_of(const Object& in) {
    if (in.type == msgpack::type::NEGATIVE_INTEGER)
      return require(std::in_range<Integer>(in.via.i64)) ? static_cast<Integer>(in.via.i64) : 0;
    const bool fits = in.type == msgpack::type::POSITIVE_INTEGER && std::in_range<Integer>(in.via.u64);
    return require(fits) ? static_cast<Integer>(in.via.u64) : 0;
  }

  void get(const Object& in, bool& value) { value = require(in.type == msgpack::type::BOOLEAN) && in.via.boolean; }
  void get(const Object& in, Offset& offset) { offset = decoder_.offsets_.decode(integer_of(in)); }
  void get(const Object& in, Duration& duration) { duration = Duration{integer_of(in)}; }
  void get(const Object& in, Instant& time) {
    const Tick ticks{decoder_.instants_.decode(integer_of(in))};
    constexpr Tick kMostTicks = std::chrono::duration_cast<Tick>(Duration::max());
    if (require(ticks >= -kMostTicks && ticks <= kMostTicks)) time = Instant{ticks};
  }
  void get(const Object& in, WallTime& time) {
    time = WallTime{std::chrono::milliseconds{decoder_.timestamps_.decode(integer_of(in))}};
  }
  void get(const Object& in, std::chrono::sys_time<Duration>& time) {
    time = std::chrono::sys_time<Duration>{Duration{integer_of(in)}};
  }

  void get(const Object& in, std::string& text) {
    if (require(in.type == msgpack::type::STR)) text.assign(in.via.str.ptr, in.via.str.size);
  }

  void get(const Object& in, TopicId& id) {
    const auto bytes = elements_of(in);
    if (!require(bytes.size() == id.size())) return;
    std::ranges::transform(bytes, id.begin(), [this](const Object& byte) { return integer_of<std::uint8_t>(byte); });
  }

  void get(const Object& in, std::shared_ptr<const TraceId>& id) {
    std::optional<TraceId> text;
    get(in, text);
    if (text) id = std::make_shared<const TraceId>(std::move(*text));
  }

  template <typename Value>
  void get(const Object& in, std::optional<Value>& value) {
    if (!in.is_nil()) get(in, value.emplace());
  }

  template <typename Value>
  void get(const Object& in, std::vector<Value>& values) {
    for (const Object& element : elements_of(in)) {
      if (is_valid_) get(element, values.emplace_back());
    }
  }

  template <typename... All>
  void get(const Object& in, std::variant<All...>& variant) {
    using Alternatives = typename Numbered<std::variant<All...>>::Alternatives;
    const auto pair = elements_of(in);
    if (!require(pair.size() == 2)) return;
    const auto number = integer_of<std::size_t>(pair[0]);
    require(number < std::tuple_size_v<Alternatives>);
    const auto get_numbered = [&]<std::size_t... kNumbers>(std::index_sequence<kNumbers...>) {
      ((number == kNumbers ? get(pair[1], variant.template emplace<std::tuple_element_t<kNumbers, Alternatives>>())
                           : void()),
       ...);
    };
    get_numbered(std::make_index_sequence<std::tuple_size_v<Alternatives>>{});
  }

  template <typename Value>
  void get(const Object& in, Value& value) {
    if constexpr (std::is_enum_v<Value>) {
      value = Value{integer_of<std::underlying_type_t<Value>>(in)};
      require(value <= highest(value));
    } else if constexpr (std::is_integral_v<Value>) {
      value = integer_of<Value>(in);
    } else {
      auto rest = elements_of(in);
      [[maybe_unused]] const auto get_next = [&](auto& member) {
        if (rest.empty()) return;
        get(rest.front(), member);
        rest = rest.subspan(1);
      };
      std::apply([&](auto&... each) { (get_next(each), ...); }, members(value));
    }
  }

  Decoder& decoder_;
  bool is_valid_ = true;
};

std::optional<Header> Decoder::decode_header(const msgpack::object& packed) {
  return Unpacker{*this}.unpack<Header>(packed);
}

std::optional<Entry> Decoder::decode_entry(const msgpack::object& packed) {
  return Unpacker{*this}.unpack<Entry>(packed);
}

}  // namespace whylag::capture
