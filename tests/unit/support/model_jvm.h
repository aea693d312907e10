// The memory of a very small JVM, which a test may then damage. Its one thread is in a call from Ledger.debit, which
// is inlined into the compiled Ledger.post, which the interpreted Ledger.run has called.
#pragma once

#include <sys/mman.h>

#include "runtimes/hotspot/stack_reader.h"
#include "support/kernel_links.h"

namespace whylag::test {

class ModelJvm {
 public:
  using Address = runtimes::Address;

  static constexpr Address kStart = 0x20000, kStatics = kStart, kHeap = kStart + 0x40, kThread = kStart + 0x80,
                           kClass = kStart + 0xc0, kPool = kStart + 0xe0, kSymbols = kStart + 0x120,
                           kMethods = kStart + 0x180, kNames = kStart + 0x220, kCode = kStart + 0x240,
                           kStack = kStart + 0x3c0, kEnd = kStart + 0x540;
  static constexpr Address kCompiled = kCode + 8, kCallSite = kCompiled + 0x50, kInterpreter = kCode + 0x120,
                           kCallStub = kCode + 0x160;
  // Places in the stack.
  static constexpr Address kSp = kStack + 0x20, kLocal = kSp + 8, kReturnToRun = kSp + 0x18, kRunFp = kSp + 0x70,
                           kEntryFp = kSp + 0xb0;
  static constexpr Address kVersion = kStatics, kScopes = kCompiled + 0x90;

  runtimes::hotspot::VmStructs structs{
      {"Abstract_VM_Version::_vm_major_version", kVersion},
      {"StubRoutines::_call_stub_return_address", kStatics + 8},
      {"Threads::_thread_list", kStatics + 16},
      {"CodeCache::_heaps", kStatics + 24},
      {"frame::entry_frame_call_wrapper_offset", -6},
      {"ConstMethod::_has_linenumber_table", 1},
  };

  ModelJvm() {
    describe("GrowableArrayBase", {"_len"});
    describe("GrowableArray<int>", {"", "_data"});
    describe("CodeHeap", {"_memory", "", "_segmap", "_log2_segment_size"});
    describe("VirtualSpace", {"_low_boundary", "_high_boundary"});
    put(kStatics, {17, kCallStub, kThread, kStatics + 32, 1, kStatics + 48, kHeap});
    put(kHeap, {kCode, kStack, kHeap + 32, 6, 0x0100'0302'0100});
    add_class();
    add_code();
    add_thread();
  }

  void put(Address address, std::initializer_list<std::uint64_t> words) {
    put_bytes(address, {reinterpret_cast<const char*>(words.begin()), words.size() * sizeof(Address)});
  }
  void put_bytes(Address address, std::string_view bytes) {
    if (pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(address)) < 0) std::abort();
  }

  static constexpr Address symbol(std::uint64_t number) { return kSymbols + 16 * number; }
  static constexpr Address method(std::uint64_t number) { return kMethods + 48 * number; }

  [[nodiscard]] runtimes::Memory memory() const { return runtimes::Memory{Descriptor{dup(file_.get())}}; }
  [[nodiscard]] std::unique_ptr<runtimes::FrameReader> reader() const {
    auto layout = runtimes::hotspot::layout_of(structs, memory());
    return layout ? std::make_unique<runtimes::hotspot::StackReader>(memory(), std::move(*layout)) : nullptr;
  }

 private:
  // Each field takes a word.
  void describe(const std::string& type, std::initializer_list<const char*> fields) {
    for (const char* field : fields) structs[type + "::" + field] = std::exchange(structs[type], structs[type] + 8);
  }

  void add_class() {
    describe("Klass", {"_name"});
    describe("InstanceKlass", {"", "_constants", "_source_file_name_index"});
    describe("ConstantPool", {"_pool_holder", "_length"});
    describe("Method", {"_constMethod"});
    describe("ConstMethod", {"_constants", "_flags", "_code_size", "_name_index"});
    structs.insert({{"Symbol::_length", 0}, {"Symbol::_body", 2}});
    put(kClass, {symbol(0), kPool, 4});
    put(kPool, {kClass, 5, 0, symbol(1), symbol(2), symbol(3), symbol(4)});
    for (std::uint64_t i = 0; const std::string_view name : {"bank/Ledger", "run", "post", "debit", "Ledger.java"}) {
      put(symbol(i), {name.size()});
      put_bytes(symbol(i++) + 2, name);
    }
    // Four bytecodes. The first two are on the method's first line, and the others on the next.
    for (std::uint64_t i = 0; i < 3; ++i)
      put(method(i), {method(i) + 8, kPool, 1, 4, i + 1, (0x1100 + 2 * i + 1) << 32U});
  }

  void add_code() {
    describe("HeapBlock::Header", {"_used"});
    structs["HeapBlock"] = 8;
    structs.insert({{"PcDesc::_pc_offset", 0}, {"PcDesc::_scope_decode_offset", 4}, {"PcDesc", 8}, {"nmethod", 64}});
    structs.insert({{"CodeBlob::_name", 0}, {"nmethod::_method", 16}});
    for (std::uint64_t at = 24;
         const char* field :
         {"CodeBlob::_frame_complete_offset", "CodeBlob::_code_offset", "nmethod::_stub_offset",
          "nmethod::_metadata_offset", "nmethod::_scopes_data_offset", "nmethod::_scopes_pcs_offset",
          "nmethod::_dependencies_offset", "nmethod::_orig_pc_offset", "nmethod::_compile_id"})
      structs[field] = std::exchange(at, at + 4);
    structs.insert({{"CodeBlob::_size", 8}, {"CodeBlob::_frame_size", 12}});
    const auto pair = [](std::uint64_t first, std::uint64_t second) { return second << 32U | first; };
    put_bytes(kNames, {"nmethod\0Interpreter", 19});
    put(kCode,
        {1, kNames, pair(0xf8, 4), method(1), pair(5, 0x40), pair(0x70, 0x80), pair(0x90, 0xa0), pair(0xb0, 0), 7});
    // push rbp; sub rsp, 16. And past the call: add rsp, 16; pop rbp; ret.
    put_bytes(kCompiled + 0x40, "\x55\x48\x83\xec\x10");
    put_bytes(kCallSite + 4, "\x48\x83\xc4\x10\x5d\xc3");
    put(kCompiled + 0x80, {method(1), method(2)});
    put_bytes(kScopes, {"\0\0\1\3\1\2\1", 7});
    put(kCompiled + 0xa0, {pair(0x10, 4), pair(0x30, 0)});
    put(kCode + 0x100, {1, kNames + 8, 0x78});
  }

  void add_thread() {
    describe("JavaThread", {"_stack_base", "_stack_size", "_next", "_anchor"});
    describe("JavaFrameAnchor", {"_last_Java_sp", "_last_Java_pc", "_last_Java_fp"});
    describe("JavaCallWrapper", {"_anchor"});
    put(kThread, {kEntryFp + 0x40, kEntryFp + 0x40 - kStack, 0, kSp});
    put(kSp - 8, {kCallSite, 0, 0, kRunFp, kInterpreter});
    put(kRunFp - 0x40, {method(0) + 42, 0, 0, 0, 0, method(0), 0, kRunFp + 16, kEntryFp, kCallStub});
    put(kEntryFp - 0x30, {kEntryFp + 16});
    put(kEnd, {0});
  }

  Descriptor file_{memfd_create("jvm", MFD_CLOEXEC)};
};

}  // namespace whylag::test
