#include "runtimes/native/elf_file.h"

#include <gelf.h>

#include <algorithm>

namespace whylag::runtimes {
namespace {

constexpr std::uint64_t kMostTableBytes = std::uint64_t{96} << 20U;
constexpr int kMostSegments = 64;

// libelf reads a whole table into memory, and a sparse file can claim any size for one.
bool is_within_bounds(Elf* elf) {
  std::uint64_t bytes = 0;
  for (Elf_Scn* section = elf_nextscn(elf, nullptr); section != nullptr; section = elf_nextscn(elf, section)) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr) return false;
    if (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM && header.sh_type != SHT_STRTAB) continue;
    if ((header.sh_flags & SHF_COMPRESSED) != 0 || header.sh_size > kMostTableBytes - bytes) return false;
    bytes += header.sh_size;
  }
  return true;
}

std::optional<std::uint64_t> file_offset_of(Elf* elf, GElf_Addr address) {
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(elf, i, &segment) != nullptr; ++i) {
    const bool is_code = segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0;
    if (is_code && address - segment.p_vaddr < segment.p_filesz) return address - segment.p_vaddr + segment.p_offset;
  }
  return std::nullopt;
}

GElf_Addr first_address_of(Elf* elf) {
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(elf, i, &segment) != nullptr; ++i) {
    if (segment.p_type == PT_LOAD) return segment.p_vaddr - segment.p_offset;
  }
  return 0;
}

// Those that the file defines.
void each_symbol(Elf* elf, std::initializer_list<GElf_Word> tables, int type,
                 const std::function<void(std::string_view, const GElf_Sym&)>& visit) {
  for (Elf_Scn* section = elf_nextscn(elf, nullptr); section != nullptr; section = elf_nextscn(elf, section)) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr || std::ranges::count(tables, header.sh_type) == 0) continue;
    Elf_Data* symbols = elf_getdata(section, nullptr);
    GElf_Sym symbol;
    for (int i = 0; symbols != nullptr && gelf_getsym(symbols, i, &symbol) != nullptr; ++i) {
      if (GELF_ST_TYPE(symbol.st_info) != type || symbol.st_shndx == SHN_UNDEF) continue;
      if (const char* name = elf_strptr(elf, header.sh_link, symbol.st_name)) visit(name, symbol);
    }
  }
}

}  // namespace

ElfFile::ElfFile(const Descriptor& file) : file_(file.get()), elf_(nullptr, elf_end) {
  elf_version(EV_CURRENT);
  // Read rather than mapped: a file that is truncated under a mapping would kill the probe.
  Elf64_Ehdr header{};
  // With no count here, the count is elsewhere and has no bound.
  if (pread(file_, &header, sizeof(header), 0) != sizeof(header) || header.e_shnum == 0 ||
      header.e_phnum > kMostSegments)
    return;
  elf_.reset(elf_begin(file_, ELF_C_READ, nullptr));
  if (gelf_getclass(elf_.get()) != ELFCLASS64 || !is_within_bounds(elf_.get())) elf_.reset();
}

std::uint64_t ElfFile::entry_of(std::uint64_t function, Convention convention) const {
  constexpr std::size_t kLongestOpening = 32;
  return function + cheapest_entry(read(function, kLongestOpening), machine(), convention);
}

Machine ElfFile::machine() const {
  GElf_Ehdr header;
  return gelf_getehdr(elf_.get(), &header) != nullptr && header.e_machine == EM_AARCH64 ? Machine::arm64
                                                                                        : Machine::x86_64;
}

std::optional<ElfFile::Section> ElfFile::section(std::string_view name) const {
  std::size_t names = 0;
  if (elf_getshdrstrndx(elf_.get(), &names) != 0) return std::nullopt;
  for (Elf_Scn* each = elf_nextscn(elf_.get(), nullptr); each != nullptr; each = elf_nextscn(elf_.get(), each)) {
    GElf_Shdr header;
    const char* own = gelf_getshdr(each, &header) == nullptr ? nullptr : elf_strptr(elf_.get(), names, header.sh_name);
    if (own != nullptr && own == name) return Section{header.sh_addr, header.sh_offset, header.sh_size};
  }
  return std::nullopt;
}

std::vector<std::uint8_t> ElfFile::read(std::uint64_t file_offset, std::size_t size) const {
  std::vector<std::uint8_t> bytes(size);
  const ssize_t count = pread(file_, bytes.data(), size, static_cast<off_t>(file_offset));
  bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  return bytes;
}

std::map<std::string, std::uint64_t> ElfFile::functions(std::string_view prefix) const {
  std::map<std::string, std::uint64_t> functions;
  each_function([&](std::string_view name, std::uint64_t offset, std::uint64_t /*size*/) {
    if (name.starts_with(prefix)) functions[std::string{name}] = offset;
  });
  return functions;
}

std::map<std::string, std::uint64_t> ElfFile::variables(std::string_view prefix, std::uint64_t loaded_at) const {
  const std::uint64_t shift = loaded_at - first_address_of(elf_.get());
  std::map<std::string, std::uint64_t> variables;
  each_symbol(elf_.get(), {SHT_DYNSYM}, STT_OBJECT, [&](std::string_view name, const GElf_Sym& symbol) {
    if (name.starts_with(prefix)) variables[std::string{name}] = symbol.st_value + shift;
  });
  return variables;
}

void ElfFile::each_function(const std::function<void(std::string_view, std::uint64_t, std::uint64_t)>& visit) const {
  each_symbol(elf_.get(), {SHT_SYMTAB, SHT_DYNSYM}, STT_FUNC, [&](std::string_view name, const GElf_Sym& symbol) {
    if (const auto offset = file_offset_of(elf_.get(), symbol.st_value)) visit(name, *offset, symbol.st_size);
  });
}

}  // namespace whylag::runtimes
