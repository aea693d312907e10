#include "runtimes/hotspot/jvm.h"

#include "runtimes/native/elf_file.h"

namespace whylag::runtimes::hotspot {

Result<std::unique_ptr<Jvm>> open_jvm(Pid pid, OpenFile open_file) {
  const auto library = find_mapping(pid, "/libjvm.so");
  if (!library) return nullptr;
  const Descriptor file = open_file(pid, *library);
  if (file.get() < 0) return fail("its libjvm.so cannot be opened.");
  const ElfFile elf{file};
  if (elf.machine() != Machine::x86_64) return fail("a JVM is read only on x86-64.");
  Memory memory{pid};
  const VmStructs structs = read_vm_structs(memory, elf.variables(kExportPrefix, library->begin));
  auto layout = layout_of(structs, memory);
  const auto data = layout ? data_layout_of(structs, memory, layout->jdk) : std::nullopt;
  if (!data) return fail("its JVM is still starting, or is not HotSpot 8 to 25.");
  return std::make_unique<Jvm>(Jvm{pid, std::move(memory), std::move(*layout), *data});
}

}  // namespace whylag::runtimes::hotspot
