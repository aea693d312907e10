#pragma once

#include "runtimes/python/objects.h"
#include "whylag/events.h"

namespace whylag::clients::python {

bool is_consumer(runtimes::python::Objects& objects, runtimes::Address object);

// Reads the books of one of aiokafka's or kafka-python's consumers.
class ConsumerReader {
 public:
  using Address = runtimes::Address;

  // Nothing until it has been started.
  static std::optional<ConsumerReader> open(runtimes::python::Objects& objects, Address consumer);
  // Nothing if a part is missing, as while its assignment changes.
  std::optional<ClientState> read(runtimes::python::Objects& objects);
  [[nodiscard]] bool is_closed(runtimes::python::Objects& objects) const;

 private:
  struct Assignment {
    Address states = 0;  // a dict, by partition
    bool is_changing = false;
  };

  [[nodiscard]] Assignment assignment(runtimes::python::Objects& objects) const;
  std::int32_t fetch_epoch(runtimes::python::Objects& objects);

  ClientState settings_;
  bool is_asyncio_ = false;
  bool reads_committed_ = false;
  Address consumer_ = 0;
  Address subscription_ = 0;
  Address fetcher_ = 0;
  Address coordinator_ = 0;
  std::vector<std::uint64_t> sessions_epochs_;  // when all had last moved on
  std::int32_t rounds_of_answers_ = 0;
};

}  // namespace whylag::clients::python
