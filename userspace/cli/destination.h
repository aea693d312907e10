#pragma once

#include <optional>
#include <string>

#include "whylag/descriptor.h"
#include "whylag/result.h"

namespace whylag::cli {

// Where a report or a capture goes. A file is opened before any watching starts, and keeps its contents until there is
// something to put in their place.
class Destination {
 public:
  // Stdout without a path.
  static Result<Destination> for_report(const std::optional<std::string>& path);
  // Nowhere without a path. A file that exists is made private too.
  static Result<Destination> for_capture(const std::optional<std::string>& path);
  Destination(Destination&& other) noexcept = default;
  Destination& operator=(Destination&&) = delete;
  ~Destination();

  // If the file fails now, the report goes to stdout rather than being lost.
  Result<> write(const std::string& report);
  // For what is written piece by piece.
  Descriptor release_emptied();

  [[nodiscard]] const Descriptor& file() const { return file_; }
  [[nodiscard]] bool is_same_file(const Descriptor& other) const;

 private:
  Destination() = default;
  bool open_file(const std::string& path);

  Descriptor file_;
  std::string path_;
  bool is_new_and_empty_ = false;
};

}  // namespace whylag::cli
