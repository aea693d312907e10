#pragma once

#include <memory>

#include "http/otlp_settings.h"
#include "whylag/basics.h"

namespace httplib {
class Client;
}

namespace whylag::http {

// What the OTLP specification makes of a request's answer.
struct Delivery {
  enum class Fate : std::uint8_t { accepted, retry, refused };

  Fate fate = Fate::accepted;
  std::string failure = {};  // also where it was accepted in part
  std::optional<Duration> retry_after = {};
  std::uint64_t rejected_spans = 0;
};

class OtlpClient {
 public:
  explicit OtlpClient(OtlpSettings settings);
  OtlpClient(const OtlpClient&) = delete;
  OtlpClient& operator=(const OtlpClient&) = delete;
  ~OtlpClient();

  Delivery post(const std::string& json);
  // From another thread.
  void cancel();

 private:
  OtlpSettings settings_;
  std::unique_ptr<httplib::Client> client_;
};

}  // namespace whylag::http
