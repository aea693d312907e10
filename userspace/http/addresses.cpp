#include <arpa/inet.h>
#include <fmt/format.h>

#include "http/listener.h"

#include "files/words.h"

namespace whylag::http {
namespace {

bool is_numeric(std::string_view host) {
  in6_addr unused{};
  const std::string text{host};
  return inet_pton(AF_INET, text.c_str(), &unused) == 1 || inet_pton(AF_INET6, text.c_str(), &unused) == 1;
}

}  // namespace

std::string_view host_in(std::string_view host_header) {
  if (host_header.starts_with('[')) return host_header.substr(1, host_header.find(']') - 1);
  return host_header.substr(0, host_header.find(':'));
}

bool is_address_or_local(std::string_view host_header) {
  return host_in(host_header) == "localhost" || is_numeric(host_in(host_header));
}

Result<Address> parse_address(std::string_view text) {
  Address address{std::string{host_in(text)}};
  const std::string_view rest =
      text.substr(std::min(text.size(), address.host.size() + (text.starts_with('[') ? 2 : 0)));
  if (address.host.empty()) address.host = "0.0.0.0";
  if (address.host == "localhost") address.host = "127.0.0.1";
  const auto port = rest.starts_with(':') ? number_in<std::uint16_t>(rest.substr(1)) : std::nullopt;
  if (port && is_numeric(address.host)) return Address{address.host, *port};
  return fail(fmt::format("'{}' is not an address and a port. Write 127.0.0.1:9737 or [::1]:9737.", text));
}

std::string show(const Address& address) {
  return address.host.find(':') == std::string::npos ? fmt::format("{}:{}", address.host, address.port)
                                                     : fmt::format("[{}]:{}", address.host, address.port);
}

}  // namespace whylag::http
