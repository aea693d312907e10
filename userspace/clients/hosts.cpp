#include "clients/hosts.h"

#include <fcntl.h>

#include <sstream>

#include "probe/translation.h"
#include "whylag/peers.h"

namespace whylag::clients {
namespace {

constexpr std::size_t kLongestHostsFile = 256 << 10;
constexpr std::size_t kMostSocketsKnown = 1024;

std::string read_hosts(Pid pid) {
  const Descriptor file = runtimes::reopen_if_regular(runtimes::open_in_root(pid, "/etc/hosts", O_PATH));
  std::string text(kLongestHostsFile, '\0');
  text.resize(static_cast<std::size_t>(std::max<ssize_t>(read(file.get(), text.data(), text.size()), 0)));
  return text.size() < kLongestHostsFile ? text : "";
}

}  // namespace

std::map<std::string, std::string> parse_hosts(const std::string& text) {
  std::map<std::string, std::string> names;
  std::istringstream lines{text};
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words{line.substr(0, line.find('#'))};
    std::string address;
    std::string name;
    if (!(words >> address >> name)) continue;
    const auto [entry, is_new] = names.try_emplace(address, name);
    if (entry->second != name || line.find("localhost") != std::string::npos) entry->second.clear();
  }
  std::erase_if(names, [](const auto& entry) { return entry.second.empty(); });
  return names;
}

void Hosts::on_event(Bytes raw, Events& out) {
  const auto type = probe::read_event<wl_header>(raw).type;
  if ((type != WL_EVENT_SEND && type != WL_EVENT_CALL_FOUND && type != WL_EVENT_CONNECTION_CHANGED) ||
      (untold_ && untold_->empty()))
    return;
  if (sockets_.size() >= kMostSocketsKnown) sockets_.clear();
  if (type == WL_EVENT_SEND && !sockets_.insert(probe::socket_of_transfer(raw)).second) return;
  if (!untold_) untold_ = parse_hosts(read_hosts(subject_.pid));
  const Event event = probe::translate(raw).value();
  const auto* transfer = std::get_if<Transfer>(&event.what);
  const auto* found = std::get_if<CallFound>(&event.what);
  const std::string& peer = transfer != nullptr ? transfer->peer.name
                            : found != nullptr  ? found->peer.name
                                                : std::get<ConnectionChanged>(event.what).peer;
  if (auto named = untold_->extract(address_in(peer)))
    out.push_back({.time = event.time,
                   .pid = event.pid,
                   .what = PeerNamed{named.key(), named.mapped(), PeerNamed::Source::hosts_file}});
}

}  // namespace whylag::clients
