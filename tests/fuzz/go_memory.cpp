// A Go process's code, tables, types, goroutines, maps and channels, as changes to small sound ones.
#include <sys/mman.h>

#include "clients/go/duties.h"
#include "runtimes/go/samples.h"
#include "runtimes/go/task_reader.h"

namespace fuzz_go_memory {
namespace {

using namespace whylag;
using namespace runtimes::go;
using runtimes::Address;
using Kind = Type::Kind;

// An address is an offset in its bytes, which are also its file.
class ModelGo {
 public:
  ModelGo() {
    const Address number = add_type("int", Kind::last_signed, 8);
    const auto numbers = [&](std::initializer_list<const char*> names) {
      Fields fields;
      for (const char* name : names) fields.emplace_back(name, number);
      return fields;
    };
    const auto with = [](Fields fields, const Fields& more) {
      fields.insert(fields.end(), more.begin(), more.end());
      return fields;
    };
    const Address wait = add_struct("runtime.sudog", numbers({"g", "waitlink", "c", "elem", "next"}));
    const Address queue = add_struct("queue", {{"first", add_type("*wait", Kind::pointer, 8, {wait})}});
    const Address hchan = add_struct("runtime.hchan", with(numbers({"qcount", "dataqsiz", "buf", "recvx"}),
                                                           {{"elemtype", add_type("*int", Kind::pointer, 8, {number})},
                                                            {"sendq", queue},
                                                            {"lock", add_struct("mutex", numbers({"key"}))}}));
    const Address g = add_struct("runtime.g", with({{"stack", add_struct("stack", numbers({"lo", "hi"}))},
                                                    {"sched", add_struct("gobuf", numbers({"sp", "pc", "g"}))}},
                                                   numbers({"atomicstatus", "goid", "waiting", "m", "syscallsp",
                                                            "syscallpc", "trackingSeq", "gopc", "startpc", "timer"})));
    const Address m = add_struct("runtime.m", numbers({"syscalltick", "ncgocall"}));
    const Address polled = add_struct("runtime.pollDesc", numbers({"rg", "fd", "self"}));
    std::vector<std::uint32_t> index;
    for (const auto& [name, type] :
         Fields{{"*runtime.g", g}, {"*runtime.m", m}, {"*runtime.pollDesc", polled}, {"*runtime.sudog", wait}})
      index.push_back(static_cast<std::uint32_t>(add_type(name, Kind::pointer, 8, {type})));
    module = {.text = kText,
              .text_in_file = kText,
              .types_end = kBytes,
              .type_index = add(index),
              .type_count = index.size()};

    const Address eight = add_type("[8]int", Kind::array, 64, {number});
    const Address bucket =
        add_struct("bucket", {{"topbits", number}, {"keys", eight}, {"elems", eight}, {"overflow", number}});
    const Address slots = add_type("[8]slot", Kind::array, 128, {add_struct("slot", numbers({"key", "elem"}))});
    const Address group = add_struct("group", {{"ctrl", number}, {"slots", slots}});
    root_type = add_struct("root", {{"buckets", add_type("map", Kind::map, 8, {number, number, bucket})},
                                    {"swiss", add_type("map", Kind::map, 8, {number, number, group})},
                                    {"any", add_type("any", Kind::interface, 16)},
                                    {"text", add_type("string", Kind::string, 16)},
                                    {"slice", add_type("[]int", Kind::slice, 24, {number})}});
    const auto one_entry = [&](std::uint64_t marks) { return add_words({marks}, 18); };
    const Address table_of_groups = add_words({1, 0, one_entry(0x8080808080808001), 0});
    const Address pair = add_words({7, 8});
    root = add_words({add_words({1, 0, one_entry(5)}, 6), add_words({1, 0, add_words({table_of_groups}), 1}, 6), number,
                      pair, pair, 1, pair, 2, 2});

    // One goroutine, in the poller under a poll under main.main.
    const Address main = add_words({}, 15);
    const Address descriptor = add_words({main, 3, bytes.size()});
    const Address stack = add_words({descriptor, 0, entry(4) + 9, 0, 0, entry(5) + 9, root, 0, entry(6) + 1, 0});
    channel = add_words({2, 2, pair, 1, number, add_words({0, 0, 0, pair, 0}), 0});
    put(main, std::array<Address, 8>{stack, stack + 80, stack, entry(3) + 9, main, 4, 1,
                                     add_words({main, 0, channel, 0, 0})});
    const Address all = add_words({add_words({main}), 1, 1});
    for (Address word = 0; word < 3; ++word) put_relative(entry(1) + 7 * word, {0x48, 0x8d, 0x05}, all + 8 * word);
    put_relative(entry(2), {0x48, 0x8d, 0x05}, hchan);
    put_relative(entry(5) + 4, {0xe8}, entry(4));
    put_relative(entry(5) + 9, {0xe9}, entry(5) + 4);
    add_table();
  }

