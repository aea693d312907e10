#include "runtimes/hotspot/code_cache.h"

namespace whylag::runtimes::hotspot {
namespace {

constexpr int kMostHops = 256;
constexpr std::size_t kLongestBlobName = 32;
constexpr std::uint32_t kMostFrameWords = 1 << 16;

// Each byte of the map says how many segments to go back towards the start of their block.
std::optional<Address> block_at(const Memory& memory, const CodeHeap& heap, Address pc) {
  constexpr std::uint8_t kFree = 0xff;
  std::uint64_t segment = (pc - heap.begin) >> heap.segment_shift;
  for (int hop = 0; hop < kMostHops; ++hop) {
    const auto back = memory.bytes_at(heap.segment_map + segment, 1);
    if (back.empty() || back[0] == kFree || back[0] > segment) break;
    if (back[0] == 0) return heap.begin + (segment << heap.segment_shift);
    segment -= back[0];
  }
  return std::nullopt;
}

Blob::Kind kind_named(std::string_view name) {
  if (name == "nmethod") return Blob::Kind::java_method;
  if (name == "native nmethod") return Blob::Kind::native_method;
  if (name == "Interpreter") return Blob::Kind::interpreter;
  return name == "vtable chunks" ? Blob::Kind::dispatch_stub : Blob::Kind::other_stub;
}

}  // namespace

std::optional<Blob> find_blob(const Memory& memory, const Layout& layout, Address pc, Witnesses& witnesses) {
  const auto heap =
      std::ranges::find_if(layout.heaps, [pc](const CodeHeap& each) { return each.begin <= pc && pc < each.end; });
  const auto block = heap == layout.heaps.end() ? std::nullopt : block_at(memory, *heap, pc);
  if (!block || static_cast<std::uint8_t>(witnesses.read(*block + layout.block.used)) != 1) return std::nullopt;

  const Address start = *block + layout.block.size_of;
  const auto& at = layout.blob;
  witnesses.read(start + at.compile_id);
  const auto fields = memory.bytes_at(start, at.size_of_largest);
  if (pc - start >= value_in<std::uint32_t>(fields, at.size)) return std::nullopt;
  const auto frame_words = value_in<std::uint32_t>(fields, at.frame_words);
  Blob blob{kind_named(memory.text_at(value_in<Address>(fields, at.name), kLongestBlobName)),
            frame_words < kMostFrameWords ? frame_words * kWordBytes : 0};
  if (!blob.is_method()) return blob;

  const auto address_of = [&](const BlobPart& part) {
    return (part.pointer ? value_in<Address>(fields, *part.pointer) : start) +
           (part.offset ? value_in<std::uint32_t>(fields, *part.offset) : 0) +
           (part.short_offset ? value_in<std::uint16_t>(fields, *part.short_offset) : 0);
  };
  blob.method = value_in<Address>(fields, at.method);
  blob.code = address_of(at.code);
  // The field has 32 bits in older JDKs, and is -1 where there is no such point.
  blob.frame_complete = blob.code + std::max<std::int16_t>(value_in<std::int16_t>(fields, at.frame_complete), 0);
  blob.stubs = address_of(at.stubs);
  blob.metadata = address_of(at.metadata);
  blob.scopes = address_of(at.scopes);
  blob.pcs = address_of(at.pcs);
  blob.pcs_end = address_of(at.pcs_end);
  blob.original_pc_from_sp = value_in<std::uint32_t>(fields, at.original_pc);
  return pc >= blob.code ? std::optional{blob} : std::nullopt;
}

}  // namespace whylag::runtimes::hotspot
