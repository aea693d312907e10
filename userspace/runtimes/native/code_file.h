#pragma once

#include <memory>
#include <optional>

#include "runtimes/native/memory.h"

struct Dwarf_CFI_s;
struct Elf;

namespace whylag::runtimes::native {

// An executable or a shared library: how its frames are unwound, and whose they are. Addresses are the file's own.
class CodeFile {
 public:
  // From a frame to its caller's. The canonical frame address is the stack pointer before the call.
  struct Rule {
    bool is_by_frame_pointer = false;  // and not by the stack pointer
    std::int64_t to_frame_address = 0;
    std::optional<std::int64_t> saved_frame_pointer = {};  // from the canonical frame address
    bool is_outermost = false;
  };
  struct Function {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
  };

  explicit CodeFile(Descriptor file);

  [[nodiscard]] std::optional<std::uint64_t> address_at(std::uint64_t file_offset) const;
  // Fewer where the code ends.
  [[nodiscard]] std::vector<std::uint8_t> code_at(std::uint64_t address, std::size_t size) const;
  // Nothing for a rule that needs other registers, as a signal's frame does.
  std::optional<Rule> rule_at(std::uint64_t address);
  [[nodiscard]] std::optional<Function> function_at(std::uint64_t address) const;
  // Empty if no symbol has it.
  [[nodiscard]] std::string name_at(std::uint64_t address) const;

  [[nodiscard]] const Descriptor& file() const { return file_; }
  [[nodiscard]] bool has_lines() const { return has_lines_; }
  // In bytes.
  [[nodiscard]] std::size_t weight() const { return unwinding_bytes_ + symbols_.size() * sizeof(Symbol); }

 private:
  struct Segment {
    std::uint64_t address;
    std::uint64_t file_offset;
    std::uint64_t size;
  };
  struct Symbol {
    std::uint64_t address;
    std::uint64_t name_in_file;
    std::uint32_t size;
  };

  void read_symbols();
  [[nodiscard]] const Symbol* symbol_at(std::uint64_t address) const;
  [[nodiscard]] std::optional<Function> function_in_index(std::uint64_t address) const;

  Descriptor file_;
  Memory content_;
  std::unique_ptr<Elf, int (*)(Elf*)> elf_;
  std::unique_ptr<Dwarf_CFI_s, int (*)(Dwarf_CFI_s*)> unwinding_;
  std::vector<Segment> code_;
  Segment index_{};  // .eh_frame_hdr
  std::vector<Symbol> symbols_;
  std::size_t unwinding_bytes_ = 0;
  bool has_lines_ = false;
};

}  // namespace whylag::runtimes::native
