#include "runtimes/go/process.h"

#include <fmt/format.h>

namespace whylag::runtimes::go {

Result<std::shared_ptr<Process>> Process::open(Pid pid, OpenFile open_file, Memory memory) {
  const auto mappings = executable_mappings(pid);
  const auto mapping = std::ranges::find(mappings, executable_of(pid), &Mapping::path);
  if (mapping == mappings.end()) return nullptr;
  Descriptor file = open_file(pid, *mapping);
  const ElfFile elf{file};
  const auto section = FunctionTable::find(elf);
  const auto text = elf.section(".text");
  if (!section || !text) return nullptr;
  if (elf.machine() != Machine::x86_64) return fail("goroutines are read only on x86-64.");

  const FunctionTable table{std::bind_front(&ElfFile::read, &elf), *section};
  if (table.size() == 0) return fail("goroutines are read only from Go 1.18 to 1.26.");
  const std::string version = build_info_of(elf).version;
  const std::uint64_t shift = mapping->begin - mapping->file_offset - (text->address - text->file_offset);
  if (const auto module = find_module(elf, *section, table, memory, shift)) {
    auto process = std::make_shared<Process>(std::move(memory), Memory{std::move(file)}, *section, *module);
    if (process->is_recognised()) return process;
  }
  return fail(fmt::format("its runtime ({}) has not started, or its layout is not recognised.",
                          version.empty() ? "Go" : version));
}

Process::Process(Memory memory, Memory file, const ElfFile::Section& table, const Module& module)
    : memory_(std::move(memory)),
      code_(memory_, std::move(file), table, module),
      types_(memory_, module),
      goroutines_(Goroutines::find(types_, code_)) {
  // From Go 1.26 no type points to it, so it is not in the index.
  for (const Address address : code_.instructions_of_runtime("runtime.makechan").data()) {
    if (const Type* type = types_.at(address); type != nullptr && type->name == "runtime.hchan") channel_type_ = type;
  }
}

std::vector<Value> Process::candidates_in(const Goroutine& goroutine, const Goroutine::Activation& activation,
                                          const Type* type) {
  constexpr std::size_t kMostCandidates = 64;
  std::set<Address> seen;
  std::vector<Value> candidates;
  for (const Address slot : code_.pointer_slots(*activation.site, activation.top)) {
    if (!seen.insert(goroutine.word_at(slot)).second || seen.size() > kMostCandidates) continue;
    if (Value value{types_, type, goroutine.word_at(slot)}) candidates.push_back(std::move(value));
  }
  return candidates;
}

}  // namespace whylag::runtimes::go
