// A service on librdkafka's C++ API. See ../README.md.
#pragma once

#include <map>
#include <span>
#include <string>

namespace service {

inline std::map<std::string, std::string> arguments;

// Each thread has its own connection to each peer.
void query(int milliseconds);
void debit();
void await_key(int milliseconds);
void request(const std::string& url, const char* body = nullptr);

void start_background();
int read_rates();

void handle_all(std::span<const std::string> values);

}  // namespace service
