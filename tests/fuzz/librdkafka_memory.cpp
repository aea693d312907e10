// A librdkafka consumer's memory, as changes to a sound one: before it is opened, or between two readings.
#include <sys/mman.h>

#include "clients/librdkafka/consumer.h"

namespace fuzz_librdkafka_memory {
namespace {

using namespace whylag;

constexpr std::uint64_t kStart = 0x10000;
constexpr std::size_t kWords = 512;
constexpr std::size_t kChangeBytes = 4;

// In words.
enum Place : std::uint16_t {
  kClient = 0,
  kGroup = 32,
  kQueue = 64,
  kName = 90,
  kList = 96,
  kEntries = 100,
  kTopic = 120,
  kOperations = 140,
  kLink = 170,
  kPartition = 180
};

constexpr std::uint64_t address_of(std::size_t word) { return kStart + word * sizeof(std::uint64_t); }

std::vector<std::uint64_t> sound_consumer() {
  std::vector<std::uint64_t> words(kWords);
  for (const auto& [from, to] : std::initializer_list<std::pair<int, int>>{{kClient + 2, kGroup},
                                                                           {kClient + 4, kName},
                                                                           {kClient + 5, kName},
                                                                           {kClient + 20, kQueue},
                                                                           {kClient + 21, kList},
                                                                           {kGroup, kName},
                                                                           {kGroup + 1, kName},
                                                                           {kGroup + 3, kName},
                                                                           {kGroup + 9, kQueue},
                                                                           {kGroup + 20, kClient},
                                                                           {kQueue + 17, kClient},
                                                                           {kName + 1, kName + 2},
                                                                           {kList + 1, kEntries},
                                                                           {kEntries + 7, kLink},
                                                                           {kLink, kPartition},
                                                                           {kTopic + 11, kName},
                                                                           {kOperations + 20, kPartition},
                                                                           {kPartition + 12, kTopic},
                                                                           {kPartition + 35, kOperations},
                                                                           {kPartition + 80, kGroup}})
    words[from] = address_of(to);
  words[kClient + 14] = 1;
  words[kName] = 1;
  words[kName + 1] += 2;
  words[kName + 2] = 'a' << 16U;
  words[kList] = 0x2'0000'0001;
  words[kTopic] = 0x544b5249;
  words[kPartition + 84] = 0x2000;
  return words;
}

void store(const Descriptor& file, const std::vector<std::uint64_t>& words) {
  if (pwrite(file.get(), words.data(), words.size() * sizeof(words[0]), kStart) < 0) std::abort();
}

}  // namespace

int run(const std::uint8_t* data, std::size_t size) {
  const Bytes input{data, size};
  const Descriptor file{memfd_create("librdkafka", 0)};
  const clients::ClientMemory memory{Descriptor{dup(file.get())}};
  const ClientHandle client{address_of(kClient)};
  auto words = sound_consumer();
  store(file, words);
  auto earlier = clients::librdkafka::ConsumerReader::open(memory, client).value();
  if (earlier.read().value().partitions.at(0).position != 0) std::abort();

  for (std::size_t at = 0; at + kChangeBytes <= size; at += kChangeBytes) {
    const auto value = value_in<std::uint16_t>(input, at + 2);
    const std::array values{address_of(value % kWords), std::uint64_t{value}, -std::uint64_t{value},
                            value * std::uint64_t{0x1'0000'0001}};
    words[value_in<std::uint16_t>(input, at) % kWords] = values.at(input[at + 1] >> 6U);
  }
  store(file, words);
  std::ignore = memory.identify(client);
  std::ignore = earlier.read();
  if (auto later = clients::librdkafka::ConsumerReader::open(memory, client)) std::ignore = later->read();
  return 0;
}

}  // namespace fuzz_librdkafka_memory
