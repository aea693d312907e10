#include "runtimes/python/stack_reader.h"

#include <bit>
#include <charconv>

#include "runtimes/native/elf_file.h"
#include "runtimes/python/lines.h"

namespace whylag::runtimes::python {
namespace {

// Offsets that every version has.
constexpr std::uint64_t kObjectsType = 8;
constexpr std::uint64_t kObjectsLength = 16;
constexpr std::uint64_t kBytesContent = 32;
constexpr std::uint64_t kStringsState = 32;

constexpr std::uint64_t kLongestString = 1024;
constexpr std::uint64_t kLongestTable = 1 << 16;

// Before 3.11 only the file's name tells.
int minor_version(const Memory& memory, const std::map<std::string, Address>& exports, std::string_view file_name) {
  if (const auto version = exports.find("Py_Version"); version != exports.end())
    return memory.at<std::uint8_t>(version->second + 2);
  constexpr std::string_view kMajor = "python3.";
  int minor = 0;
  if (const std::size_t at = file_name.find(kMajor); at != std::string_view::npos)
    std::from_chars(file_name.data() + at + kMajor.size(), file_name.data() + file_name.size(), minor);
  return minor;
}

// From 3.13 the interpreter may put a frame of its own under a constructor's.
bool is_shim(const Frame& frame) { return frame.function == "__init__" && frame.line == 0; }

void append_as_utf8(std::string& text, std::uint32_t letter) {
  unsigned more = 0;
  for (const std::uint32_t least : {0x80U, 0x800U, 0x10000U}) more += letter >= least ? 1 : 0;
  text += static_cast<char>(more == 0 ? letter : 0xff80U >> more | letter >> (6 * more));
  while (more-- > 0) text += static_cast<char>(0x80U | (letter >> (6 * more) & 0x3fU));
}

}  // namespace

std::unique_ptr<StackReader> StackReader::open(Pid pid, OpenFile open_file) {
  auto start = find_mapping(pid, "/libpython3.");
  if (!start) start = find_mapping(pid, executable_of(pid));
  if (!start || start->file_offset != 0) return nullptr;
  const Descriptor file = open_file(pid, *start);
  const ElfFile elf{file};
  const auto runtime = elf.variables("_PyRuntime", start->begin);
  if (elf.machine() != Machine::x86_64 || !runtime.contains("_PyRuntime")) return nullptr;
  auto exports = elf.variables("Py", start->begin);
  Memory memory{pid};
  const auto layout = layout_of(memory, minor_version(memory, exports, start->file_name()), runtime.at("_PyRuntime"),
                                exports["PyCode_Type"]);
  return layout ? std::make_unique<StackReader>(std::move(memory), *layout, code_of_file(pid, *start)) : nullptr;
}

Frames StackReader::read(Instant sampled, const wl_stack_links& links) {
  Frames read;
  auto rest = first_of(std::span{links.words}, links.count);
  for (; rest.size() >= WL_PYTHON_WORDS && read.frames.size() < WL_STACK_FRAMES; rest = rest.subspan(WL_PYTHON_WORDS)) {
    Words words{};
    std::ranges::copy(rest.first(words.size()), words.begin());
    auto frame = cache_.find(words, sampled, [&](Witnesses& witnesses) { return read_frame(words, witnesses); });
    if (!frame) break;
    if (!is_shim(*frame)) read.frames.push_back(std::move(*frame));
  }
  read.is_cut_short = read.frames.empty() || !rest.empty();
  return read;
}

std::optional<Frame> StackReader::read_frame(const Words& words, Witnesses& witnesses) const {
  const Address code = words[WL_PYTHON_CODE];
  if (witnesses.read(code + kObjectsType) != layout_.code_type ||
      witnesses.read(code + layout_.guide.name_at) != words[WL_PYTHON_NAME])
    return std::nullopt;
  // A name's hash is beside its length, and differs if another name takes its place.
  witnesses.read(words[WL_PYTHON_NAME] + kObjectsLength + kWordBytes);
  Frame frame{.function = text_of(words[WL_PYTHON_NAME]), .line = line_of(words, witnesses)};
  const std::string path = text_of(witnesses.read(code + layout_.file));
  const std::size_t name = path.rfind('/') + 1;
  frame.package = path.substr(0, name);
  frame.file = path.substr(name);
  return frame.function.empty() ? std::nullopt : std::optional{std::move(frame)};
}

std::uint32_t StackReader::line_of(const Words& words, Witnesses& witnesses) const {
  const Address code = words[WL_PYTHON_CODE];
  const auto first_line = static_cast<std::uint32_t>(witnesses.read(code + layout_.first_line));
  const Address table = witnesses.read(code + layout_.line_table);
  const std::uint64_t size = memory_.at(table + kObjectsLength);
  std::uint64_t instruction = words[WL_PYTHON_INSTRUCTION];
  if (layout_.minor == 10) instruction *= 2;
  if (layout_.minor >= 11) instruction -= code + layout_.instructions;
  // A frame that has not begun is before its first instruction.
  if (size > kLongestTable || !std::in_range<std::int32_t>(instruction)) return 0;
  const auto offset = line_offset_at(layout_.minor, memory_.bytes_at(table + kBytesContent, size), instruction);
  return offset && std::in_range<std::uint32_t>(first_line + *offset) ? first_line + *offset : 0;
}

// A compact string has its letters after its fields, each in 1, 2 or 4 bytes. Empty for any other.
std::string StackReader::text_of(Address string) const {
  const auto state = memory_.at<std::uint8_t>(string + kStringsState);
  const std::size_t width = state >> 2U & 7U;
  const bool is_compact = (state & 0x20U) != 0;
  const bool is_ascii = (state & 0x40U) != 0;
  const std::uint64_t length = memory_.at(string + kObjectsLength);
  if (!is_compact || !std::has_single_bit(width) || length > kLongestString) return {};
  const bool has_wide_copy = layout_.minor < 12;
  const std::uint64_t fields = is_ascii ? 5 + (has_wide_copy ? 1 : 0) : 7 + (has_wide_copy ? 2 : 0);
  const auto bytes = memory_.bytes_at(string + fields * kWordBytes, length * width);
  std::string text;
  for (std::size_t at = 0; at + width <= bytes.size(); at += width) {
    std::uint32_t letter = 0;
    std::memcpy(&letter, &bytes[at], width);
    if (letter < ' ' || letter > 0x10ffff) return {};
    append_as_utf8(text, letter);
  }
  return text;
}

}  // namespace whylag::runtimes::python
