#include "runtimes/native/code_map.h"

#include <fmt/format.h>

#include <numeric>

#include "runtimes/native/demangling.h"
#include "runtimes/native/elf_file.h"

namespace whylag::runtimes::native {
namespace {

constexpr Duration kBetweenMappings = std::chrono::seconds{1};
constexpr std::size_t kMostFiles = 16;
constexpr std::size_t kMostBytesOfFiles = std::size_t{8} << 20U;
constexpr std::size_t kMostSites = 2048;
constexpr std::size_t kLongestCall = 8;
constexpr std::size_t kLongestPrologue = 256;
constexpr std::size_t kLongestFunction = 1 << 16;
constexpr std::size_t kLongestStub = 16;
constexpr std::size_t kMostCallees = 1024;
constexpr std::size_t kLongestVirtualTable = 2048;
constexpr std::uint8_t kBreakpoint = 0xcc;

bool has_part(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts,
                             [text](std::string_view part) { return text.find(part) != std::string_view::npos; });
}

bool is_installed_library(const Mapping& mapping) {
  return has_part(mapping.file_name(), {"librdkafka"}) ||
         (has_part(mapping.file_name(), {".so"}) && has_part(mapping.path, {"/lib/", "/lib64/"}));
}

// A header's inlined code, or a library that was linked in.
bool is_librarys_source(const Frame& frame) {
  return frame.function.starts_with("rd_") || frame.function.starts_with("cnd_") ||
         frame.function.starts_with("RdKafka::") || frame.function.starts_with("std::") ||
         frame.file.starts_with("rdkafka") || frame.file == "tinycthread.c" || frame.file == "tinycthread_extra.c" ||
         has_part(frame.package, {"/usr/include/", "/usr/local/include/", "/include/c++/", "/rustc/", "/.cargo/",
                                  "/cargo/registry/", "/.conan", "/vcpkg", "/_deps/", "/third_party/", "/sysdeps/"});
}

}  // namespace

std::optional<Site> CodeMap::site_at(Address address) {
  if (const auto known = sites_.find(address); known != sites_.end()) {
    if (is_still_there(address, known->second)) return known->second;
    sites_.erase(known);
  }
  auto site = read_site(address);
  if (!site) return std::nullopt;
  if (!is_still_there(address, *site)) {
    mappings_.clear();
    return std::nullopt;
  }
  if (sites_.size() >= kMostSites) sites_.clear();
  return sites_[address] = std::move(*site);
}

// A library may be unloaded, and another take its place.
bool CodeMap::is_still_there(Address address, const Site& site) const {
  const auto present = memory_.bytes_at(address - site.code_before.size(), site.code_before.size());
  return std::ranges::equal(present, site.code_before,
                            [](auto now, auto filed) { return now == filed || now == kBreakpoint; });
}

std::optional<CodeMap::Place> CodeMap::place_of(Address address) {
  const auto holds_it = [address](const Mapping& each) { return each.holds(address); };
  auto mapping = std::ranges::find_if(mappings_, holds_it);
  if (const Instant now = std::chrono::steady_clock::now(); mapping == mappings_.end() && now >= next_mapping_) {
    next_mapping_ = now + kBetweenMappings;
    mappings_ = executable_mappings(pid_);
    mapping = std::ranges::find_if(mappings_, holds_it);
  }
  if (mapping == mappings_.end()) return std::nullopt;
  auto file = files_.find(mapping->file_id);
  if (file == files_.end()) {
    const auto add_weight = [](std::size_t sum, const auto& each) { return sum + each.second.weight(); };
    if (files_.size() >= kMostFiles ||
        std::accumulate(files_.begin(), files_.end(), std::size_t{0}, add_weight) > kMostBytesOfFiles) {
      forget_lines();
      files_.clear();
    }
    file = files_.try_emplace(mapping->file_id, open_file_(pid_, *mapping)).first;
  }
  const auto own = file->second.address_at(mapping->file_offset_of(address));
  return own ? std::optional{Place{&*mapping, &file->second, *own}} : std::nullopt;
}

// A call that never returns may be its function's last instruction, so the byte before is the one looked up.
std::optional<Site> CodeMap::read_site(Address address) {
  const auto place = place_of(address - 1);
  if (!place) return std::nullopt;
  CodeFile& file = *place->file;
  Site site{.rule = file.rule_at(place->address),
            .code_before = file.code_at(place->address + 1 - kLongestCall, kLongestCall)};
  site.call = call_at_end_of(site.code_before);
  const auto function = file.function_at(place->address);
  if (function && site.rule && site.rule->is_by_frame_pointer)
    site.depth_under_frame_pointer = depth_under_frame_pointer(file.code_at(function->begin, kLongestPrologue));
  site.frames = frames_at(*place, function ? address - 1 - (place->address - function->begin) : 0);
  return site;
}

std::vector<Frame> CodeMap::frames_at(const Place& place, Address function) {
  const bool is_library = is_installed_library(*place.mapping);
  std::vector<Frame> frames;
  if (!is_library && place.file->has_lines()) {
    if (!lines_ || file_of_lines_ != place.mapping->file_id) lines_.emplace(place.file->file());
    file_of_lines_ = place.mapping->file_id;
    frames = lines_->frames_at(place.address);
  }
  if (frames.empty()) frames.push_back({.package = place.mapping->path});
  const std::string symbol = place.file->name_at(place.address);
  frames.back().function = symbol.empty() ? fmt::format("[{}]", place.mapping->file_name()) : plain_name_of(symbol);
  for (Frame& frame : frames) {
    frame.code = function;
    frame.is_library = is_library || is_librarys_source(frame);
  }
  return frames;
}

std::string CodeMap::symbol_at(Address address) {
  const auto place = place_of(address);
  return place ? place->file->name_at(place->address) : std::string{};
}

Callees CodeMap::callees_of(Address function) {
  const auto place = place_of(function);
  const auto range = place ? place->file->function_at(place->address) : std::nullopt;
  if (!range || range->begin != place->address) return {};
  const auto code = place->file->code_at(range->begin, std::min(range->end - range->begin, kLongestFunction));
  const auto calls = calls_in(code, function);
  Callees callees{.virtual_offsets = virtual_calls_in(code)};
  for (const CallTarget& call : first_of(calls, kMostCallees)) {
    const auto slot =
        call.is_slot ? call.address : slot_of_stub(memory_.bytes_at(call.address, kLongestStub), call.address);
    callees.direct.try_emplace(slot ? memory_.at(*slot) : call.address);
  }
  for (auto& [address, symbol] : callees.direct) symbol = symbol_at(address);
  return callees;
}

// Objects point just past the table's word for their type.
std::optional<std::uint64_t> CodeMap::offset_of_virtual(std::string_view library, const std::string& type,
                                                        std::string_view method) {
  const auto start = find_mapping(pid_, library);
  if (!start) return std::nullopt;
  const Descriptor file = open_file_(pid_, *start);
  auto exports = ElfFile{file}.variables("_ZT", start->begin);
  const Address table = exports["_ZTV" + type];
  std::optional<Address> first;
  for (Address at = table; table != 0 && at < table + kLongestVirtualTable; at += kWordBytes) {
    const Address word = memory_.at(at);
    if (first && symbol_at(word) == method) return at - *first;
    if (word != 0 && word == exports["_ZTI" + type]) first = at + kWordBytes;
  }
  return std::nullopt;
}

void CodeMap::shed() {
  forget_lines();
  files_.clear();
  sites_.clear();
}

}  // namespace whylag::runtimes::native