  template <typename Value>
  void put(Address address, const Value& value) {
    if (address + sizeof(value) <= bytes.size()) std::memcpy(&bytes[address], &value, sizeof(value));
  }
  static Address entry(std::uint64_t function) { return kText + function * kFunctionBytes; }

  std::vector<std::uint8_t> bytes = std::vector<std::uint8_t>(entry(7), 0x90);
  Module module;
  runtimes::ElfFile::Section table;
  Address root_type = 0;
  Address root = 0;
  Address channel = 0;

 private:
  using Fields = std::vector<std::pair<std::string, Address>>;
  static constexpr Address kText = 32;
  static constexpr std::uint32_t kFunctionBytes = 32;
  static constexpr std::uint64_t kBytes = 8192;

  template <typename Range>
  Address add(const Range& values) {
    const Address address = bytes.size();
    for (const std::byte byte : std::as_bytes(std::span{values})) bytes.push_back(static_cast<std::uint8_t>(byte));
    bytes.resize((bytes.size() + 7) / 8 * 8);
    return address;
  }
  Address add_words(std::vector<Address> words, std::size_t least = 0) {
    words.resize(std::max(words.size(), least));
    return add(words);
  }
  Address add_name(const std::string& name) { return add(std::string{'\0', static_cast<char>(name.size())} + name); }
  Address add_type(const std::string& name, Kind kind, std::uint64_t size, std::array<Address, 3> more = {}) {
    const Address pointer_bytes = kind == Kind::pointer || kind == Kind::map ? 8 : 0;
    return add_words(
        {size, pointer_bytes, static_cast<Address>(kind) << 56U, 0, 0, add_name(name), more[0], more[1], more[2]});
  }
  Address add_struct(const std::string& name, const Fields& fields) {
    std::vector<Address> words;
    std::uint64_t size = 0;
    for (const auto& [field, type] : fields) {
      words.insert(words.end(), {add_name(field), type, size});
      size += value_in<std::uint64_t>(bytes, type);
    }
    return add_type(name, Kind::structure, size, {add_name("runtime"), add(words), fields.size()});
  }
  void put_relative(Address address, std::initializer_list<std::uint8_t> opening, Address target) {
    for (const std::uint8_t byte : opening) put(address++, byte);
    put(address, static_cast<std::uint32_t>(target - address - 4));
  }

