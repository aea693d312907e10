#include "probe/elf_symbols.h"

#include <gelf.h>

#include <memory>
#include <optional>

namespace whylag::probe {
namespace {

std::optional<std::uint64_t> file_offset_of(Elf* elf, GElf_Addr address) {
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(elf, i, &segment) != nullptr; ++i) {
    const bool is_code = segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0;
    if (is_code && address - segment.p_vaddr < segment.p_filesz) return address - segment.p_vaddr + segment.p_offset;
  }
  return std::nullopt;
}

}  // namespace

std::map<std::string, std::uint64_t> find_functions(const Descriptor& file, std::string_view prefix) {
  std::map<std::string, std::uint64_t> functions;
  elf_version(EV_CURRENT);
  // Read rather than mapped: a file that is truncated under a mapping would kill the probe.
  const std::unique_ptr<Elf, decltype(&elf_end)> elf{elf_begin(file.get(), ELF_C_READ, nullptr), elf_end};
  if (!elf || gelf_getclass(elf.get()) != ELFCLASS64) return functions;

  for (Elf_Scn* section = elf_nextscn(elf.get(), nullptr); section != nullptr;
       section = elf_nextscn(elf.get(), section)) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr || (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
      continue;
    Elf_Data* symbols = elf_getdata(section, nullptr);
    GElf_Sym symbol;
    for (int i = 0; symbols != nullptr && gelf_getsym(symbols, i, &symbol) != nullptr; ++i) {
      if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF) continue;
      const char* name = elf_strptr(elf.get(), header.sh_link, symbol.st_name);
      if (name == nullptr || !std::string_view{name}.starts_with(prefix)) continue;
      if (const auto offset = file_offset_of(elf.get(), symbol.st_value)) functions[name] = *offset;
    }
  }
  return functions;
}

}  // namespace whylag::probe
