#include "http/peer_user.h"

#include <fmt/format.h>
#include <netinet/in.h>

#include <array>
#include <cstring>
#include <fstream>
#include <sstream>

namespace whylag::http {
namespace {

// As /proc/net/tcp6 spells it. An IPv4 address is mapped.
std::string spell(const sockaddr_storage& address) {
  std::array<std::uint32_t, 4> words{0, 0, htonl(0xffff), 0};
  const auto& four = reinterpret_cast<const sockaddr_in&>(address);
  if (address.ss_family == AF_INET) {
    words.back() = four.sin_addr.s_addr;
  } else {
    std::memcpy(words.data(), &reinterpret_cast<const sockaddr_in6&>(address).sin6_addr, sizeof(words));
  }
  // The port lies at the same place in both families' addresses.
  return fmt::format("{:08X}:{:04X}", fmt::join(words, ""), ntohs(four.sin_port));
}

std::optional<uid_t> owner_in(const char* table, const std::string& prefix, const std::string& ends) {
  if (!ends.starts_with(prefix)) return std::nullopt;
  std::string wanted = ends;
  wanted.erase(wanted.find(' ') + 1, prefix.size()).replace(0, prefix.size(), ": ");
  std::ifstream sockets{table};
  for (std::string line; std::getline(sockets, line);) {
    const std::size_t at = line.find(wanted);
    if (at == std::string::npos) continue;
    std::istringstream fields{line.substr(at + wanted.size())};
    std::string unused;
    uid_t user = 0;
    std::uint64_t inode = 0;
    fields >> unused >> unused >> unused >> unused >> user >> unused >> inode;
    // A socket that has been closed has no inode, and is listed as root's.
    if (inode != 0) return user;
  }
  return std::nullopt;
}

}  // namespace

std::optional<uid_t> user_at_other_end(int socket) {
  sockaddr_storage own{};
  sockaddr_storage other{};
  socklen_t size = sizeof(own);
  if (getsockname(socket, reinterpret_cast<sockaddr*>(&own), &size) != 0 ||
      getpeername(socket, reinterpret_cast<sockaddr*>(&other), &size) != 0)
    return std::nullopt;
  const std::string ends = spell(other) + " " + spell(own);
  const std::string mapped = fmt::format("{:016X}{:08X}", 0, htonl(0xffff));
  // The tables can skip a line while other sockets come and go.
  for (int tries = 0; tries < 2; ++tries) {
    if (const auto user = owner_in("/proc/self/net/tcp", mapped, ends)) return user;
    if (const auto user = owner_in("/proc/self/net/tcp6", "", ends)) return user;
  }
  return std::nullopt;
}

}  // namespace whylag::http
