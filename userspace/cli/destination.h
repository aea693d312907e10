#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cli/safe_path.h"

namespace whylag::cli {

// Where a report or a capture goes. That it can be written is checked before any watching starts. A file is replaced
// whole or not at all.
class Destination {
 public:
  // Stdout without a path.
  static Result<Destination> for_report(const std::optional<std::string>& path);
  // Nowhere without a path.
  static Result<Destination> for_capture(const std::optional<std::string>& path);
  Destination(Destination&& other) noexcept = default;
  Destination& operator=(Destination&&) = delete;
  ~Destination();

  // If the file fails now, the report goes to stdout rather than being lost.
  Result<> write(const std::string& report);
  // For one that is too large to hold. `writer` is given a descriptor, and returns false with errno set if that fails.
  Result<> write_with(const std::function<bool(int)>& writer);

  // A capture that is to replace a file is written beside it, and takes its place at `end_capture` if it is whole.
  Descriptor begin_capture();
  Result<> end_capture(const std::optional<Error>& failure);
  [[nodiscard]] std::string describe_capture_failure(const Error& failure) const;

  [[nodiscard]] bool is_same_file(const Descriptor& other) const;
  [[nodiscard]] bool is_same_file(const Destination& other) const;

 private:
  Destination() = default;
  Result<> open(const std::string& path);
  [[nodiscard]] bool is_stream() const;
  bool begin_draft(bool keeps_mode);
  bool put_draft_in_place();
  void discard_draft();

  std::string path_;
  SafePath place_;
  Descriptor file_;
  std::string draft_;  // the name of `file_`, while nothing in it is worth keeping
  std::string capture_;
};

}  // namespace whylag::cli
