#include "http/listener.h"

#include <fmt/format.h>
#include <httplib.h>
#include <poll.h>

#include <future>
#include <list>
#include <optional>
#include <thread>

#include "whylag/descriptor.h"

namespace whylag::http {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kMostConnections = 16;
constexpr std::size_t kLargestRequest = 16384;
constexpr std::chrono::seconds kTimeToAsk{5};
constexpr std::chrono::seconds kTimeToRead{10};

// The library bounds neither a request's size nor its whole time, so the request is read here before it parses it.
class Exchange : public httplib::Stream {
 public:
  explicit Exchange(int socket) : socket_(socket) {}

  bool read_request() {
    const auto deadline = Clock::now() + kTimeToAsk;
    std::array<char, 2048> part{};
    while (request_.find("\r\n\r\n") == std::string::npos) {
      if (request_.size() >= kLargestRequest) return refuse("431 Request Header Fields Too Large");
      const ssize_t size = is_ready(POLLIN, deadline) ? recv(socket_, part.data(), part.size(), MSG_DONTWAIT) : -1;
      // A health check may only connect.
      has_failed_ = size < 0 || (size == 0 && !request_.empty());
      if (size <= 0) return false;
      request_.append(part.data(), static_cast<std::size_t>(size));
    }
    drop_ranges();
    return true;
  }

  [[nodiscard]] bool has_failed() const { return has_failed_; }

  [[nodiscard]] bool is_readable() const override { return read_ < request_.size(); }
  [[nodiscard]] bool is_writable() const override { return !has_failed_; }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  [[nodiscard]] int socket() const override { return socket_; }

  ssize_t read(char* bytes, std::size_t size) override {
    const std::size_t count = request_.copy(bytes, size, read_);
    read_ += count;
    return static_cast<ssize_t>(count);
  }

  ssize_t write(const char* bytes, std::size_t size) override {
    if (!write_by_) write_by_ = Clock::now() + kTimeToRead;
    for (std::string_view rest{bytes, size}; !rest.empty() && !has_failed_;) {
      const ssize_t sent =
          is_ready(POLLOUT, *write_by_) ? send(socket_, rest.data(), rest.size(), MSG_DONTWAIT | MSG_NOSIGNAL) : 0;
      has_failed_ = sent == 0 || (sent < 0 && errno != EAGAIN);
      rest.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(sent, 0)));
    }
    return has_failed_ ? -1 : static_cast<ssize_t>(size);
  }

 private:
  [[nodiscard]] bool is_ready(short event, Clock::time_point deadline) const {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
    pollfd wanted{socket_, event, 0};
    return left > 0 && poll(&wanted, 1, static_cast<int>(left)) == 1;
  }

  bool refuse(std::string_view status) {
    const std::string answer = fmt::format("HTTP/1.1 {}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n", status);
    write(answer.data(), answer.size());
    has_failed_ = true;
    return false;
  }

  // The library parses them by recursion, and answers each with a copy of the body.
  void drop_ranges() {
    for (std::size_t at = request_.find('\n'); at != std::string::npos; at = request_.find('\n', at + 1)) {
      if (strncasecmp(&request_[at + 1], "range:", 6) == 0) request_[at + 1] = 'X';
    }
  }

  int socket_;
  std::string request_;
  std::size_t read_ = 0;
  std::optional<Clock::time_point> write_by_;
  bool has_failed_ = false;
};

}  // namespace

class Listener::Server : public httplib::Server {
 public:
  Server(Descriptor socket, Listener::Handler handler) : socket_(std::move(socket)), handler_(std::move(handler)) {
    set_pre_routing_handler([this](const httplib::Request& request, httplib::Response& response) {
      answer(request, response);
      return HandlerResponse::Handled;
    });
    accepting_ = std::jthread{[this](const std::stop_token& stop) { accept_until(stop); }};
  }
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() override {
    accepting_.request_stop();
    shutdown(socket_.get(), SHUT_RDWR);
  }

  std::atomic<std::uint64_t> failed_requests = 0;

 private:
  struct Connection {
    Descriptor socket;
    std::future<void> served;
  };

  void accept_until(const std::stop_token& stop) {
    std::list<Connection> connections;
    while (!stop.stop_requested()) {
      Descriptor socket{accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC)};
      connections.remove_if(
          [](const Connection& each) { return each.served.wait_for(Clock::duration{}) == std::future_status::ready; });
      if (!socket) {
        std::this_thread::sleep_for(std::chrono::milliseconds{10});
        continue;
      }
      if (connections.size() >= kMostConnections) {
        ++failed_requests;
        shutdown(connections.front().socket.get(), SHUT_RDWR);
        connections.pop_front();
      }
      const int number = socket.get();
      try {
        connections.push_back({std::move(socket), std::async(std::launch::async, [this, number] { serve(number); })});
      } catch (const std::system_error&) {
        ++failed_requests;
      }
    }
    for (const Connection& each : connections) shutdown(each.socket.get(), SHUT_RDWR);
  }

  void serve(int socket) {
    Exchange exchange{socket};
    bool is_closed = false;
    // The library would rather use Brotli, at a level that takes seconds.
    const auto allow_only_gzip = [](httplib::Request& request) {
      const bool takes_gzip = request.get_header_value("Accept-Encoding").find("gzip") != std::string::npos;
      request.headers.erase("Accept-Encoding");
      if (takes_gzip) request.set_header("Accept-Encoding", "gzip");
    };
    if (exchange.read_request()) process_request(exchange, true, is_closed, allow_only_gzip);
    failed_requests += exchange.has_failed() ? 1 : 0;
    shutdown(socket, SHUT_RDWR);
  }

  void answer(const httplib::Request& request, httplib::Response& response) const {
    const bool only_reads = request.method == "GET" || request.method == "HEAD";
    Response answer = only_reads ? handler_({request.path, request.get_header_value("Host"), request.params})
                                 : Response{405, "Use GET.\n"};
    response.status = answer.status;
    response.body = std::move(answer.body);
    response.headers = {
        {"Content-Type", answer.type}, {"X-Content-Type-Options", "nosniff"}, {"Cache-Control", "no-store"}};
    if (!only_reads) response.set_header("Allow", "GET, HEAD");
  }

  Descriptor socket_;
  Listener::Handler handler_;
  std::jthread accepting_;
};

Result<std::unique_ptr<Listener>> Listener::open(const Address& address, Handler handler) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found) != 0)
    return fail(show(address) + " is not an address.");
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> place{found, freeaddrinfo};
  Descriptor socket{::socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  const int yes = 1;
  if (!socket || setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) != 0 ||
      bind(socket.get(), place->ai_addr, place->ai_addrlen) != 0 || listen(socket.get(), SOMAXCONN) != 0 ||
      getsockname(socket.get(), place->ai_addr, &place->ai_addrlen) != 0) {
    return fail(
        fmt::format("cannot listen on {}: {}. Choose another address or port.", show(address), describe_errno(errno)));
  }
  std::unique_ptr<Listener> listener{new Listener};
  // The port lies at the same place in both families' addresses.
  listener->address_ = {address.host, ntohs(reinterpret_cast<const sockaddr_in*>(place->ai_addr)->sin_port)};
  listener->server_ = std::make_unique<Server>(std::move(socket), std::move(handler));
  return listener;
}

Listener::~Listener() = default;

std::uint64_t Listener::failed_requests() const { return server_->failed_requests; }

}  // namespace whylag::http
