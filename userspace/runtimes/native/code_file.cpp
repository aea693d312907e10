#include "runtimes/native/code_file.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <gelf.h>

#include "runtimes/native/elf_file.h"

namespace whylag::runtimes::native {
namespace {

constexpr std::uint64_t kMostUnwindingBytes = std::uint64_t{8} << 20U;
constexpr std::size_t kMostSymbols = 200'000;
constexpr std::size_t kLongestMangledName = 1024;

// As DWARF numbers them on x86-64.
constexpr int kFramePointer = 6;
constexpr int kStackPointer = 7;

// From the canonical frame address. Nothing unless the register is saved at a fixed place.
struct Saved {
  std::optional<std::int64_t> offset;
  bool is_elsewhere = false;
};

Saved where_saved(Dwarf_Frame* frame, int number) {
  std::array<Dwarf_Op, 3> room{};
  Dwarf_Op* steps = nullptr;
  std::size_t count = 0;
  if (dwarf_frame_register(frame, number, room.data(), &steps, &count) != 0) return {.is_elsewhere = true};
  if (count == 2 && steps[0].atom == DW_OP_call_frame_cfa && steps[1].atom == DW_OP_plus_uconst)
    return {static_cast<std::int64_t>(steps[1].number)};
  return {.is_elsewhere = count != 0};
}

// libdw takes every section of these names, whatever its size.
bool has_small_tables(Elf* elf) {
  std::size_t names = 0;
  if (elf_getshdrstrndx(elf, &names) != 0) return false;
  for (Elf_Scn* section = elf_nextscn(elf, nullptr); section != nullptr; section = elf_nextscn(elf, section)) {
    GElf_Shdr header;
    const char* name = gelf_getshdr(section, &header) == nullptr ? nullptr : elf_strptr(elf, names, header.sh_name);
    if (name != nullptr && std::string_view{name}.starts_with(".eh_frame") && header.sh_size > kMostUnwindingBytes)
      return false;
  }
  return true;
}

}  // namespace

CodeFile::CodeFile(Descriptor file)
    : file_(std::move(file)),
      content_(Descriptor{fcntl(file_.get(), F_DUPFD_CLOEXEC, 0)}),
      elf_(nullptr, elf_end),
      unwinding_(nullptr, dwarf_cfi_end) {
  // It has no sections unless its headers and tables are within bounds.
  const ElfFile checked{file_};
  const auto rules = checked.section(".eh_frame");
  if (!rules) return;
  has_lines_ = checked.section(".debug_line").has_value();
  if (const auto index = checked.section(".eh_frame_hdr")) index_ = {index->address, index->file_offset, index->size};
  // Read rather than mapped: a file that is truncated under a mapping would kill the probe.
  elf_.reset(elf_begin(file_.get(), ELF_C_READ, nullptr));
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(elf_.get(), i, &segment) != nullptr; ++i) {
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0)
      code_.push_back({segment.p_vaddr, segment.p_offset, segment.p_filesz});
  }
  read_symbols();
  if (!has_small_tables(elf_.get())) return;
  unwinding_.reset(dwarf_getcfi_elf(elf_.get()));
  unwinding_bytes_ = rules->size + index_.size;
}

// Their names stay in the file.
void CodeFile::read_symbols() {
  constexpr std::uint64_t kAtOnce = 4096 * sizeof(Elf64_Sym);
  for (Elf_Scn* each = elf_nextscn(elf_.get(), nullptr); each != nullptr; each = elf_nextscn(elf_.get(), each)) {
    GElf_Shdr table;
    GElf_Shdr names;
    if (gelf_getshdr(each, &table) == nullptr || (table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM) ||
        gelf_getshdr(elf_getscn(elf_.get(), table.sh_link), &names) == nullptr)
      continue;
    for (std::uint64_t done = 0; done < table.sh_size; done += kAtOnce) {
      const auto bytes = content_.bytes_at(table.sh_offset + done, std::min(kAtOnce, table.sh_size - done));
      for (std::size_t at = 0; at < bytes.size() && symbols_.size() < kMostSymbols; at += sizeof(Elf64_Sym)) {
        const auto symbol = value_in<Elf64_Sym>(bytes, at);
        if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF || symbol.st_size == 0) continue;
        symbols_.push_back(
            {symbol.st_value, names.sh_offset + symbol.st_name, static_cast<std::uint32_t>(symbol.st_size)});
      }
    }
  }
  std::ranges::stable_sort(symbols_, {}, &Symbol::address);
  symbols_.erase(std::ranges::unique(symbols_, {}, &Symbol::address).begin(), symbols_.end());
  symbols_.shrink_to_fit();
}

