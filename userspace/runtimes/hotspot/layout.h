// Where one running JVM keeps what is read of it. All that differs between JDKs is settled here.
#pragma once

#include <optional>

#include "runtimes/hotspot/vm_structs.h"
#include "whylag/kernel_events.h"

namespace whylag::runtimes::hotspot {

struct CodeHeap {
  Address begin = 0;
  Address end = 0;
  Address segment_map = 0;
  std::uint32_t segment_shift = 0;
};

// How to find a part of a blob: from a pointer in it or else from its start, plus what its fields of 32 and 16 bits
// hold.
struct BlobPart {
  std::optional<std::uint64_t> pointer;
  std::optional<std::uint64_t> offset;
  std::optional<std::uint64_t> short_offset = {};
};

// Each number is a field's offset, unless its name says otherwise.
struct Layout {
  int jdk = 0;
  wl_hotspot_guide guide{};
  std::vector<CodeHeap> heaps;
  Address call_stub_return_address = 0;
  bool streams_avoid_zero = false;

  struct {
    std::uint64_t used, size_of;
  } block{};
  struct {
    std::uint64_t name, size, frame_words, frame_complete, method, compile_id, original_pc, size_of_largest;
    BlobPart code, stubs, metadata, scopes, pcs, pcs_end;
  } blob{};
  struct {
    std::uint64_t pc, scope, size_of;
  } pc_desc{};
  struct {
    std::uint64_t pool, flags, line_table_flag, code_size, name_index, size_of;
  } const_method{};
  struct {
    std::uint64_t holder, length, size_of;
  } pool{};
  struct {
    std::uint64_t name, pool, source_index;
    bool is_source_index_in_pool;
  } klass{};
  struct {
    std::uint64_t length, body;
  } symbol{};
  struct {
    std::uint64_t wrapper_from_fp, last_pc, last_sp, last_fp;
  } entry{};
};

// Nothing if the version is not known, anything is missing, or the JVM has yet to make its code cache.
std::optional<Layout> layout_of(const VmStructs& structs, const Memory& memory);

}  // namespace whylag::runtimes::hotspot
