// A watched process's files: as a perf map, as a JVM's counters, and as changes to a sound ELF file.
#include <elf.h>
#include <sys/mman.h>

#include "runtimes/go/functions.h"
#include "runtimes/hotspot/counters.h"
#include "runtimes/native/exits.h"
#include "runtimes/native/symbols.h"

namespace fuzz_foreign_files {
namespace {

using namespace whylag;

// Small, so that most of the input lands on something that is parsed. The input is also its code and its tables.
struct SoundFile {
  Elf64_Ehdr header{{0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                    ET_EXEC,
                    EM_X86_64,
                    EV_CURRENT,
                    0,
                    offsetof(SoundFile, segment),
                    offsetof(SoundFile, sections),
                    0,
                    sizeof(Elf64_Ehdr),
                    sizeof(Elf64_Phdr),
                    1,
                    sizeof(Elf64_Shdr),
                    6,
                    1};
  Elf64_Phdr segment{PT_LOAD, PF_X, 0, 0, 0, 4096, 4096, 1};
  std::array<Elf64_Shdr, 6> sections{{
      {},
      {0, SHT_STRTAB, 0, 0, offsetof(SoundFile, names), sizeof(names)},
      {0, SHT_SYMTAB, 0, 0, offsetof(SoundFile, symbol), sizeof(symbol), 1, 0, 8, sizeof(symbol)},
      {1, SHT_PROGBITS, 0, 0, sizeof(SoundFile), 4096},
      {12, SHT_PROGBITS, 0, 0, sizeof(SoundFile), 4096},
      {23, SHT_PROGBITS, 0, 0, sizeof(SoundFile), 4096},
  }};
  Elf64_Sym symbol{18, STT_FUNC, 0, 3, 0, 16};
  std::array<char, 40> names{"\0.text\0\0\0\0\0\0.gopclntab\0.eh_frame_hdr"};
};

void read_as_elf(Bytes input) {
  const SoundFile sound;
  const Descriptor file{memfd_create("elf", 0)};
  const std::size_t changes = input.empty() ? 0 : std::min<std::size_t>(input[0] % 16, (input.size() - 1) / 3);
  const Bytes table = input.subspan(std::min(1 + 3 * changes, input.size()));
  if (write(file.get(), &sound, sizeof(sound)) < 0 || write(file.get(), table.data(), table.size()) < 0) std::abort();
  for (std::size_t at = 1; at < 1 + 3 * changes; at += 3)
    pwrite(file.get(), &input[at + 2], 1, static_cast<off_t>(value_in<std::uint16_t>(input, at) % sizeof(sound)));
  const runtimes::ElfFile elf{file};
  runtimes::SymbolTable symbols;
  const auto add = std::bind_front(&runtimes::SymbolTable::add, &symbols);
  elf.each_function(add);
  runtimes::find_exits(elf, sizeof(SoundFile) + 64);
  runtimes::each_go_function(elf, add);
  runtimes::find_go_functions(elf, std::array<std::string_view, 2>{"", "a"});
}

}  // namespace

int run(const std::uint8_t* data, std::size_t size) {
  runtimes::SymbolTable table;
  if (table.add_perf_map(std::string{data, data + size}) > size || table.find(1).value_or("").size() > size)
    std::abort();
  runtimes::read_jvm_counters({data, size});
  read_as_elf({data, size});
  return 0;
}

}  // namespace fuzz_foreign_files
