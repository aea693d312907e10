#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "whylag/result.h"

namespace whylag::http {

struct Address {
  std::string host;  // numeric, without brackets
  std::uint16_t port = 0;
};

// 127.0.0.1:9737, [::1]:9737, localhost:9737, or :9737 for every IPv4 address.
Result<Address> parse_address(std::string_view text);
std::string show(const Address& address);

// Whether a Host header names an address or localhost, as no page that has rebound its own name to this host does.
bool is_address_or_local(std::string_view host_header);
std::string_view host_in(std::string_view host_header);

struct Request {
  std::string path;
  std::string host;
  std::multimap<std::string, std::string> parameters;
  int socket = -1;
  bool has_token = false;  // the listener's own, as a bearer token
};

struct Response {
  int status = 200;
  std::string body;
  std::string type = "text/plain; charset=utf-8";
};

// The paths of files.
struct Security {
  std::optional<std::string> certificate;
  std::optional<std::string> key;
  std::optional<std::string> token;
};

// What is in them.
struct Secrets {
  std::string certificate;
  std::string key;
  std::string token;
};

Result<Secrets> read_secrets(const Security& files);

// Answers GET and HEAD on threads of its own. A connection gets one request, of bounded size, and when there are too
// many the oldest is cut off.
class Listener {
 public:
  using Handler = std::function<Response(const Request&)>;

  struct Failure : Error {
    bool is_bad_usage = true;  // else the host refused the address
  };

  static tl::expected<std::unique_ptr<Listener>, Failure> open(const Address& address, Handler handler,
                                                               Secrets secrets = {});
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  // With the port that was chosen for port 0.
  [[nodiscard]] const Address& address() const { return address_; }
  [[nodiscard]] std::uint64_t failed_requests() const;

 private:
  struct Server;

  Listener();

  Address address_;
  std::unique_ptr<Server> server_;
};

}  // namespace whylag::http
