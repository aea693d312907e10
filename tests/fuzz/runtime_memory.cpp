// A JVM's memory: as changes to a sound one, between two samples of its thread, and as its tables of structures.
// Or a Python's memory, and a table of lines. Or a Node's.
#include "runtimes/node/sleep_reader.h"
#include "runtimes/node/stack_reader.h"
#include "runtimes/python/lines.h"
#include "runtimes/python/stack_reader.h"
#include "support/model_jvm.h"

namespace fuzz_runtime_memory {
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

// As changes to words, most of which then point into the memory. The runtime is at address 0.
void read_as_python(Bytes input) {
  const int minor = 9 + input[0] % 6;
  runtimes::python::line_offset_at(minor, input.subspan(2), input[1]);
  // A thread, its frame, that frame's code, and the code's name.
  std::vector<std::uint64_t> words{16, 0, 48, 0, 0, 0, 72, 0, 0, 96, 0, 0, 0, 0, 1, 0, 0x65, 'a', 'a'};
  words.resize(128);
  for (std::size_t at = 2; at + 1 < input.size(); at += 2) {
    const std::uint64_t word = input[at + 1];
    words[input[at] % words.size()] = word % 2 == 0 ? 4 * word : word;
  }
  Descriptor file{memfd_create("python", 0)};
  if (write(file.get(), words.data(), words.size() * runtimes::kWordBytes) < 0) std::abort();
  const runtimes::Memory memory{Descriptor{dup(file.get())}};
  // Small offsets, where the memory shows no layout of its own, so that a short input has frames.
  const runtimes::python::Layout small{minor, {0, 8, 16, 0, 0, 0, 8, 0, 8, minor < 11 ? 0U : 16U, 0}, 0, 0, 8, 16, 0};
  runtimes::python::StackReader reader{runtimes::Memory{std::move(file)},
                                       runtimes::python::layout_of(memory, minor, 0, 0).value_or(small)};
  if (reader.read({}, test::links_of(memory, reader.guide(), {})).frames.size() > WL_STACK_FRAMES) std::abort();
}

// As changes to a heap with one function, which a frame at word 4 is running. An odd word is a pointer.
void read_as_node(Bytes input) {
  const auto object = [](std::uint64_t word) { return word * runtimes::kWordBytes + 1; };
  const auto [function, shared, scope, name] = std::array{object(8), object(12), object(16), object(22)};
  std::vector<std::uint64_t> words(128);
  std::ranges::copy(std::array{function, function}, &words[2]);
  std::ranges::copy(std::array{object(30), shared}, &words[8]);
  std::ranges::copy(std::array{object(32), scope}, &words[12]);
  std::ranges::copy(std::array<std::uint64_t, 3>{object(34), 0, name}, &words[16]);
  std::ranges::copy(std::array<std::uint64_t, 3>{object(36), std::uint64_t{1} << 32U, 'f'}, &words[22]);
  std::ranges::copy(std::array<std::uint64_t, 7>{200, 0, 201, 0, 202, 0, 8}, &words[31]);
  for (std::size_t at = 0; at + 1 < input.size(); at += 2)
    words[input[at] % words.size()] = input[at + 1] % 2 == 0 ? input[at + 1] / 2 : object(input[at + 1] / 2);
  Descriptor file{memfd_create("node", 0)};
  if (write(file.get(), words.data(), words.size() * runtimes::kWordBytes) < 0) std::abort();
  const runtimes::Memory memory{Descriptor{dup(file.get())}};
  const runtimes::node::Layout layout{{8, 200, 200, 8, 8}, 201, 202, 100, 16, 8, 0, 1, 8, 201, 100, 202, 201, 200};
  runtimes::node::SleepReader sleeps{{runtimes::Memory{Descriptor{dup(file.get())}}, layout}, 0, 16};
  for (const auto& sleep : sleeps.read(std::chrono::steady_clock::now(), {})) {
    if (sleep.time.length() <= Duration::zero()) std::abort();
  }
  runtimes::node::StackReader reader{runtimes::Memory{std::move(file)}, layout};
  const auto frames = reader.read({}, test::links_of(memory, reader.guide(), {0, 0, 32})).frames;
  if (frames.size() > WL_STACK_FRAMES) std::abort();
}

}  // namespace

int run(const std::uint8_t* data, std::size_t size) {
  if (size < kRegisterBytes) return 0;
  const Bytes input{data + 1, size - 1};
  switch (data[0] % 5) {
    case 0: read_as_tables(input); break;
    case 1: read_as_python(input); break;
    case 2: read_as_node(input); break;
    default: read_as_changes(input);
  }
  return 0;
}

}  // namespace fuzz_runtime_memory
