#pragma once

#include "http/download.h"
#include "whylag/fleet.h"

namespace whylag::fleet {

struct Question {
  std::optional<std::string> group;
  Duration since = std::chrono::minutes{5};
  Duration timeout = std::chrono::seconds{10};  // for each node
  std::string token;
  std::string trusted;
  bool keeps_json = false;
};

// Where the DaemonSet's pods are.
struct Cluster {
  std::optional<std::string> kubeconfig;
  std::optional<std::string> context;
  std::optional<std::string> name_space;  // with none, all are searched
  std::optional<std::string> selector;
  std::size_t port = 9738;
};

// HOST, HOST:PORT or a URL, which may already end in the report's route.
Result<http::Url> parse_node(const std::string& text);

// Each is named as it was typed.
std::vector<Node> ask(const std::vector<std::pair<std::string, http::Url>>& daemons, const Question& question);
// Fails only if the pods cannot be listed.
Result<std::vector<Node>> ask(const Cluster& cluster, const Question& question);

}  // namespace whylag::fleet