  // Every function has a frame of 16 bytes, one pointer in it, and one inlined call from its fifth byte on.
  void add_table() {
    const auto data = [&](const std::vector<std::uint32_t>& words) { return static_cast<std::uint32_t>(add(words)); };
    const std::uint32_t map = data({1, 1, 1});
    const std::uint32_t inlined = data({0, 1, 0, 0});
    const Address header = add_words({}, 9);
    std::string names{"\0runtime.inlined\0", 17};
    std::vector<std::uint32_t> index;
    std::vector<std::uint32_t> records;
    for (const char* name : {"runtime.deferreturn", "runtime.allgadd", "runtime.makechan", "runtime.netpollblock",
                             "github.com/segmentio/kafka-go.(*Reader).FetchMessage", "main.main", "runtime.goexit"}) {
      const auto offset = static_cast<std::uint32_t>(index.size() / 2 * kFunctionBytes);
      index.insert(index.end(), {offset, static_cast<std::uint32_t>(64 + 4 * records.size())});
      records.insert(records.end(), {offset, static_cast<std::uint32_t>(names.size()), 0, 0, 1, 4, 1, 3, 0, 0,
                                     4U << 24U, 0, 4, 7, map, map, ~0U, inlined});
      names.append(name).push_back('\0');
    }
    index.insert(index.end(), {7 * kFunctionBytes, 0});
    const std::array<Address, 9> words{0x08010000fffffff1,
                                       7,
                                       1,
                                       0,
                                       add(names) - header,
                                       add_words({0}) - header,
                                       add(std::string{"/app/main.go"}) - header,
                                       add(std::vector<std::uint8_t>{0, 34, 32, 0, 2, 32, 0, 0, 4, 2, 28, 0}) - header,
                                       add(index) - header};
    add(records);
    put(header, words);
    table = {header, header, bytes.size() - header};
  }
};

// How much of it could be read.
std::size_t read_all(const ModelGo& model) {
  const Descriptor file{memfd_create("go", 0)};
  if (write(file.get(), model.bytes.data(), model.bytes.size()) < 0) std::abort();
  const auto memory = [&] { return runtimes::Memory{Descriptor{dup(file.get())}}; };
  const auto process = std::make_shared<Process>(memory(), memory(), model.table, model.module);
  std::size_t count = 0;
  const auto* root_type = process->types().at(model.root_type);
  const Value root{process->types(), root_type, model.root};
  for (const char* name : {"buckets", "swiss", "any", "text", "slice"}) {
    const Value field = root[name].target();
    count += field.entries().value_or(Value::Entries{}).size() + field.text().value_or("").size() +
             field.elements().value_or(std::vector<Value>{}).size() + (field.number() ? 1 : 0);
  }
  count += process->channel_at(model.channel).queued(300).value_or(std::vector<Value>{}).size();
  count +=
      name_sample(process->code(), std::array<__u64, 2>{ModelGo::entry(5), ModelGo::entry(6) + 1}).own.frames.size();
  if (!process->is_recognised()) return count;
  GoroutineReader reader{process};
  clients::go::Duties duties{*process};
  for (const auto& listed : reader.list()) {
    const auto task = reader.read(listed.id);
    if (reader.just_read(listed.id) == nullptr) continue;
    Goroutine goroutine = *reader.just_read(listed.id);
    count += task->frames.frames.size() + (task->descriptor == 3 ? 1 : 0);
    for (; !goroutine.activations.empty(); goroutine.activations.erase(goroutine.activations.begin())) {
      count += process->candidates_in(goroutine, goroutine.activations.front(), root_type).size();
      count += duties.duty_of(goroutine) == Duty::unknown ? 0 : 1;
    }
  }
  return count;
}

}  // namespace

int run(const std::uint8_t* data, std::size_t size) {
  // Six from its values, three things queued, two frames of a sample and two of the goroutine, its socket and its
  // duties.
  constexpr std::size_t kWhole = 6 + 3 + 2 + 2 + 1 + 3;
  static const ModelGo sound;
  static const bool is_whole = read_all(sound) >= kWhole;
  if (!is_whole) std::abort();
  ModelGo model = sound;
  const Bytes input{data, size};
  for (std::size_t at = 0; at + 5 <= size; at += 5) {
    const Address place = value_in<std::uint16_t>(input, at) % model.bytes.size();
    const auto value = value_in<std::uint16_t>(input, at + 2);
    switch (input[at + 4] % 4) {
      case 0: model.put(place, static_cast<std::uint8_t>(value)); break;
      case 1: model.put(place & ~7U, Address{value % model.bytes.size() & ~7U}); break;
      case 2: model.put(place & ~7U, Address{value} << input[at + 4] / 4U); break;
      default: model.put(place & ~7U, ~Address{value});
    }
  }
  read_all(model);
  return 0;
}

}  // namespace fuzz_go_memory
