// The demo's two processes, and what they agree on.
#pragma once

#include <librdkafka/rdkafka.h>
#include <netinet/in.h>

#include <map>
#include <memory>
#include <string>

#include "demo/child.h"

namespace whylag::demo {

inline constexpr const char* kTopic = "orders";

// What an order asks for. Any other order needs only a quick lookup.
inline constexpr std::string_view kRareProduct = "rare-product";
inline constexpr std::string_view kForeignCurrency = "foreign-currency";

struct Addresses {
  std::string broker;
  std::uint16_t pricing_port = 0;
};

// The broker, the producer, the pricing service and a second member. Sends "BROKER PORT", then waits for "begin".
void run_servers(const Channel& parent);
// Sends "ready" once it has handled a record.
void run_consumer(const Channel& parent, const Addresses& addresses, const std::string& rates_file);

using Client = std::unique_ptr<rd_kafka_t, decltype(&rd_kafka_destroy)>;

// These end the process on failure, which its parent reports.
Client make_client(rd_kafka_type_t type, const std::map<std::string, std::string>& properties);
Client join_group(const std::string& broker);

sockaddr_in loopback(std::uint16_t port);

}  // namespace whylag::demo
