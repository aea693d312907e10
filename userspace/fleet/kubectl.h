// The user's own kubectl, so that every kind of login that a kubeconfig can name works.
#pragma once

#include <optional>
#include <vector>

#include "whylag/basics.h"
#include "whylag/descriptor.h"
#include "whylag/result.h"

namespace whylag::fleet {

// One run of it, which is killed on destruction, or if the thread that started it ends.
class Kubectl {
 public:
  explicit Kubectl(std::vector<std::string> arguments);
  Kubectl(const Kubectl&) = delete;
  Kubectl& operator=(const Kubectl&) = delete;
  ~Kubectl();

  // All that it prints. An error is what it said last.
  Result<std::string> read_all(Instant deadline) { return read(deadline, false); }
  Result<std::string> read_line(Instant deadline) { return read(deadline, true); }
  // Its last line on stderr so far.
  [[nodiscard]] std::string complaint() const;

 private:
  Result<std::string> read(Instant deadline, bool is_line_enough);

  Descriptor output_;
  Descriptor errors_;
  pid_t pid_ = -1;
};

}  // namespace whylag::fleet