std::optional<std::uint64_t> CodeFile::address_at(std::uint64_t file_offset) const {
  for (const Segment& each : code_) {
    if (file_offset - each.file_offset < each.size) return each.address + file_offset - each.file_offset;
  }
  return std::nullopt;
}

std::vector<std::uint8_t> CodeFile::code_at(std::uint64_t address, std::size_t size) const {
  for (const Segment& each : code_) {
    const std::uint64_t offset = address - each.address;
    if (offset < each.size) return content_.bytes_at(each.file_offset + offset, std::min(size, each.size - offset));
  }
  return {};
}

std::optional<CodeFile::Rule> CodeFile::rule_at(std::uint64_t address) {
  Dwarf_Frame* found = nullptr;
  if (dwarf_cfi_addrframe(unwinding_.get(), address, &found) != 0) return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, decltype(&free)> frame{found, free};
  const Saved return_address = where_saved(found, dwarf_frame_info(found, nullptr, nullptr, nullptr));
  const Saved frame_pointer = where_saved(found, kFramePointer);
  if (return_address.is_elsewhere) return std::nullopt;
  if (!return_address.offset) return Rule{.is_outermost = true};
  Dwarf_Op* steps = nullptr;
  std::size_t count = 0;
  if (return_address.offset != -std::int64_t{kWordBytes} || frame_pointer.is_elsewhere ||
      dwarf_frame_cfa(found, &steps, &count) != 0 || count != 1 || steps[0].atom != DW_OP_bregx ||
      (steps[0].number != kFramePointer && steps[0].number != kStackPointer))
    return std::nullopt;
  return Rule{steps[0].number == kFramePointer, static_cast<std::int64_t>(steps[0].number2), frame_pointer.offset};
}

const CodeFile::Symbol* CodeFile::symbol_at(std::uint64_t address) const {
  const auto after = std::ranges::upper_bound(symbols_, address, {}, &Symbol::address);
  if (after == symbols_.begin()) return nullptr;
  const Symbol& symbol = *std::prev(after);
  return address - symbol.address < symbol.size ? &symbol : nullptr;
}

std::string CodeFile::name_at(std::uint64_t address) const {
  const Symbol* symbol = symbol_at(address);
  return symbol == nullptr ? std::string{} : content_.text_at(symbol->name_in_file, kLongestMangledName);
}

std::optional<CodeFile::Function> CodeFile::function_at(std::uint64_t address) const {
  const Symbol* symbol = symbol_at(address);
  return symbol == nullptr ? function_in_index(address) : Function{symbol->address, symbol->address + symbol->size};
}

// A stripped file still has the start of each function, in order and relative to this table, for exceptions.
std::optional<CodeFile::Function> CodeFile::function_in_index(std::uint64_t address) const {
  constexpr std::uint32_t kUsualEncodings = 0x3b031b01;
  constexpr std::uint64_t kHead = 12;
  constexpr std::uint64_t kEntry = 8;
  if (index_.size < kHead || content_.at<std::uint32_t>(index_.file_offset) != kUsualEncodings) return std::nullopt;
  const auto start_of = [this](std::uint64_t entry) {
    return index_.address + content_.at<std::int32_t>(index_.file_offset + kHead + entry * kEntry);
  };
  const std::uint64_t count = (index_.size - kHead) / kEntry;
  std::uint64_t after = 0;
  for (std::uint64_t end = count; after < end;) {
    const std::uint64_t middle = after + (end - after) / 2;
    if (start_of(middle) <= address) {
      after = middle + 1;
    } else {
      end = middle;
    }
  }
  if (after == 0 || after == count) return std::nullopt;
  return Function{start_of(after - 1), start_of(after)};
}

}  // namespace whylag::runtimes::native
