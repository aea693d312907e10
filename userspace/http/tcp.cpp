#include "http/tcp.h"

#include <linux/tcp.h>
#include <netinet/in.h>

namespace whylag::http {

std::uint64_t bytes_received_on(int socket) {
  tcp_info info{};
  socklen_t size = sizeof(info);
  return getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size) == 0 ? info.tcpi_bytes_received : 0;
}

}  // namespace whylag::http
