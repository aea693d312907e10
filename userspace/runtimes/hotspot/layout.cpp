#include "runtimes/hotspot/layout.h"

namespace whylag::runtimes::hotspot {
namespace {

// The tables do not describe the interpreter's frames or the compressed streams, so a later JDK must be tried first.
constexpr int kOldestJdk = 8;
constexpr int kNewestJdk = 25;
constexpr int kFirstWithMirrorInFrames = 9;
constexpr int kFirstWithStreamsThatAvoidZero = 20;

constexpr std::uint32_t kMostHeaps = 8;
constexpr std::uint32_t kLargestSegmentShift = 12;
// HotSpot's own limit is 2 GiB, and its heaps are adjacent.
constexpr std::uint64_t kLargestCodeCache = std::uint64_t{4} << 30U;

int jdk_of(Fields& fields, const Memory& memory) {
  const auto major = memory.at<std::int32_t>(fields.value("Abstract_VM_Version::_vm_major_version"));
  // Until JDK 9 HotSpot had version numbers of its own, and JDK 8's was 25. Its one code heap tells it from JDK 25.
  constexpr int kHotSpotOfJdk8 = 25;
  if (fields.has("CodeCache::_heap")) return major == kHotSpotOfJdk8 ? 8 : 0;
  return major;
}

std::vector<Address> heap_addresses(Fields& fields, const Memory& memory) {
  if (fields.has("CodeCache::_heap")) return {memory.at(fields.value("CodeCache::_heap"))};
  const Address list = memory.at(fields.value("CodeCache::_heaps"));
  const auto count = memory.at<std::uint32_t>(list + fields("GrowableArrayBase::_len", "GenericGrowableArray::_len"));
  const Address array = memory.at(list + fields("GrowableArray<int>::_data"));
  std::vector<Address> heaps;
  for (std::uint32_t i = 0; i < count && count <= kMostHeaps; ++i) heaps.push_back(memory.at(array + i * kWordBytes));
  return heaps;
}

bool find_code(Fields& fields, const Memory& memory, Layout& layout) {
  // This stub is generated into the finished code cache.
  layout.call_stub_return_address = memory.at(fields.value("StubRoutines::_call_stub_return_address"));
  for (const Address heap : heap_addresses(fields, memory)) {
    const Address space = heap + fields("CodeHeap::_memory");
    layout.heaps.push_back({memory.at(space + fields("VirtualSpace::_low_boundary")),
                            memory.at(space + fields("VirtualSpace::_high_boundary")),
                            memory.at(heap + fields("CodeHeap::_segmap") + fields("VirtualSpace::_low_boundary")),
                            memory.at<std::uint32_t>(heap + fields("CodeHeap::_log2_segment_size"))});
    if (layout.heaps.back().segment_shift > kLargestSegmentShift) return false;
  }
  if (layout.heaps.empty()) return false;
  const Address begin = layout.guide.code_begin = std::ranges::min(layout.heaps, {}, &CodeHeap::begin).begin;
  const Address end = layout.guide.code_end = std::ranges::max(layout.heaps, {}, &CodeHeap::end).end;
  return begin != 0 && begin < layout.call_stub_return_address && layout.call_stub_return_address < end &&
         end - begin <= kLargestCodeCache;
}

void describe_threads(Fields& fields, Layout& layout) {
  wl_hotspot_guide& guide = layout.guide;
  if (fields.has("Threads::_thread_list")) {
    guide.threads = fields.value("Threads::_thread_list");
    guide.next_thread_at = fields("JavaThread::_next");
  } else {
    guide.threads = fields.value("ThreadsSMRSupport::_java_thread_list");
    guide.list_length_at = fields("ThreadsList::_length");
    guide.list_array_at = fields("ThreadsList::_threads");
  }
  guide.stack_base_at = fields("JavaThread::_stack_base");
  guide.stack_size_at = fields("JavaThread::_stack_size");
  const std::uint32_t pc = fields("JavaFrameAnchor::_last_Java_pc");
  const std::uint32_t sp = fields("JavaFrameAnchor::_last_Java_sp");
  const std::uint32_t fp = fields("JavaFrameAnchor::_last_Java_fp");
  const std::uint32_t in_thread = fields("JavaThread::_anchor");
  guide.last_pc_at = in_thread + pc;
  guide.last_sp_at = in_thread + sp;
  guide.last_fp_at = in_thread + fp;
  const std::uint32_t in_wrapper = fields("JavaCallWrapper::_anchor");
  layout.entry = {fields.value("frame::entry_frame_call_wrapper_offset") * kWordBytes, in_wrapper + pc, in_wrapper + sp,
                  in_wrapper + fp};
}

void describe_blobs(Fields& fields, Layout& layout) {
  layout.block = {fields("HeapBlock::Header::_used"), fields("HeapBlock")};
  layout.pc_desc = {fields("PcDesc::_pc_offset"), fields("PcDesc::_scope_decode_offset"), fields("PcDesc")};
  auto& blob = layout.blob;
  blob = {fields("CodeBlob::_name"),
          fields("CodeBlob::_size"),
          fields("CodeBlob::_frame_size"),
          fields("CodeBlob::_frame_complete_offset"),
          fields("nmethod::_method", "CompiledMethod::_method"),
          fields("nmethod::_compile_id"),
          fields("nmethod::_orig_pc_offset"),
          fields("nmethod")};
  const auto from_start = [&](std::string_view offset) { return BlobPart{std::nullopt, fields(offset)}; };
  const auto pointer_or_offset = [&](std::string_view pointer, std::string_view offset) {
    return fields.has(pointer) ? BlobPart{fields(pointer), std::nullopt} : from_start(offset);
  };
  blob.code = pointer_or_offset("CodeBlob::_code_begin", "CodeBlob::_code_offset");
  blob.stubs = from_start("nmethod::_stub_offset");
  if (!fields.has("nmethod::_immutable_data")) {
    blob.metadata = from_start("nmethod::_metadata_offset");
    blob.scopes = pointer_or_offset("CompiledMethod::_scopes_data_begin", "nmethod::_scopes_data_offset");
    blob.pcs = from_start("nmethod::_scopes_pcs_offset");
    blob.pcs_end = from_start("nmethod::_dependencies_offset");
    return;
  }
  // From JDK 23 the debug information is outside the code cache, and from JDK 25 so is the metadata.
  blob.pcs = {fields("nmethod::_immutable_data"), fields("nmethod::_scopes_pcs_offset")};
  blob.scopes = blob.pcs_end = {fields("nmethod::_immutable_data"), fields("nmethod::_scopes_data_offset")};
  blob.metadata = fields.has("CodeBlob::_mutable_data")
                      ? BlobPart{fields("CodeBlob::_mutable_data"), fields("CodeBlob::_relocation_size")}
                      : BlobPart{std::nullopt, fields("CodeBlob::_data_offset"), fields("nmethod::_metadata_offset")};
}

void describe_methods(Fields& fields, Layout& layout) {
  layout.guide.const_method_at = fields("Method::_constMethod");
  layout.const_method = {fields("ConstMethod::_constants"),
                         fields("ConstMethod::_flags._flags", "ConstMethod::_flags"),
                         fields("ConstMethodFlags::_misc_has_linenumber_table", "ConstMethod::_has_linenumber_table"),
                         fields("ConstMethod::_code_size"),
                         fields("ConstMethod::_name_index"),
                         fields("ConstMethod")};
  layout.pool = {fields("ConstantPool::_pool_holder"), fields("ConstantPool::_length"), fields("ConstantPool")};
  layout.klass = {fields("Klass::_name"), fields("InstanceKlass::_constants"),
                  fields("ConstantPool::_source_file_name_index", "InstanceKlass::_source_file_name_index"),
                  fields.has("ConstantPool::_source_file_name_index")};
  layout.symbol = {fields("Symbol::_length"), fields("Symbol::_body")};
}

}  // namespace

std::optional<Layout> layout_of(const VmStructs& structs, const Memory& memory) {
  Fields fields{structs};
  Layout layout;
  const int jdk = jdk_of(fields, memory);
  if (jdk < kOldestJdk || jdk > kNewestJdk || !find_code(fields, memory, layout)) return std::nullopt;
  layout.jdk = jdk;
  layout.streams_avoid_zero = jdk >= kFirstWithStreamsThatAvoidZero;
  layout.guide.sender_sp_slot = 1;
  layout.guide.method_slot = 3;
  layout.guide.bytecode_slot = jdk >= kFirstWithMirrorInFrames ? 8 : 7;
  describe_threads(fields, layout);
  describe_blobs(fields, layout);
  describe_methods(fields, layout);
  return fields.were_all_found() && layout.pc_desc.size_of != 0 ? std::optional{std::move(layout)} : std::nullopt;
}

}  // namespace whylag::runtimes::hotspot
