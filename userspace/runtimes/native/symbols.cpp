#include "runtimes/native/symbols.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "runtimes/go/functions.h"
#include "runtimes/native/demangling.h"

namespace whylag::runtimes {
namespace {

constexpr std::size_t kMostSymbols = 400'000;
constexpr std::size_t kMostNameBytes = std::size_t{16} << 20U;
constexpr std::size_t kLongestSymbol = 256;
constexpr std::size_t kMostPerfMapBytesAtOnce = std::size_t{8} << 20U;
constexpr Duration kBetweenRefreshes = std::chrono::seconds{1};
constexpr std::array<std::string_view, 9> kOutermost{"main",
                                                     "_start",
                                                     "start_thread",
                                                     "__libc_start_main",
                                                     "runtime.goexit",
                                                     "runtime.mstart",
                                                     "runtime.mcall",
                                                     "thread_native_entry",
                                                     "execute_native_thread_routine"};

std::optional<std::uint64_t> take_hex(std::string_view& text) {
  if (text.starts_with("0x")) text.remove_prefix(2);
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, 16);
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  if (error != std::errc{} || !text.starts_with(' ')) return std::nullopt;
  text.remove_prefix(1);
  return value;
}

}  // namespace

void SymbolTable::add(std::string_view name, std::uint64_t address, std::uint64_t size) {
  if (size == 0 || size >> 32U != 0 || symbols_.size() >= kMostSymbols || names_.size() >= kMostNameBytes) return;
  symbols_.push_back({address, static_cast<std::uint32_t>(size), static_cast<std::uint32_t>(names_.size())});
  names_.append(name.substr(0, kLongestSymbol)).push_back('\0');
}

void SymbolTable::sort() { std::ranges::stable_sort(symbols_, {}, &Symbol::address); }

std::size_t SymbolTable::add_perf_map(std::string_view text) {
  std::size_t at = 0;
  for (std::size_t end = 0; (end = text.find('\n', at)) != std::string_view::npos; at = end + 1) {
    std::string_view line = text.substr(at, end - at);
    const auto address = take_hex(line);
    const auto size = take_hex(line);
    if (address && size) add(line, *address, *size);
  }
  if (at > 0) sort();
  return at;
}

std::optional<std::string_view> SymbolTable::find(std::uint64_t address) const {
  auto symbol = std::ranges::upper_bound(symbols_, address, {}, &Symbol::address);
  if (symbol == symbols_.begin()) return std::nullopt;
  --symbol;
  return address - symbol->address < symbol->size ? std::optional<std::string_view>{&names_[symbol->name_at]}
                                                  : std::nullopt;
}

Stack Symbols::name(Instant now, std::span<const __u64> addresses) {
  Stack stack{{}, true};
  for (const std::uint64_t address : addresses) {
    // A return address may be just past its function's end.
    const std::uint64_t inside = address - (stack.frames.empty() ? 0 : 1);
    auto name = name_at(inside);
    if (!name && now >= next_refresh_) {
      next_refresh_ = now + kBetweenRefreshes;
      refresh();
      name = name_at(inside);
    }
    // Past code with no frame pointer, the rest is noise.
    if (!name) {
      if (stack.frames.empty()) stack.frames.emplace_back(Stack::kNoSymbol);
      break;
    }
    stack.is_cut_short &= std::ranges::count(kOutermost, *name) == 0;
    stack.frames.push_back(std::move(*name));
    if (!stack.is_cut_short) break;
  }
  return stack;
}

std::optional<std::string> Symbols::name_at(std::uint64_t address) {
  const auto mapping = std::ranges::upper_bound(mappings_, address, {}, &Mapping::end);
  if (mapping == mappings_.end() || address < mapping->begin) {
    const auto generated = generated_.find(address);
    return generated ? std::optional{std::string{*generated}} : std::nullopt;
  }
  auto& table = files_[mapping->file_id];
  if (!table) table = table_of(*mapping);
  const auto symbol = table->find(mapping->file_offset_of(address));
  if (!symbol) return fmt::format("[{}]", mapping->file_name());
  // Go's names have dots of their own.
  return symbol->starts_with("_Z") ? native::plain_name_of(std::string{*symbol}) : std::string{*symbol};
}

std::shared_ptr<const SymbolTable> Symbols::table_of(const Mapping& mapping) {
  std::erase_if(*shared_, [](const auto& entry) { return entry.second.expired(); });
  if (auto known = (*shared_)[mapping.file_id].lock()) return known;
  const auto table = std::make_shared<SymbolTable>();
  const Descriptor file = open_mapped_file(pid_, mapping);
  const ElfFile elf{file};
  const auto add = std::bind_front(&SymbolTable::add, table.get());
  if (!each_go_function(elf, add) || elf.section(".dynsym")) elf.each_function(add);
  table->sort();
  if (file) (*shared_)[mapping.file_id] = table;
  return table;
}

void Symbols::refresh() {
  if (auto mappings = executable_mappings(pid_); !mappings.empty()) mappings_ = std::move(mappings);
  read_perf_map();
}

void Symbols::read_perf_map() {
  const auto pids = status_words(pid_, "NSpid");
  const Descriptor file =
      pids.empty() ? Descriptor{}
                   : reopen_if_regular(open_in_root(pid_, "/tmp/perf-" + pids.back() + ".map", O_PATH | O_NOFOLLOW));
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0) return;
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size < perf_map_read_) perf_map_read_ = 0;

  std::string text(std::min(size - perf_map_read_, kMostPerfMapBytesAtOnce), '\0');
  const ssize_t count = pread(file.get(), text.data(), text.size(), static_cast<off_t>(perf_map_read_));
  if (count > 0) perf_map_read_ += generated_.add_perf_map({text.data(), static_cast<std::size_t>(count)});
}

}  // namespace whylag::runtimes
