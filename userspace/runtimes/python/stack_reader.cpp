#include "runtimes/python/stack_reader.h"

#include "runtimes/python/interpreter.h"
#include "runtimes/python/lines.h"

namespace whylag::runtimes::python {
namespace {

constexpr std::uint64_t kLongestTable = 1 << 16;

}  // namespace

std::unique_ptr<StackReader> StackReader::open(Pid pid, OpenFile open_file) {
  const auto found = find_interpreter(pid, open_file);
  if (!found || !*found) return nullptr;
  return std::make_unique<StackReader>(Memory{pid}, (*found)->layout, (*found)->code);
}

Frames StackReader::read(Instant sampled, const wl_stack_links& links) {
  Frames read;
  auto rest = first_of(std::span{links.words}, links.count);
  for (; rest.size() >= WL_PYTHON_WORDS && read.frames.size() < WL_STACK_FRAMES; rest = rest.subspan(WL_PYTHON_WORDS)) {
    Words words{};
    std::ranges::copy(rest.first(words.size()), words.begin());
    auto frame = frame_at(words, sampled);
    if (!frame) break;
    if (!is_shim(*frame)) read.frames.push_back(std::move(*frame));
  }
  read.is_cut_short = read.frames.empty() || !rest.empty();
  return read;
}

std::optional<Frame> StackReader::frame_at(const Words& words, Instant sampled) {
  return cache_.find(words, sampled, [&](Witnesses& witnesses) { return read_frame(words, witnesses); });
}

std::optional<Frame> StackReader::read_frame(const Words& words, Witnesses& witnesses) const {
  const Address code = words[WL_PYTHON_CODE];
  if (witnesses.read(code + kObjectsType) != layout_.code_type ||
      witnesses.read(code + layout_.guide.name_at) != words[WL_PYTHON_NAME])
    return std::nullopt;
  // A name's hash is beside its length, and differs if another name takes its place.
  witnesses.read(words[WL_PYTHON_NAME] + kObjectsLength + kWordBytes);
  Frame frame{.function = objects_.text_of(words[WL_PYTHON_NAME]), .line = line_of(words, witnesses), .code = code};
  const std::string path = objects_.text_of(witnesses.read(code + layout_.file));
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
  const std::uint64_t instruction = layout_.place_in(code, words[WL_PYTHON_INSTRUCTION]);
  // A frame that has not begun is before its first instruction.
  if (size > kLongestTable || !std::in_range<std::int32_t>(instruction)) return 0;
  const auto offset = line_offset_at(layout_.minor, memory_.bytes_at(table + kBytesContent, size), instruction);
  return offset && std::in_range<std::uint32_t>(first_line + *offset) ? first_line + *offset : 0;
}

}  // namespace whylag::runtimes::python
