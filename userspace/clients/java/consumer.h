#pragma once

#include "clients/java/books.h"
#include "runtimes/hotspot/java_threads.h"

namespace whylag::clients::java {

// What leads to the consumers of one JVM.
struct Roots {
  explicit Roots(const runtimes::hotspot::Jvm& jvm)
      : heap(jvm), threads(jvm, heap), factory_(jvm, "java/lang/management/ManagementFactory") {}

  // Each class is read once, whenever this is called.
  void search_new_classes() { factory_.find(); }
  Object beans() { return consumer_beans(heap.statics_of(factory_.find())); }

  runtimes::hotspot::Heap heap;
  runtimes::hotspot::JavaThreads threads;

 private:
  runtimes::hotspot::ClassSearch factory_;
};

// The client's clock is the wall's. One time of its own is always the same instant, even after that clock is set.
class SteadyTime {
 public:
  std::optional<Instant> of(std::optional<WallTime> time);

 private:
  std::optional<WallTime> last_;
  std::optional<Instant> converted_;
};

// One consumer, from one collection to the next.
class Consumer {
 public:
  struct Ways {
    std::optional<runtimes::hotspot::JavaThread> thread;
    Beans beans;
  };

  Consumer(Roots& roots, ClientHandle handle) : roots_(&roots), handle_(handle) {}

  // These two are for use within a reading of the heap. It has no metrics once it has been closed.
  const Parts& parts();
  const Parts& find_parts_again();

  std::optional<ClientState> read();
  void follow(Ways found);
  void keep_fetcher(runtimes::Address address);
  [[nodiscard]] bool has_fetcher() const { return fetcher_ != 0; }

  Ways ways;
  TaskId seen_poller{};  // it was inside a call
  TaskId likely_poller{};

 private:
  struct Reading {
    std::optional<Books> books;
    std::optional<FetchSettings> settings;
    runtimes::Address fetcher = 0;
    TaskId inside{};
  };

  Reading read_parts();

  Roots* roots_;
  ClientHandle handle_;
  Parts parts_;
  Topics topics_;
  std::optional<std::uint32_t> parts_found_after_;  // that many collections
  runtimes::Address fetcher_ = 0;
  std::optional<FetchSettings> settings_;
  SteadyTime last_poll_;
  SteadyTime throttled_until_;
};

}  // namespace whylag::clients::java
