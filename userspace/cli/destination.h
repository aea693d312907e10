#pragma once

#include <optional>
#include <string>

#include "whylag/descriptor.h"
#include "whylag/result.h"

namespace whylag::cli {

// Where the report goes. A file is opened before any watching starts, and keeps its contents until there is a report.
class Destination {
 public:
  static Result<Destination> open(const std::optional<std::string>& path);
  Destination(Destination&& other) noexcept = default;
  Destination& operator=(Destination&&) = delete;
  ~Destination();

  // If the file fails now, the report goes to stdout rather than being lost.
  Result<> write(const std::string& report);

 private:
  Destination() = default;

  Descriptor file_;
  std::string path_;
  bool is_new_and_empty_ = false;
};

}  // namespace whylag::cli
