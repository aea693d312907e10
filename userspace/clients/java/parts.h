// The objects of one consumer of kafka-clients, 2.8 to 4.x. A class is known by the end of its name, so a shaded copy
// is too. The consumer itself is often only in a local variable, so its parts are found from what it has started or
// registered.
#pragma once

#include "clients/java/search.h"

namespace whylag::clients::java {

// Any may be null.
struct Parts {
  Object metrics;  // one for each consumer, and every way of finding it leads there
  Object subscriptions;
  Object metadata;
  Object fetcher;
  Object network;      // NetworkClient
  Object coordinator;  // only in the classic protocol
  Object heartbeats;   // the request manager that takes its place in the new one
  Object tags;         // of its metrics
  // The sensors that are recorded then.
  Object poll_beginnings;
  Object poll_ends;
};

// Whether it is the heartbeat thread or the network thread of a consumer.
bool is_clients_thread(const Object& thread);
Parts parts_from_thread(const Object& thread);

// The keys of a consumer's MBeans, which lead to one that has no thread.
struct Beans {
  std::string consumer;
  std::string coordinator;  // where it has a group
  std::string partition;    // any one that it has fetched from
};

// The map of all consumers' MBeans, from ManagementFactory's static fields.
Object consumer_beans(const Object& management_factory);
// Nothing if the map changed as it was read.
std::optional<std::vector<Beans>> beans_by_consumer(const Object& all_beans);
Parts parts_from_beans(const Object& all_beans, const Beans& beans);

// A KafkaConsumer's delegate, or until 3.6 that itself. Null for any other object.
Object as_consumer(const Object& object);
// In the classic protocol nothing that can be found keeps the fetcher, but a fetch's callback has it.
Object fetcher_of_fetch_in_flight(const Parts& parts);
// Does nothing unless it is this consumer's.
void add_fetcher(Parts& parts, const Object& fetcher);
// The thread that is waiting inside a call to the consumer, if one is.
Object thread_inside(const Parts& parts);
// Of its connections to brokers.
std::vector<int> descriptors_of(const Parts& parts);

}  // namespace whylag::clients::java
