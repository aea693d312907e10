#include "runtimes/go/code.h"

namespace whylag::runtimes::go {
namespace {

constexpr std::size_t kMostSiteBytes = std::size_t{1} << 20U;
constexpr std::size_t kMostInlinedCalls = 32;
constexpr std::uint32_t kMostCodeBytes = std::uint32_t{64} << 10U;
constexpr std::uint32_t kMostFrameWords = 4096;

struct InlinedCall {
  std::uint8_t kind;
  std::uint32_t name;
  std::uint32_t call_site;  // from the function's entry
};

InlinedCall inlined_call(const Memory& memory, Address calls, std::uint64_t index, bool is_before_go_1_20) {
  if (is_before_go_1_20) {
    const auto words = memory.at<std::array<std::uint32_t, 5>>(calls + index * 20);
    return {static_cast<std::uint8_t>(words[0] >> 16U), words[3], words[4]};
  }
  const auto words = memory.at<std::array<std::uint32_t, 4>>(calls + index * 16);
  return {static_cast<std::uint8_t>(words[0]), words[1], words[2]};
}

}  // namespace

Code::Code(const Memory& memory, Memory file, const ElfFile::Section& table, const Module& module)
    : memory_(&memory),
      file_(std::move(file)),
      module_(module),
      table_(std::bind_front(&Memory::bytes_at, &file_), table),
      sources_{"", module.main_module} {
  // The number that marks a wrapper changes between versions, and this function has it in all.
  const auto known = table_.of_runtime("runtime.deferreturn");
  if (!known) return;
  if (known->kind != 0) wrapper_kind_ = known->kind;
  const std::string path = table_.file_at(*known, known->entry);
  sources_.standard_library = path.substr(0, path.rfind("runtime/"));
}

std::optional<Site> Code::read_site(Address address) {
  std::uint64_t code = address - module_.text;
  const auto function = table_.holding(code);
  const std::int32_t frame_bytes = function ? table_.frame_bytes_at(*function, code) : -1;
  if (frame_bytes < 0) return std::nullopt;
  Site site{address, module_.text + function->entry, static_cast<std::uint64_t>(frame_bytes), {}};
  const auto add = [&](std::uint32_t name_at, std::uint8_t kind) {
    std::string name = table_.name_at(name_at);
    Frame frame = frame_of(name, table_.file_at(*function, code), table_.line_at(*function, code), sources_);
    frame.code = site.entry;
    const bool is_wrapper = kind == wrapper_kind_;
    const bool is_shown = !is_wrapper && is_in_dumps(name);
    site.calls.push_back({std::move(name), std::move(frame), is_wrapper, is_shown});
  };
  const auto inlined = table_.offset_of(*function, FunctionTable::Data::inlined_calls);
  while (inlined) {
    const std::int32_t index = table_.index_at(*function, FunctionTable::Table::inlined_call, code);
    if (index < 0) break;
    const InlinedCall call = inlined_call(*memory_, module_.function_data + *inlined, static_cast<std::uint64_t>(index),
                                          table_.is_before_go_1_20());
    add(call.name, call.kind);
    code = std::uint64_t{function->entry} + call.call_site;
    if (call.name == 0 || code >= function->end || site.calls.size() > kMostInlinedCalls) return std::nullopt;
  }
  add(function->name, function->kind);
  return site;
}

std::shared_ptr<const Site> Code::site_at(Address address) {
  if (const auto known = sites_.find(address); known != sites_.end()) return known->second;
  auto site = read_site(address);
  if (!site) return nullptr;
  if (site_bytes_ > kMostSiteBytes) shed();
  for (const Site::Call& call : site->calls) site_bytes_ += 2 * sizeof(Site) + call.name.size() + weight_of(call.frame);
  return sites_[address] = std::make_shared<const Site>(std::move(*site));
}

std::set<Address> Code::find(const std::function<bool(std::string_view)>& accepts) {
  std::set<Address> entries;
  for (std::uint64_t index = 0; index < table_.size(); ++index) {
    const Function function = table_.at(index);
    if (accepts(table_.name_at(function.name))) entries.insert(module_.text + function.entry);
  }
  return entries;
}

std::vector<std::uint8_t> Code::bytes_of(Address entry) {
  const auto function = table_.holding(entry - module_.text);
  if (!function || module_.text + function->entry != entry) return {};
  return file_.bytes_at(module_.text_in_file + function->entry,
                        std::min(function->end - function->entry, kMostCodeBytes));
}

std::set<Address> Code::likely_callees(Address entry) {
  constexpr std::uint8_t kCall = 0xe8;
  constexpr std::size_t kCallBytes = 5;
  const auto bytes = bytes_of(entry);
  std::set<Address> callees;
  for (std::size_t at = 0; at + kCallBytes <= bytes.size(); ++at) {
    if (bytes[at] == kCall)
      callees.insert(entry + at + kCallBytes + static_cast<Address>(value_in<std::int32_t>(bytes, at + 1)));
  }
  return callees;
}

Instructions Code::instructions_of_runtime(std::string_view function) {
  const auto found = table_.of_runtime(function);
  return found ? instructions_of(module_.text + found->entry) : Instructions{{}, 0};
}

std::vector<bool> Code::live_words(const Function& function, FunctionTable::Data maps, std::uint64_t code) {
  const auto offset = table_.offset_of(function, maps);
  if (!offset) return {};
  const auto index = static_cast<std::uint32_t>(table_.index_at(function, FunctionTable::Table::stack_map, code));
  const auto [count, words] = memory_->at<std::array<std::uint32_t, 2>>(module_.function_data + *offset);
  if (index >= count || words > kMostFrameWords) return {};
  const std::uint64_t size = (words + 7) / 8;
  const auto bits = memory_->bytes_at(module_.function_data + *offset + kWordBytes + index * size, size);
  std::vector<bool> live(words);
  for (std::size_t word = 0; word < words; ++word)
    live[word] = (value_in<std::uint8_t>(bits, word / 8) >> word % 8 & 1) != 0;
  return live;
}

std::vector<Address> Code::pointer_slots(const Site& site, Address top) {
  const std::uint64_t code = site.address - module_.text;
  const auto function = table_.holding(code);
  if (!function) return {};
  std::vector<Address> slots;
  const auto add = [&](const std::vector<bool>& live, Address first) {
    for (std::size_t word = 0; word < live.size(); ++word) {
      if (live[word]) slots.push_back(first + word * kWordBytes);
    }
  };
  add(live_words(*function, FunctionTable::Data::argument_maps, code), top + kWordBytes);
  // They end under the saved frame pointer.
  const auto locals = live_words(*function, FunctionTable::Data::local_maps, code);
  if (const std::uint64_t bytes = (locals.size() + 1) * kWordBytes; bytes <= site.frame_bytes) add(locals, top - bytes);
  return slots;
}

void Code::shed() {
  sites_ = {};
  site_bytes_ = 0;
  table_.shed();
}

}  // namespace whylag::runtimes::go
