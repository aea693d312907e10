#include "runtimes/node/heap.h"

#include "runtimes/letters.h"

namespace whylag::runtimes::node {
namespace {

constexpr Address kHeapObjectTag = 1;

// A string's type says how it is kept.
constexpr std::uint32_t kFirstOtherType = 128;
constexpr std::uint32_t kFormMask = 7;
constexpr std::uint32_t kOneByteFlag = 8;
enum Form : std::uint32_t { sequential = 0, joined = 1, forwarded = 5 };
constexpr std::uint64_t kStringsLength = 12;
constexpr std::uint64_t kStringsContent = 16;
constexpr std::uint32_t kLongestName = 1024;
constexpr int kDeepestJoin = 6;

}  // namespace

std::optional<Mapping> find_v8(Pid pid) {
  const auto library = find_mapping(pid, "/libnode.so");
  return library ? library : find_mapping(pid, executable_of(pid));
}

std::optional<Frame> Heap::frame_of(Address shared, Address name_or_scope, Witnesses& witnesses) const {
  witnesses.read(field(shared, 0));
  if (type_of(shared) != layout_.shared_type || witnesses.read(field(shared, layout_.guide.name_at)) != name_or_scope)
    return std::nullopt;
  const auto name =
      type_of(name_or_scope) == layout_.scope_type ? name_in_scope(name_or_scope, witnesses) : text_of(name_or_scope);
  if (!name) return std::nullopt;
  const Address script = witnesses.read(field(shared, layout_.script_at));
  const std::string path = type_of(script) == layout_.script_type
                               ? text_of(witnesses.read(field(script, layout_.script_name_at))).value_or("")
                               : "";
  const std::size_t file = path.rfind('/') + 1;
  Frame frame{path.substr(0, file), *name, path.substr(file)};
  if (name->empty()) frame.function = frame.file.empty() ? "<anonymous>" : "<anonymous> in " + frame.file;
  return frame;
}

// Its variables' names come first, then a number for each, and then its function's name and the one inferred for it.
std::optional<std::string> Heap::name_in_scope(Address scope, Witnesses& witnesses) const {
  const auto slot = [&](std::uint64_t index) { return witnesses.read(field(scope, (1 + index) * kWordBytes)); };
  const std::uint64_t locals = slot(layout_.local_count_slot) >> kSmallIntegerShift;
  const std::uint64_t at = layout_.first_local_slot + (locals < kFewestLocalsInTable ? locals : 1) + locals;
  const Address declared = slot(at);
  // A script's own scope has none.
  if (!type_of(declared)) return "";
  const auto name = text_of(declared);
  if (!name || type_of(slot(at + 1))) return "";
  return name->empty() ? text_of(slot(at + 2)).value_or("") : name;
}

std::optional<std::uint32_t> Heap::type_of(Address object) const {
  if ((object & kHeapObjectTag) == 0) return std::nullopt;
  const Address map = memory_.at(field(object, 0));
  if ((map & kHeapObjectTag) == 0) return std::nullopt;
  return memory_.at<std::uint16_t>(field(map, layout_.guide.type_at));
}

std::optional<std::string> Heap::text_of(Address string, int depth) const {
  const std::uint32_t type = type_of(string).value_or(kFirstOtherType);
  const auto length = memory_.at<std::uint32_t>(field(string, kStringsLength));
  if (type >= kFirstOtherType || length > kLongestName || depth > kDeepestJoin) return std::nullopt;
  const Address content = field(string, kStringsContent);
  const std::size_t width = (type & kOneByteFlag) != 0 ? 1 : 2;
  if ((type & kFormMask) == sequential) return name_from_letters(memory_.bytes_at(content, length * width), width);
  if ((type & kFormMask) != joined && (type & kFormMask) != forwarded) return std::nullopt;
  const auto first = text_of(memory_.at(content), depth + 1);
  const auto second = (type & kFormMask) == joined ? text_of(memory_.at(content + kWordBytes), depth + 1) : "";
  return first && second ? std::optional{*first + *second} : std::nullopt;
}

}  // namespace whylag::runtimes::node
