#include "protocols/dns/answers.h"

#include <arpa/inet.h>
#include <arpa/nameser.h>

#include <array>

#include "protocols/calls/names.h"

namespace whylag::calls {

std::vector<PeerNamed> names_in_answer(Bytes message) {
  ns_msg parsed{};
  ns_rr record{};
  if (ns_initparse(message.data(), static_cast<int>(message.size()), &parsed) != 0 ||
      ns_msg_count(parsed, ns_s_qd) != 1 || ns_parserr(&parsed, ns_s_qd, 0, &record) != 0)
    return {};
  const std::string name = host_name_in(static_cast<const char*>(record.name));
  std::vector<PeerNamed> names;
  for (int i = 0; !name.empty() && ns_parserr(&parsed, ns_s_an, i, &record) == 0; ++i) {
    const bool is_ipv4 = record.type == ns_t_a && record.rdlength == sizeof(in_addr);
    if (!is_ipv4 && (record.type != ns_t_aaaa || record.rdlength != sizeof(in6_addr))) continue;
    std::array<char, INET6_ADDRSTRLEN> address{};
    inet_ntop(is_ipv4 ? AF_INET : AF_INET6, record.rdata, address.data(), address.size());
    names.push_back({address.data(), name, PeerNamed::Source::dns});
  }
  return names;
}

}  // namespace whylag::calls
