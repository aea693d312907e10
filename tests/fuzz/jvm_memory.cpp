// A JVM's memory: as changes to a sound one, between two samples of its thread, and as its tables of structures.
#include "support/model_jvm.h"

namespace {

using namespace whylag;
using test::ModelJvm;

constexpr std::size_t kRegisterBytes = 6;
constexpr std::size_t kChangeBytes = 4;

runtimes::Address address_in(Bytes input, std::size_t at) {
  return ModelJvm::kStart + value_in<std::uint16_t>(input, at) % (ModelJvm::kEnd - ModelJvm::kStart);
}

void read_stack(const ModelJvm& jvm, runtimes::FrameReader& reader, const wl_frame_registers& registers) {
  const wl_stack_links links = test::links_of(jvm.memory(), reader.guide(), registers);
  const runtimes::Frames read = reader.read(std::chrono::steady_clock::now(), links);
  if (links.count > WL_STACK_WORDS || join({}, read).frames.size() > WL_STACK_FRAMES) std::abort();
}

void read_as_changes(Bytes input) {
  ModelJvm jvm;
  const wl_frame_registers registers{address_in(input, 0), address_in(input, 2) & ~7U, address_in(input, 4) & ~7U};
  const auto reader = jvm.reader();
  read_stack(jvm, *reader, registers);
  for (std::size_t at = kRegisterBytes; at + kChangeBytes <= input.size(); at += kChangeBytes) {
    const runtimes::Address place = address_in(input, at);
    if (input[at + 1] < 0x80) {
      jvm.put_bytes(place, std::string(input[at + 3] % 4 + 1, static_cast<char>(input[at + 2])));
    } else {
      jvm.put(place & ~7U, {address_in(input, at + 2)});
    }
  }
  read_stack(jvm, *reader, registers);
  if (const auto later = jvm.reader()) read_stack(jvm, *later, registers);
}

void read_as_tables(Bytes input) {
  ModelJvm jvm;
  jvm.put_bytes(0, std::string{input.begin(), input.end()});
  std::map<std::string, runtimes::Address> exports;
  for (const char* name : {"Structs", "StructEntryArrayStride", "StructEntryFieldNameOffset", "Types",
                           "TypeEntryArrayStride", "IntConstants", "IntConstantEntryArrayStride"})
    exports.emplace(std::string{runtimes::hotspot::kExportPrefix} + name, exports.size() * runtimes::kWordBytes);
  jvm.structs = runtimes::hotspot::read_vm_structs(jvm.memory(), exports);
  if (jvm.reader()) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size % 8 == 0) {
    read_as_tables({data, size});
  } else {
    read_as_changes({data, size});
  }
  return 0;
}
