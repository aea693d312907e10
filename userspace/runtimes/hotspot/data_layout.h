// Where one running JVM keeps its threads, classes and objects. Layout has its code.
#pragma once

#include "runtimes/hotspot/layout.h"

namespace whylag::runtimes::hotspot {

// Each number is a field's offset, unless its name says otherwise.
struct DataLayout {
  struct Compression {
    bool is_used = false;
    Address base = 0;
    std::uint32_t shift = 0;

    [[nodiscard]] std::uint64_t bytes() const { return is_used ? sizeof(std::uint32_t) : kWordBytes; }
    [[nodiscard]] Address expand(std::uint64_t word) const {
      return is_used && word != 0 ? base + (word << shift) : word;
    }
  };

  struct {
    std::uint64_t size_of, object, state, os_thread, os_id, pending_monitor, waiting_monitor;
    bool is_object_in_handle;
    std::optional<std::uint64_t> mounted_object, owner_id, locked_top, locked_base;
  } thread{};
  struct {
    std::uint64_t owner, object;
    std::optional<std::uint64_t> stack_locker;
  } monitor{};
  struct {
    std::uint64_t layout_helper, super, subclass, sibling, mirror, methods, fields;
    std::optional<std::uint64_t> field_count;  // none where fields are in a compressed stream
    bool is_mirror_in_handle;
    Address root;  // java.lang.Object
  } klass{};
  // A linked method's calls name entries of a cache, and those name entries of the constant pool.
  struct {
    std::uint64_t tags, cache, first, size_of, pool_index, descriptor_index, words_of_method;
    std::optional<std::uint64_t> array;  // none where the entries follow the cache
  } calls{};
  struct {
    Address is_collecting, collections;
    bool moves_concurrently;
    Compression references, classes;
    std::optional<std::uint64_t> class_shift_in_mark;  // with compact headers
    std::uint64_t array_length, array_data;
  } heap{};
};

// Nothing if anything is missing, or the JVM has yet to load its first classes.
std::optional<DataLayout> data_layout_of(const VmStructs& structs, const Memory& memory, int jdk);

}  // namespace whylag::runtimes::hotspot
