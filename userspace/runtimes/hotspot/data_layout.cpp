#include "runtimes/hotspot/data_layout.h"

#include <fmt/format.h>

#include <set>

namespace whylag::runtimes::hotspot {
namespace {

constexpr int kFirstWithMirrorInHandle = 10;
constexpr int kFirstWithThreadInHandle = 16;
constexpr int kFirstWithUnalignedArrays = 23;
constexpr std::uint64_t kMostFlags = 4096;
constexpr std::size_t kLongestFlagName = 32;
constexpr std::uint32_t kLargestPointerShift = 16;

std::optional<std::uint64_t> if_present(Fields& fields, std::string_view name) {
  return fields.has(name) ? std::optional<std::uint64_t>{fields(name)} : std::nullopt;
}

// The first of them that the JVM has.
std::uint64_t value_of_any(Fields& fields, std::initializer_list<std::string_view> names) {
  const auto* found = std::ranges::find_if(names, [&](std::string_view name) { return fields.has(name); });
  return fields.value(found == names.end() ? *names.begin() : *found);
}

Address well_known_class(Fields& fields, const Memory& memory, std::string_view name) {
  return memory.at(value_of_any(
      fields, {fmt::format("vmClasses::_klasses[static_cast<int>(vmClassID::{}_klass_knum)]", name),
               fmt::format("SystemDictionary::_well_known_klasses[SystemDictionary::{}_klass_knum]", name)}));
}

// The -XX:+Use... options that are on.
std::set<std::string> features_in_use(Fields& fields, const Memory& memory) {
  const std::string type = fields.has("JVMFlag") ? "JVMFlag" : "Flag";
  const std::uint64_t stride = fields(type);
  const std::uint64_t count = std::min(memory.at(fields.value(type + "::numFlags")), kMostFlags);
  const auto flags = memory.bytes_at(memory.at(fields.value(type + "::flags")), count * stride);
  const std::uint64_t name_at = fields(type + "::_name");
  const std::uint64_t value_at = fields(type + "::_addr");
  std::set<std::string> used;
  for (std::uint64_t at = 0; at < flags.size(); at += stride) {
    std::string name = memory.text_at(value_in<Address>(flags, at + name_at), kLongestFlagName);
    if (name.starts_with("Use") && memory.at<std::uint8_t>(value_in<Address>(flags, at + value_at)) == 1)
      used.insert(std::move(name));
  }
  return used;
}

void describe_heap(Fields& fields, const Memory& memory, int jdk, DataLayout& layout) {
  const std::set<std::string> used = features_in_use(fields, memory);
  const auto compression = [&](const char* flag, std::string_view type, std::string_view member) {
    const auto address_of = [&](std::string_view part) {
      return value_of_any(fields, {fmt::format("{}::{}", type, part), fmt::format("{}::{}.{}", type, member, part),
                                   fmt::format("Universe::{}.{}", member, part)});
    };
    if (!used.contains(flag)) return DataLayout::Compression{};
    return DataLayout::Compression{true, memory.at(address_of("_base")),
                                   memory.at<std::uint32_t>(address_of("_shift"))};
  };
  auto& heap = layout.heap;
  const Address collected = memory.at(fields.value("Universe::_collectedHeap"));
  heap.is_collecting = collected + fields("CollectedHeap::_is_stw_gc_active", "CollectedHeap::_is_gc_active");
  heap.collections = collected + fields("CollectedHeap::_total_collections");
  heap.moves_concurrently = used.contains("UseZGC") || used.contains("UseShenandoahGC");
  heap.references = compression("UseCompressedOops", "CompressedOops", "_narrow_oop");
  heap.classes = compression("UseCompressedClassPointers", "CompressedKlassPointers", "_narrow_klass");
  if (used.contains("UseCompactObjectHeaders"))
    heap.class_shift_in_mark = fields("markWord::klass_shift") % (8 * kWordBytes);
  heap.array_length = kWordBytes + (heap.class_shift_in_mark ? 0 : heap.classes.bytes());
  heap.array_data = heap.array_length + sizeof(std::int32_t);
  if (jdk < kFirstWithUnalignedArrays) heap.array_data += heap.array_data % kWordBytes;
}

void describe_java_threads(Fields& fields, int jdk, DataLayout& layout) {
  layout.thread = {fields("JavaThread"),
                   fields("JavaThread::_threadObj"),
                   fields("JavaThread::_thread_state"),
                   fields("Thread::_osthread", "JavaThread::_osthread"),
                   fields("OSThread::_thread_id"),
                   fields("JavaThread::_current_pending_monitor", "Thread::_current_pending_monitor"),
                   fields("JavaThread::_current_waiting_monitor", "Thread::_current_waiting_monitor"),
                   jdk >= kFirstWithThreadInHandle,
                   if_present(fields, "JavaThread::_vthread"),
                   if_present(fields, "JavaThread::_monitor_owner_id")};
  if (const auto locked = if_present(fields, "JavaThread::_lock_stack")) {
    layout.thread.locked_top = *locked + fields("LockStack::_top");
    layout.thread.locked_base = *locked + fields("LockStack::_base[0]");
  }
  layout.monitor = {fields("ObjectMonitor::_owner"), fields("ObjectMonitor::_object"),
                    if_present(fields, "ObjectMonitor::_stack_locker")};
}

void describe_classes(Fields& fields, const Memory& memory, int jdk, DataLayout& layout) {
  layout.klass = {fields("Klass::_layout_helper"),
                  fields("Klass::_super"),
                  fields("Klass::_subklass"),
                  fields("Klass::_next_sibling"),
                  fields("Klass::_java_mirror"),
                  fields("InstanceKlass::_methods"),
                  fields("InstanceKlass::_fieldinfo_stream", "InstanceKlass::_fields"),
                  std::nullopt,
                  jdk >= kFirstWithMirrorInHandle,
                  well_known_class(fields, memory, "Object")};
  if (!fields.has("InstanceKlass::_fieldinfo_stream"))
    layout.klass.field_count = fields("InstanceKlass::_java_fields_count");
  const auto array = if_present(fields, "ConstantPoolCache::_resolved_method_entries");
  layout.calls = {fields("ConstantPool::_tags"),
                  fields("ConstantPool::_cache"),
                  array ? kWordBytes : fields("ConstantPoolCache"),
                  fields("ResolvedMethodEntry", "ConstantPoolCacheEntry"),
                  fields("ResolvedMethodEntry::_cpool_index", "ConstantPoolCacheEntry::_indices"),
                  fields("ConstMethod::_signature_index"),
                  fields("ConstMethod::_constMethod_size"),
                  array};
}

}  // namespace

std::optional<DataLayout> data_layout_of(const VmStructs& structs, const Memory& memory, int jdk) {
  Fields fields{structs};
  if (well_known_class(fields, memory, "Thread") == 0) return std::nullopt;
  DataLayout layout;
  describe_heap(fields, memory, jdk, layout);
  describe_java_threads(fields, jdk, layout);
  describe_classes(fields, memory, jdk, layout);
  const bool are_shifts_sound =
      std::max(layout.heap.references.shift, layout.heap.classes.shift) <= kLargestPointerShift;
  return fields.were_all_found() && are_shifts_sound ? std::optional{layout} : std::nullopt;
}

}  // namespace whylag::runtimes::hotspot
