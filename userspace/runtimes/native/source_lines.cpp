#include "runtimes/native/source_lines.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>

#include "runtimes/native/demangling.h"

namespace whylag::runtimes::native {
namespace {

constexpr std::uint64_t kMostDebugBytes = std::uint64_t{32} << 20U;
constexpr std::size_t kMostInlined = 32;
constexpr int kDeepestScope = 64;
constexpr std::size_t kLongestPath = 1024;

// libdw reads and inflates every debugging section, and would follow a link to another file by its path.
bool is_small_and_whole(Elf* elf) {
  std::size_t names = 0;
  if (elf_getshdrstrndx(elf, &names) != 0) return false;
  std::uint64_t bytes = 0;
  for (Elf_Scn* section = elf_nextscn(elf, nullptr); section != nullptr; section = elf_nextscn(elf, section)) {
    GElf_Shdr header;
    const char* own = gelf_getshdr(section, &header) == nullptr ? nullptr : elf_strptr(elf, names, header.sh_name);
    const std::string_view name = own == nullptr ? "" : own;
    if (own == nullptr || name.starts_with(".zdebug") || name.ends_with("debugaltlink") || name == ".debug_sup")
      return false;
    if (name.find(".debug_") == std::string_view::npos) continue;
    if (header.sh_size > kMostDebugBytes - bytes) return false;
    bytes += header.sh_size;
    GElf_Chdr inflated{};
    if ((header.sh_flags & SHF_COMPRESSED) != 0 && gelf_getchdr(section, &inflated) == nullptr) return false;
    if (inflated.ch_size > kMostDebugBytes - bytes) return false;
    bytes += inflated.ch_size;
  }
  return bytes != 0;
}

// A skeleton's content is in another file.
std::optional<Dwarf_Die> unit_with(Dwarf* dwarf, Dwarf_Addr address) {
  Dwarf_CU* unit = nullptr;
  std::uint8_t type = 0;
  for (Dwarf_Die die; dwarf_get_units(dwarf, unit, &unit, nullptr, &type, &die, nullptr) == 0;) {
    if (type == DW_UT_compile && dwarf_haspc(&die, address) == 1) return die;
  }
  return std::nullopt;
}

// Adds the inlined calls that hold the address, innermost first. Returns whether any scope under `parent` holds it.
bool find_inlined(Dwarf_Die parent, Dwarf_Addr address, int depth, std::vector<Dwarf_Die>& calls) {
  Dwarf_Die child;
  if (depth > kDeepestScope || dwarf_child(&parent, &child) != 0) return false;
  do {
    const int tag = dwarf_tag(&child);
    if (dwarf_haspc(&child, address) == 1) {
      find_inlined(child, address, depth + 1, calls);
      if (tag == DW_TAG_inlined_subroutine) calls.push_back(child);
      return true;
    }
    // A lambda's code is described within the function that it is written in.
    const bool may_have_functions = tag == DW_TAG_namespace || tag == DW_TAG_subprogram ||
                                    tag == DW_TAG_lexical_block || tag == DW_TAG_structure_type ||
                                    tag == DW_TAG_class_type;
    if (may_have_functions && find_inlined(child, address, depth + 1, calls)) return true;
  } while (dwarf_siblingof(&child, &child) == 0);
  return false;
}

std::string name_of_inlined(Dwarf_Die& call) {
  Dwarf_Attribute attribute;
  const char* name = dwarf_formstring(dwarf_attr_integrate(&call, DW_AT_linkage_name, &attribute));
  if (name == nullptr) name = dwarf_diename(&call);
  return name == nullptr ? "[inlined]" : plain_name_of({name, strnlen(name, kLongestPath)});
}

Dwarf_Word number_in(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  return dwarf_formudata(dwarf_attr(&die, name, &attribute), &number) == 0 ? number : 0;
}

Frame frame_in(const char* source, std::uint64_t line) {
  if (source == nullptr) return {};
  const std::string path{source, strnlen(source, kLongestPath)};
  const std::size_t name = path.rfind('/') + 1;
  return {.package = path.substr(0, name), .file = path.substr(name), .line = static_cast<std::uint32_t>(line)};
}

}  // namespace

// Read rather than mapped: a file that is truncated under a mapping would kill the probe.
SourceLines::SourceLines(const Descriptor& file) : elf_(elf_begin(file.get(), ELF_C_READ, nullptr)) {
  if (elf_ != nullptr && is_small_and_whole(elf_)) dwarf_ = dwarf_begin_elf(elf_, DWARF_C_READ, nullptr);
}

SourceLines::~SourceLines() {
  dwarf_end(dwarf_);
  elf_end(elf_);
}

std::vector<Frame> SourceLines::frames_at(std::uint64_t address) const {
  auto unit = dwarf_ == nullptr ? std::nullopt : unit_with(dwarf_, address);
  Dwarf_Line* row = unit ? dwarf_getsrc_die(&*unit, address) : nullptr;
  Dwarf_Files* files = nullptr;
  int line = 0;
  if (dwarf_lineno(row, &line) != 0 || dwarf_getsrcfiles(&*unit, &files, nullptr) != 0) return {};
  std::vector<Dwarf_Die> calls;
  find_inlined(*unit, address, 0, calls);
  if (calls.size() > kMostInlined) return {};
  std::vector frames{frame_in(dwarf_linesrc(row, nullptr, nullptr), std::max(line, 0))};
  for (Dwarf_Die& call : calls) {
    frames.back().function = name_of_inlined(call);
    frames.push_back(frame_in(dwarf_filesrc(files, number_in(call, DW_AT_call_file), nullptr, nullptr),
                              number_in(call, DW_AT_call_line)));
  }
  return frames;
}

}  // namespace whylag::runtimes::native
