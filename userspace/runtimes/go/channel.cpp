#include "runtimes/go/channel.h"

namespace whylag::runtimes::go {

bool Channel::carries(std::string_view name) const {
  const Type* element = types_->at(header_["elemtype"].pointer());
  return element != nullptr && element->name == name;
}

// A channel knows its timer only in a module for Go 1.23 or later.
bool Channel::is_of_timer() const {
  return header_["timer"].pointer() != 0 || (carries("time.Time") && header_["dataqsiz"].number() == 1);
}

std::optional<std::int64_t> Channel::backlog() const {
  const auto count = header_["qcount"].number();
  const auto capacity = header_["dataqsiz"].number();
  if (!count || count < 0 || count > capacity || header_["sendx"].number() > capacity ||
      header_["closed"].number() != 0)
    return std::nullopt;
  const Type* element = types_->at(header_["elemtype"].pointer());
  if (element == nullptr || header_["elemsize"].number() != static_cast<std::int64_t>(element->size))
    return std::nullopt;
  return *count + (first_sender() != 0 ? 1 : 0);
}

std::optional<std::vector<Value>> Channel::copy(std::uint64_t most) const {
  const Type* element = types_->at(header_["elemtype"].pointer());
  const auto word = [this](std::string_view field) { return value_in<std::uint64_t>(header_[field].bytes(), 0); };
  const std::uint64_t count = std::min(word("qcount"), most);
  const std::uint64_t head = word("recvx");
  if (element == nullptr || count > word("dataqsiz") || head > word("dataqsiz")) return std::nullopt;
  const std::uint64_t before_wrap = std::min(count, word("dataqsiz") - head);
  auto values = Value::row(*types_, element, word("buf") + head * element->size, before_wrap);
  const auto wrapped = Value::row(*types_, element, word("buf"), count - before_wrap);
  if (!values || !wrapped) return std::nullopt;
  values->insert(values->end(), wrapped->begin(), wrapped->end());
  for (Value next = header_["sendq"]["first"]; next.pointer() != 0 && values->size() < most;) {
    const Value sender = next.target();
    const Value offered{*types_, element, value_in<Address>(sender["elem"].bytes(), 0)};
    if (!offered) return std::nullopt;
    values->push_back(offered);
    next = sender["next"];
  }
  return values;
}

// A full channel looks the same after each round of its buffer, so the contents are compared too.
std::optional<std::vector<Value>> Channel::queued(std::uint64_t most) const {
  const auto is_same = [](const Value& one, const Value& other) {
    return std::ranges::equal(one.bytes(), other.bytes());
  };
  if (header_["lock"]["key"].number() != 0) return std::nullopt;
  auto first = copy(most);
  if (!first || !is_same(header_, header_.read_again())) return std::nullopt;
  const auto second = copy(most);
  return second && std::ranges::equal(*first, *second, is_same) ? std::move(first) : std::nullopt;
}

}  // namespace whylag::runtimes::go
