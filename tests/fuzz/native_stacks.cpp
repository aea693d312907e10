// Changes to a real library's rules for unwinding, symbols and debugging information, and a stack of addresses in it.
#include <fcntl.h>
#include <sys/mman.h>

#include "runtimes/native/elf_file.h"
#include "runtimes/native/unwinding.h"

namespace fuzz_native_stacks {
namespace {

using namespace whylag;
using namespace whylag::runtimes;

constexpr std::size_t kLargestSample = 1 << 20;
constexpr std::size_t kChangeBytes = 4;
constexpr std::array kSections{".text",       ".eh_frame",     ".eh_frame_hdr", ".symtab",
                               ".debug_info", ".debug_abbrev", ".debug_line"};

const Descriptor& changed_file() {
  static const Descriptor file{memfd_create("library", 0)};
  return file;
}

}  // namespace

int run(const std::uint8_t* data, std::size_t size) {
  static const Descriptor sample{open(WHYLAG_SAMPLE_LIBRARY, O_RDONLY | O_CLOEXEC)};
  static const ElfFile sound{sample};
  const Bytes input{data, size};
  auto bytes = sound.read(0, kLargestSample);
  const ElfFile::Section text = sound.section(".text").value();
  static const auto start = reinterpret_cast<Address>(
      mmap(nullptr, bytes.size(), PROT_READ | PROT_EXEC, MAP_SHARED, changed_file().get(), 0));

  std::vector<Address> stack{start + text.file_offset + 1};
  for (std::size_t at = 0; at + kChangeBytes <= size; at += kChangeBytes) {
    const auto place = value_in<std::uint16_t>(input, at + 1);
    const std::size_t choice = input[at] % (2 * kSections.size());
    if (choice > kSections.size()) {
      stack.push_back(start + text.file_offset + place % text.size);
      continue;
    }
    const auto section =
        choice < kSections.size() ? sound.section(kSections.at(choice)).value() : ElfFile::Section{0, 0, bytes.size()};
    bytes.at(section.file_offset + place % section.size) = input[at + 3];
  }
  if (pwrite(changed_file().get(), bytes.data(), bytes.size(), 0) < 0) std::abort();

  const Pid self{static_cast<std::uint32_t>(getpid())};
  const Memory memory{self};
  native::CodeMap code{self, memory, [](Pid, const Mapping&) { return Descriptor{dup(changed_file().get())}; }};
  const auto unwound = native::unwind(code, memory, stack.back(), reinterpret_cast<Address>(stack.data()));
  for (const native::Site& site : unwound.sites) std::ignore = code.callees_of(site.frames.at(0).code);
  return 0;
}

}  // namespace fuzz_native_stacks
