#include "capture/reader.h"

#include <fmt/format.h>

#include <cerrno>
#include <msgpack.hpp>

#include "capture/decoder.h"
#include "capture/inflater.h"

namespace whylag::capture {
namespace {

constexpr std::size_t kBytesAtOnce = 1 << 17;
// The Kafka decoder passes no message with more elements or a longer string. The schema nests less deeply.
constexpr std::size_t kMostElements = 500'000;
constexpr std::size_t kLongestString = kMostEntryBytes;
constexpr std::size_t kDeepestNesting = 16;
// With these, sums and differences of times fit in 64 bits of nanoseconds.
constexpr Duration kLongestUptime = std::chrono::years{20};
constexpr Duration kLatestDate = std::chrono::years{140};

Result<> check_preamble(int file) {
  std::string preamble(kMagic.size() + 1, '\0');
  const ssize_t size = read(file, preamble.data(), preamble.size());
  if (size < 0) return fail(describe_errno(errno) + ".");
  if (size < std::ssize(preamble) || !preamble.starts_with(kMagic))
    return fail("it is not a capture. Make one with `whylag report --record FILE`.");
  const auto version = static_cast<std::uint8_t>(preamble.back());
  if (version == kVersion) return {};
  if (version < kVersion) return damaged("it has no format version");
  return fail(fmt::format("its format is version {}, and this whylag reads version {}. Use a newer whylag.", version,
                          kVersion));
}

// Inflating is much quicker than replaying, so a wrong checksum or an excessive size is found first. Not in a pipe.
Result<> check_frame(int file) {
  const off_t start = lseek(file, 0, SEEK_CUR);
  if (start < 0) return {};
  Inflater inflater{file};
  std::vector<char> unused(kBytesAtOnce);
  Result<std::size_t> size;
  do {
    size = inflater.read(unused);
  } while (size && *size > 0);
  if (!size) return fail(size.error());
  lseek(file, start, SEEK_SET);
  return {};
}

bool is_plausible(const Clocks& start) {
  const auto is_within = [](auto time, Duration most) {
    return time.time_since_epoch() >= Duration::zero() && time.time_since_epoch() <= most;
  };
  return is_within(start.monotonic, kLongestUptime) && is_within(start.wall, kLatestDate);
}

}  // namespace

class Reader::Stream {
 public:
  explicit Stream(Descriptor file) : file_(std::move(file)) {}

  // Null at the end of the file. The value is valid until the next call.
  Result<const msgpack::object*> next() {
    try {
      while (!unpacker_.next(value_)) {
        if (unpacker_.message_size() > kMostEntryBytes) return damaged("an event passes the limit of 16 MiB");
        unpacker_.reserve_buffer(kBytesAtOnce);
        const auto size = inflater_.read({unpacker_.buffer(), kBytesAtOnce});
        if (!size) return fail(size.error());
        if (*size == 0) return nullptr;
        unpacker_.buffer_consumed(*size);
      }
    } catch (const msgpack::unpack_error& error) {
      return damaged(error.what());
    }
    return &value_.get();
  }

  Decoder& decoder() { return decoder_; }

 private:
  Descriptor file_;
  Inflater inflater_{file_.get()};
  msgpack::unpacker unpacker_{[](msgpack::type::object_type, std::size_t, void*) { return false; }, nullptr,
                              kBytesAtOnce,
                              msgpack::unpack_limit{kMostElements, 0, kLongestString, 0, 0, kDeepestNesting}};
  msgpack::object_handle value_;
  Decoder decoder_;
};

Reader::Reader(Descriptor file) : stream_(std::make_unique<Stream>(std::move(file))) {}
Reader::Reader(Reader&& other) noexcept = default;
Reader& Reader::operator=(Reader&& other) noexcept = default;
Reader::~Reader() = default;

Result<Reader> Reader::open(Descriptor file) {
  const auto checked = check_preamble(file.get()).and_then([&] { return check_frame(file.get()); });
  if (!checked) return fail(checked.error());
  Reader reader{std::move(file)};
  const auto packed = reader.stream_->next();
  if (!packed) return fail(packed.error());
  if (*packed == nullptr) return fail("it was cut off before its first event. Copy or record it again.");
  auto header = reader.stream_->decoder().decode_header(**packed);
  if (!header || !is_plausible(header->start)) return damaged("its header is not valid");
  reader.header_ = std::move(*header);
  return reader;
}

Result<std::optional<Entry>> Reader::next() {
  const auto packed = stream_->next();
  if (!packed) return fail(packed.error());
  if (*packed == nullptr) return std::nullopt;
  auto entry = stream_->decoder().decode_entry(**packed);
  if (!entry) return fail("it holds an event that this whylag does not know. It is damaged, or needs a newer whylag.");
  if (time_of(*entry) > header_.start.monotonic + kLongestWindow) return damaged("it covers more than a year");
  return entry;
}

}  // namespace whylag::capture
