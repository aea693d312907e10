// A Python's objects, frames, tasks and bytecode, in memory where most words point to others.
#include <sys/mman.h>

#include "clients/python/consumer.h"
#include "runtimes/python/asyncio.h"
#include "runtimes/python/bytecode.h"
#include "runtimes/python/sockets.h"
#include "runtimes/python/threads.h"

namespace fuzz_python_tasks {
namespace {

using namespace whylag;
using namespace whylag::runtimes;

constexpr std::size_t kObjects = 32;
constexpr std::size_t kObjectWords = 32;
constexpr std::size_t kChangeBytes = 4;
constexpr std::array kTypeNames{"dict",
                                "tuple",
                                "set",
                                "str",
                                "int",
                                "coroutine",
                                "_asyncio.Task",
                                "Handle",
                                "method",
                                "function",
                                "module",
                                "coroutine_wrapper",
                                "StreamReaderProtocol",
                                "AIOKafkaConsumer",
                                "KafkaConsumer",
                                "SubscriptionState",
                                "Fetcher",
                                "TopicPartitionState",
                                "member_descriptor"};
constexpr std::array kTexts{"asyncio.tasks", "_all_tasks",         "_scheduled_tasks", "data",        "_selector",
                            "_fd_to_key",    "_protocol",          "_waiter",          "threading",   "_active",
                            "_name",         "_subscription",      "_fetcher",         "_client",     "cluster",
                            "_brokers",      "_fetch_max_wait_ms", "_fetch_min_bytes", "_assignment", "_tp_state",
                            "_position"};
constexpr std::size_t kTypeWords = 48;
constexpr std::size_t kFirstType = (kObjects + kTexts.size()) * kObjectWords;

Address object_at(std::size_t index) { return index % (kObjects + kTexts.size()) * kObjectWords * kWordBytes; }
Address type_at(std::size_t index) { return (kFirstType + index % kTypeNames.size() * kTypeWords) * kWordBytes; }

// The objects that the input changes, then strings, then types.
std::vector<Address> first_words(int minor) {
  std::vector<Address> words(kFirstType + kTypeNames.size() * kTypeWords);
  for (std::size_t i = 0; i < kObjects; ++i) {
    for (std::size_t word = 2; word < kObjectWords; ++word)
      words[i * kObjectWords + word] = word < 4 ? 2 : object_at(i + word);
    words[i * kObjectWords + 1] = type_at(i);
  }
  for (std::size_t i = 0; i < kTexts.size(); ++i) {
    const auto text = std::span{words}.subspan((kObjects + i) * kObjectWords);
    text[1] = type_at(3);
    text[2] = std::strlen(kTexts.at(i));
    text[4] = 0x64;
    std::memcpy(&text[minor < 12 ? 6 : 5], kTexts.at(i), text[2]);
  }
  for (std::size_t i = 0; i < kTypeNames.size(); ++i) {
    const auto type = std::span{words}.subspan(type_at(i) / kWordBytes);
    type[3] = type_at(i) + 40 * kWordBytes;
    type[4] = std::array{23, 24, 22, 22, 18, 21}.at(minor - python::kOldestMinor) * kWordBytes;
    type[21] = i % 2 == 0 ? 0 : 0x14;
    type[36] = 4 * kWordBytes;
    std::memcpy(&type[40], kTypeNames.at(i), std::strlen(kTypeNames.at(i)));
  }
  return words;
}

}  // namespace

int run(const std::uint8_t* data, std::size_t size) {
  if (size < 2) return 0;
  const Bytes input{data, size};
  const int minor = python::kOldestMinor + input[0] % 6;
  auto words = first_words(minor);
  for (std::size_t at = 2; at + kChangeBytes <= size; at += kChangeBytes) {
    const auto value = value_in<std::uint16_t>(input, at + 2);
    const std::array values{object_at(value), type_at(value), Address{value}, value * Address{0x1'0001'0001'0001}};
    words[value_in<std::uint16_t>(input, at) % (kObjects * kObjectWords)] = values.at(input[at + 1] >> 6U);
  }
  Descriptor file{memfd_create("python", 0)};
  if (write(file.get(), words.data(), words.size() * kWordBytes) < 0) std::abort();
  const Memory memory{std::move(file)};
  const python::Layout layout{
      minor, {32, 40, 48, 56, 0, 0, 64, 32, 56, minor < 11 ? 0U : 70U, 40}, type_at(0), 48, 16, 56, 64, 0, 40, 0};
  python::Objects objects{memory, layout};
  const Address object = object_at(input[1]);

  std::ignore = python::bytecode_of(objects, object);
  std::ignore = objects.elements_of_set(object);
  if (python::activations_of_thread(objects, object).size() > python::kMostActivations) std::abort();
  std::ignore = python::generator_at(objects, object);
  std::ignore = python::AwaitedSockets{objects}.descriptor_for(object, object_at(1));
  std::ignore = python::references_in(objects, {object}, kObjectWords);
  std::ignore = objects.slot_of(object, "data");
  if (auto consumer = clients::python::ConsumerReader::open(objects, object)) std::ignore = consumer->read(objects);
  python::Threads threads{Pid{}, objects};
  std::ignore = threads.state_of(Tid{1});
  std::ignore = threads.name_of(object);
  std::ignore = threads.holder_of_gil(object);
  python::AsyncioTasks tasks{objects};
  for (const ListedTask& each : tasks.list({{Tid{1}, object}})) std::ignore = tasks.read(each.id);
  return 0;
}

}  // namespace fuzz_python_tasks
