// The table of functions, lines and frame sizes that Go's runtime keeps, and that stripping leaves.
#pragma once

#include "runtimes/native/elf_file.h"

namespace whylag::runtimes::go {

// A few pages of a file that may be large.
class Pages {
 public:
  using Read = std::function<std::vector<std::uint8_t>(std::uint64_t, std::size_t)>;

  explicit Pages(Read read) : read_(std::move(read)) {}

  // Zero where the file ends.
  template <typename Value>
  Value at(std::uint64_t offset) {
    const Bytes rest = rest_of_page(offset);
    return rest.size() >= sizeof(Value) ? value_in<Value>(rest, 0) : value_in<Value>(read_(offset, sizeof(Value)), 0);
  }
  // Up to its NUL.
  std::string text_at(std::uint64_t offset);
  void clear() { pages_ = {}; }

 private:
  struct Page {
    std::optional<std::uint64_t> number;
    std::vector<std::uint8_t> bytes;
  };

  Bytes rest_of_page(std::uint64_t offset);

  Read read_;
  std::array<Page, 31> pages_;
};

// Code is counted in bytes from the start of Go's own.
class FunctionTable {
 public:
  struct Function {
    std::uint32_t entry = 0;
    std::uint32_t end = 0;
    std::uint32_t name = 0;
    std::uint32_t frame_sizes = 0;
    std::uint32_t files = 0;
    std::uint32_t lines = 0;
    std::uint32_t unit = 0;
    std::uint8_t kind = 0;
    std::uint32_t table_count = 0;
    std::uint8_t data_count = 0;
    std::uint64_t tables_at = 0;
  };
  enum class Table : std::uint8_t { stack_map = 1, inlined_call = 2 };
  enum class Data : std::uint8_t { argument_maps = 0, local_maps = 1, inlined_calls = 3 };

  // Of Go 1.18 or later, whichever linker placed it.
  static std::optional<ElfFile::Section> find(const ElfFile& file);

  FunctionTable(Pages::Read read, const ElfFile::Section& section);

  // Zero if the table does not check out.
  [[nodiscard]] std::uint64_t size() const { return header_.function_count; }
  [[nodiscard]] bool is_before_go_1_20() const;
  // Zero from Go 1.26.
  [[nodiscard]] std::uint64_t text_address() const { return header_.text_address; }
  [[nodiscard]] std::uint64_t names_offset() const { return header_.names_at; }

  Function at(std::uint64_t index);
  std::optional<Function> holding(std::uint64_t code);
  // The runtime's functions come early.
  std::optional<Function> of_runtime(std::string_view name);

  std::string name_at(std::uint32_t offset) { return pages_.text_at(start_ + header_.names_at + offset); }
  std::string file_at(const Function& function, std::uint64_t code);
  // These are negative where there is none.
  std::int32_t line_at(const Function& function, std::uint64_t code);
  std::int32_t frame_bytes_at(const Function& function, std::uint64_t code);
  std::int32_t index_at(const Function& function, Table table, std::uint64_t code);
  // From the start of all functions' data.
  std::optional<std::uint32_t> offset_of(const Function& function, Data data);

  void shed() { pages_.clear(); }

 private:
  struct Header {
    std::uint32_t magic;
    std::uint32_t machine;
    std::uint64_t function_count;
    std::uint64_t file_count;
    std::uint64_t text_address;
    std::uint64_t names_at;
    std::uint64_t units_at;
    std::uint64_t files_at;
    std::uint64_t values_at;
    std::uint64_t functions_at;

    [[nodiscard]] bool fits(std::uint64_t bytes) const;
  };

  std::uint32_t entry_of(std::uint64_t index);
  std::uint32_t take_varint(std::uint64_t& offset);
  std::int32_t value_at(std::uint32_t values, const Function& function, std::uint64_t code);

  Pages pages_;
  std::uint64_t start_;
  Header header_;
};

}  // namespace whylag::runtimes::go
