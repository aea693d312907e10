// Record batches. The input is also planted, compressed by each codec in turn, as the records of a valid batch.
#include "support/batches.h"

#include "protocols/kafka/record_batches.h"

namespace fuzz_batches {
namespace {

void read_and_check(whylag::Bytes records) {
  static whylag::kafka::Inflater inflater;
  for (const auto& batch :
       whylag::kafka::read_record_batches({.aborted = {{1, 2}}, .records = records}, 1, inflater).batches) {
    if (batch.first_offset > batch.last_offset) std::abort();
    for (const auto& record : batch.records) {
      if (record.offset < batch.first_offset || record.offset > batch.last_offset) std::abort();
    }
  }
}

}  // namespace

int run(const std::uint8_t* data, std::size_t size) {
  const whylag::test::Batch batch{{0, 1, 2}, static_cast<whylag::kafka::Codec>(size % 5)};
  read_and_check({data, size});
  read_and_check(batch.around({data, size}));
  read_and_check(batch.around(whylag::test::compress(batch.codec, {data, data + size})));
  return 0;
}

}  // namespace fuzz_batches
