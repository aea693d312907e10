#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtimes/native/machine_code.h"
#include "whylag/descriptor.h"

struct Elf;

namespace whylag::runtimes {

// A file that is no 64-bit ELF file has nothing in it.
class ElfFile {
 public:
  struct Section {
    std::uint64_t address = 0;
    std::uint64_t file_offset = 0;
    std::uint64_t size = 0;
  };

  explicit ElfFile(const Descriptor& file);

  // `visit` takes a function's name, file offset and size.
  void each_function(const std::function<void(std::string_view, std::uint64_t, std::uint64_t)>& visit) const;

  // The file offsets of the functions that it defines, exported or not, whose names begin with `prefix`.
  [[nodiscard]] std::map<std::string, std::uint64_t> functions(std::string_view prefix) const;
  // The addresses of the variables that it exports whose names begin with `prefix`, given that of the file's start.
  [[nodiscard]] std::map<std::string, std::uint64_t> variables(std::string_view prefix, std::uint64_t loaded_at) const;
  [[nodiscard]] Machine machine() const;
  // The file offset for a breakpoint on the entry to the function at this one.
  [[nodiscard]] std::uint64_t entry_of(std::uint64_t function, Convention convention = Convention::c) const;
  [[nodiscard]] std::optional<Section> section(std::string_view name) const;
  // Fewer where the file ends.
  [[nodiscard]] std::vector<std::uint8_t> read(std::uint64_t file_offset, std::size_t size) const;

 private:
  int file_;
  std::unique_ptr<Elf, int (*)(Elf*)> elf_;
};

}  // namespace whylag::runtimes
