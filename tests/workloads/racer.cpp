// A librdkafka consumer that does as little as it can. See README.md.
#include <arpa/inet.h>
#include <librdkafka/rdkafka.h>
#include <sys/socket.h>

#include <array>
#include <chrono>
#include <fstream>
#include <iostream>
#include <map>
#include <span>

#include "counter.h"

namespace {

using Arguments = std::map<std::string, std::string>;

std::string now() {
  return std::to_string(std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count());
}

rd_kafka_t* subscribe(Arguments arguments) {
  std::array<char, 512> error{};
  rd_kafka_conf_t* configuration = rd_kafka_conf_new();
  arguments.insert({{"bootstrap.servers", arguments["brokers"]},
                    {"group.id", arguments["group"]},
                    {"auto.offset.reset", "earliest"}});
  for (const auto& [name, value] : arguments) {
    if (name.find('.') != std::string::npos &&
        rd_kafka_conf_set(configuration, name.c_str(), value.c_str(), error.data(), error.size()) != RD_KAFKA_CONF_OK) {
      throw std::runtime_error(error.data());
    }
  }
  rd_kafka_t* client = rd_kafka_new(RD_KAFKA_CONSUMER, configuration, error.data(), error.size());
  rd_kafka_poll_set_consumer(client);
  rd_kafka_topic_partition_list_t* topics = rd_kafka_topic_partition_list_new(1);
  rd_kafka_topic_partition_list_add(topics, arguments["topic"].c_str(), RD_KAFKA_PARTITION_UA);
  rd_kafka_subscribe(client, topics);
  return client;
}

void ask(int redis, const std::string& request) {
  std::array<char, 64> reply{};
  send(redis, request.data(), request.size(), 0);
  recv(redis, reply.data(), reply.size(), 0);
}

void stall(int redis, const rd_kafka_message_t& message, const std::string& milliseconds, std::ostream& truth) {
  const std::string start = now();
  const std::string seconds = std::to_string(std::stod(milliseconds) / 1000);
  ask(redis, "*3\r\n$5\r\nBLPOP\r\n$5\r\nempty\r\n$" + std::to_string(seconds.size()) + "\r\n" + seconds + "\r\n");
  truth << R"({"event": "work", "start": )" << start << R"(, "end": )" << now() << R"(, "records": [[")"
        << rd_kafka_topic_name(message.rkt) << "\", " << message.partition << ", " << message.offset << "]]}\n"
        << std::flush;
}

void race(Arguments arguments) {
  Counter counter{arguments["truth"] + ".count"};
  std::ofstream truth{arguments["truth"], std::ios::app};
  const int redis = socket(AF_INET, SOCK_STREAM, 0);
  const sockaddr_in address{AF_INET, htons(std::stoi(arguments["redis"])), {htonl(INADDR_LOOPBACK)}, {}};
  if (connect(redis, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0)
    throw std::runtime_error("no Redis");
  const std::int64_t lap = arguments.contains("lap") ? std::stoll(arguments["lap"]) : -1;
  const bool pings = arguments.contains("ping");
  const std::string ping = "*1\r\n$4\r\nPING\r\n";

  for (rd_kafka_t* client = subscribe(arguments);;) {
    rd_kafka_message_t* message = rd_kafka_consumer_poll(client, 1000);
    if (message == nullptr) continue;
    if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR) {
      const std::string_view value{static_cast<const char*>(message->payload), message->len};
      if (value.starts_with("call ")) stall(redis, *message, std::string{value.substr(5)}, truth);
      if (pings) ask(redis, ping);
      if (message->offset + 1 == lap) rd_kafka_seek(message->rkt, message->partition, 0, 1000);
      counter.add();
    }
    rd_kafka_message_destroy(message);
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    Arguments arguments;
    for (const std::string argument : std::span{argv, static_cast<std::size_t>(argc)}.subspan(1)) {
      arguments[argument.substr(0, argument.find('='))] = argument.substr(argument.find('=') + 1);
    }
    race(arguments);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
