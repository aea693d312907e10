#include "runtimes/node/stack_reader.h"

#include "runtimes/letters.h"
#include "runtimes/native/elf_file.h"

namespace whylag::runtimes::node {
namespace {

constexpr Address kHeapObjectTag = 1;
constexpr unsigned kSmallIntegerShift = 32;
// From this many on, a scope keeps its variables' names in one table.
constexpr std::uint64_t kFewestLocalsInTable = 75;

// A string's type says how it is kept.
constexpr std::uint32_t kFirstOtherType = 128;
constexpr std::uint32_t kFormMask = 7;
constexpr std::uint32_t kOneByteFlag = 8;
enum Form : std::uint32_t { sequential = 0, joined = 1, forwarded = 5 };
constexpr std::uint64_t kStringsLength = 12;
constexpr std::uint64_t kStringsContent = 16;
constexpr std::uint32_t kLongestName = 1024;
constexpr int kDeepestJoin = 6;

Address field(Address object, std::uint64_t offset) { return object - kHeapObjectTag + offset; }

}  // namespace

std::unique_ptr<StackReader> StackReader::open(Pid pid, OpenFile open_file) {
  auto start = find_mapping(pid, "/libnode.so");
  if (!start) start = find_mapping(pid, executable_of(pid));
  if (!start) return nullptr;
  const Descriptor file = open_file(pid, *start);
  const ElfFile elf{file};
  Memory memory{pid};
  const auto layout = layout_of(memory, elf.variables(kExportPrefix, start->begin));
  if (!layout || elf.machine() != Machine::x86_64) return nullptr;
  std::vector<Mapping> other_code = executable_mappings(pid);
  std::erase_if(other_code, [&](const Mapping& each) { return each.file_id == start->file_id; });
  return std::make_unique<StackReader>(std::move(memory), *layout, std::move(other_code));
}

bool StackReader::is_own_code(Address address) const {
  return std::ranges::none_of(other_code_, [address](const Mapping& each) { return each.holds(address); });
}

Frames StackReader::read(Instant sampled, const wl_stack_links& links) {
  Frames read;
  auto rest = first_of(std::span{links.words}, links.count);
  for (; rest.size() >= WL_NODE_WORDS && read.frames.size() < WL_STACK_FRAMES; rest = rest.subspan(WL_NODE_WORDS)) {
    const Words words{rest[WL_NODE_SHARED], rest[WL_NODE_NAME]};
    auto frame = cache_.find(words, sampled, [&](Witnesses& witnesses) { return read_frame(words, witnesses); });
    if (!frame) break;
    read.frames.push_back(std::move(*frame));
  }
  read.is_cut_short = read.frames.empty() || !rest.empty();
  return read;
}

std::optional<Frame> StackReader::read_frame(const Words& words, Witnesses& witnesses) const {
  const auto [shared, name_or_scope] = words;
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
std::optional<std::string> StackReader::name_in_scope(Address scope, Witnesses& witnesses) const {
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

std::optional<std::uint32_t> StackReader::type_of(Address object) const {
  if ((object & kHeapObjectTag) == 0) return std::nullopt;
  const Address map = memory_.at(field(object, 0));
  if ((map & kHeapObjectTag) == 0) return std::nullopt;
  return memory_.at<std::uint16_t>(field(map, layout_.guide.type_at));
}

std::optional<std::string> StackReader::text_of(Address string, int depth) const {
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
