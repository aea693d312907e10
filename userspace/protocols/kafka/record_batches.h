#pragma once

#include <vector>

#include "protocols/kafka/compression.h"
#include "protocols/kafka/fetch.h"

namespace whylag::kafka {

struct Batches {
  std::vector<FetchedBatch> batches;
  std::uint64_t errors = 0;
};

// A last batch that the broker cut off is normal, and is left out: the client fetches it again.
Batches read_record_batches(const FetchedPartition& data, Offset fetch_offset, Inflater& inflater);

}  // namespace whylag::kafka
