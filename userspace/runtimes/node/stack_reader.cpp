#include "runtimes/node/stack_reader.h"

#include "runtimes/native/elf_file.h"

namespace whylag::runtimes::node {

std::unique_ptr<StackReader> StackReader::open(Pid pid, OpenFile open_file) {
  const auto start = find_v8(pid);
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
    auto frame = cache_.find(words, sampled,
                             [&](Witnesses& witnesses) { return heap_.frame_of(words[0], words[1], witnesses); });
    if (!frame) break;
    read.frames.push_back(std::move(*frame));
  }
  read.is_cut_short = read.frames.empty() || !rest.empty();
  return read;
}

}  // namespace whylag::runtimes::node
