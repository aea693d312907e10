#pragma once

#include <set>
#include <string>

#include "clients/client.h"

namespace whylag::clients {

// OpenSSL, BoringSSL and Go's crypto/tls, under --tls. A JVM's plaintext comes from its agent.
class TlsClient final : public Client {
 public:
  explicit TlsClient(Subject& subject) : subject_(subject) {}

  void hook(const Sign& sign) override;
  void refresh(Instant now, Events& out) override;
  [[nodiscard]] bool awaits_evidence() const override { return tried_at_.has_value(); }
  Breakpoints release_spent_hooks(Instant now) override;
  Breakpoints release_all_hooks() override;

 private:
  // Hooks the libraries that are not yet hooked. An error says why none is, with the remedy.
  Result<> hook_libraries();
  // These return whether the file has the library.
  Result<bool> hook_go();
  Result<bool> hook_openssl(const Descriptor& file);

  Subject& subject_;
  Breakpoints hooks_;
  std::set<std::string> searched_files_;
  std::optional<Instant> tried_at_;
  std::optional<Instant> resume_at_;  // while its hooks cost too much
  std::optional<Error> refusal_;      // of a file that is not searched again
  bool is_hooked_ = false;
};

}  // namespace whylag::clients
