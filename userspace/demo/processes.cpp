#include "demo/processes.h"

#include <array>
#include <iostream>

namespace whylag::demo {

Client make_client(rd_kafka_type_t type, const std::map<std::string, std::string>& properties) {
  std::array<char, 512> error{};
  rd_kafka_conf_t* configuration = rd_kafka_conf_new();
  bool is_valid = rd_kafka_conf_set(configuration, "log_level", "0", error.data(), error.size()) == RD_KAFKA_CONF_OK;
  for (const auto& [name, value] : properties) {
    is_valid = is_valid && rd_kafka_conf_set(configuration, name.c_str(), value.c_str(), error.data(), error.size()) ==
                               RD_KAFKA_CONF_OK;
  }
  Client client{is_valid ? rd_kafka_new(type, configuration, error.data(), error.size()) : nullptr, rd_kafka_destroy};
  if (!client) {
    std::cerr << "whylag: librdkafka: " << error.data() << '\n';
    _exit(1);
  }
  return client;
}

// The embedded broker holds an empty fetch for the whole wait. It holds a first join for 3 s, which a session must
// outlast, and makes a later rebalance last for the session less a second.
Client join_group(const std::string& broker) {
  Client consumer = make_client(RD_KAFKA_CONSUMER, {{"bootstrap.servers", broker},
                                                    {"group.id", "billing"},
                                                    {"fetch.wait.max.ms", "20"},
                                                    {"session.timeout.ms", "3200"},
                                                    {"heartbeat.interval.ms", "200"},
                                                    {"auto.commit.interval.ms", "100"}});
  rd_kafka_topic_partition_list_t* topics = rd_kafka_topic_partition_list_new(1);
  rd_kafka_topic_partition_list_add(topics, kTopic, RD_KAFKA_PARTITION_UA);
  rd_kafka_subscribe(consumer.get(), topics);
  rd_kafka_topic_partition_list_destroy(topics);
  return consumer;
}

sockaddr_in loopback(std::uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
}

}  // namespace whylag::demo
