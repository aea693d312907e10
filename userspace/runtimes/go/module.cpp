#include "runtimes/go/module.h"

namespace whylag::runtimes::go {
namespace {

constexpr std::uint64_t kMostDataBytes = std::uint64_t{64} << 20U;
constexpr std::uint64_t kMostIndexedTypes = 4'000'000;

// runtime.moduledata, which has no type descriptor of its own.
std::optional<Module> module_at(const Memory& memory, Address address, bool is_before_go_1_20) {
  const auto words = memory.at<std::array<std::uint64_t, 48>>(address);
  const std::size_t types = is_before_go_1_20 ? 35 : 37;
  // Go 1.26 has one more word before the list of text sections, whose length is its capacity.
  const std::size_t index = types + (words.at(types + 5) == words.at(types + 6) ? 7 : 8);
  Module module{.text = words[22],
                .function_data = words.at(types + 3),
                .types = words.at(types),
                .types_end = words.at(types + 1),
                .type_index = words.at(index),
                .type_count = words.at(index + 1)};
  const bool checks_out = module.text == words[20] && module.types < module.types_end &&
                          module.type_count == words.at(index + 2) && module.type_count < kMostIndexedTypes;
  return checks_out ? std::optional{module} : std::nullopt;
}

}  // namespace

BuildInfo build_info_of(const ElfFile& file) {
  constexpr std::size_t kVersionAt = 32;
  const auto section = file.section(".go.buildinfo");
  const auto bytes = section ? file.read(section->file_offset + kVersionAt, 2048) : std::vector<std::uint8_t>{};
  if (bytes.empty()) return {};
  const std::string text{bytes.begin() + 1, bytes.end()};
  BuildInfo info{text.substr(0, std::min<std::size_t>(bytes[0], text.find_first_not_of("go0123456789.rc"))), ""};
  constexpr std::string_view kMain = "\nmod\t";
  if (const std::size_t line = text.find(kMain); line != std::string::npos) {
    const std::size_t begin = line + kMain.size();
    info.main_module = text.substr(begin, text.find('\t', begin) - begin);
  }
  return info;
}

std::optional<Module> find_module(const ElfFile& file, const ElfFile::Section& section, const FunctionTable& table,
                                  const Memory& memory, std::uint64_t shift) {
  constexpr std::size_t kStep = std::size_t{64} << 10U;
  const auto text = file.section(".text");
  auto data = file.section(".go.module");
  if (!data) data = file.section(".noptrdata");
  if (!text || !data) return std::nullopt;
  const std::array<Address, 2> opening{shift + section.address, shift + section.address + table.names_offset()};
  for (std::uint64_t from = 0; from < std::min(data->size, kMostDataBytes); from += kStep) {
    const Address start = shift + data->address + from;
    const auto bytes = memory.bytes_at(start, kStep + sizeof(opening));
    for (std::size_t at = 0; at < bytes.size(); at += kWordBytes) {
      if (value_in<std::array<Address, 2>>(bytes, at) != opening) continue;
      auto module = module_at(memory, start + at, table.is_before_go_1_20());
      if (!module || module->text - shift - text->address >= text->size) continue;
      module->text_in_file = module->text - shift - text->address + text->file_offset;
      module->main_module = build_info_of(file).main_module;
      return module;
    }
  }
  return std::nullopt;
}

}  // namespace whylag::runtimes::go
