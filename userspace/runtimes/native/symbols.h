#pragma once

#include <linux/types.h>

#include <map>
#include <memory>
#include <span>
#include <string>

#include "runtimes/native/procfs.h"
#include "whylag/events.h"

namespace whylag::runtimes {

// Names by address. A later name for an address replaces an earlier one.
class SymbolTable {
 public:
  void add(std::string_view name, std::uint64_t address, std::uint64_t size);
  // Lines of a start and a size in hex, and a name. Returns how many bytes were whole lines.
  std::size_t add_perf_map(std::string_view text);
  // Nothing is found of what was added since the last call.
  void sort();
  [[nodiscard]] std::optional<std::string_view> find(std::uint64_t address) const;

 private:
  struct Symbol {
    std::uint64_t address = 0;
    std::uint32_t size = 0;
    std::uint32_t name_at = 0;
  };

  std::vector<Symbol> symbols_;
  std::string names_;  // each ended by NUL
};

// By device and inode. Processes that run the same file share its table.
using SymbolFiles = std::map<std::string, std::weak_ptr<const SymbolTable>>;

// Names one process's code: from ELF symbols, Go's table, and the perf map that a JIT compiler may write.
class Symbols {
 public:
  Symbols(Pid pid, SymbolFiles& shared) : pid_(pid), shared_(&shared) {}

  Stack name(Instant now, std::span<const __u64> addresses);

 private:
  // Nothing if the address is not known to be code.
  std::optional<std::string> name_at(std::uint64_t address);
  std::shared_ptr<const SymbolTable> table_of(const Mapping& mapping);
  void refresh();
  void read_perf_map();

  Pid pid_;
  SymbolFiles* shared_;
  std::vector<Mapping> mappings_;
  std::map<std::string, std::shared_ptr<const SymbolTable>> files_;
  SymbolTable generated_;
  std::size_t perf_map_read_ = 0;
  Instant next_refresh_;
};

}  // namespace whylag::runtimes
