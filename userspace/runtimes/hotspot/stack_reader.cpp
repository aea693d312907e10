#include "runtimes/hotspot/stack_reader.h"

#include "runtimes/native/elf_file.h"

namespace whylag::runtimes::hotspot {

std::unique_ptr<StackReader> StackReader::open(Pid pid, OpenFile open_file) {
  const auto library = find_mapping(pid, "/libjvm.so");
  if (!library) return nullptr;
  const Descriptor file = open_file(pid, *library);
  const ElfFile elf{file};
  if (elf.machine() != Machine::x86_64) return nullptr;
  Memory memory{pid};
  auto layout = layout_of(read_vm_structs(memory, elf.variables(kExportPrefix, library->begin)), memory);
  return layout ? std::make_unique<StackReader>(std::move(memory), std::move(*layout), code_of_file(pid, *library))
                : nullptr;
}

bool StackReader::is_own_code(Address address) const {
  return library_code_.holds(address) || (layout_.guide.code_begin <= address && address < layout_.guide.code_end);
}

Frames StackReader::read(Instant sampled, const wl_stack_links& links) {
  return walk_stack(memory_, layout_, methods_, sites_, sampled, links);
}

void StackReader::shed() {
  methods_.shed();
  sites_.shed();
}

}  // namespace whylag::runtimes::hotspot
