#pragma once

#include <memory>
#include <optional>

#include "capture/format.h"
#include "whylag/descriptor.h"
#include "whylag/result.h"

namespace whylag::capture {

// Reads a capture, which is untrusted. An error reads on from "cannot replay FILE: ".
class Reader {
 public:
  static Result<Reader> open(Descriptor file);
  Reader(Reader&& other) noexcept;
  Reader& operator=(Reader&& other) noexcept;
  ~Reader();

  [[nodiscard]] const Header& header() const { return header_; }
  // Nothing at the end of the file. One that ends before a WindowEnded was cut off.
  Result<std::optional<Entry>> next();

 private:
  class Stream;

  explicit Reader(Descriptor file);

  std::unique_ptr<Stream> stream_;
  Header header_;
};

}  // namespace whylag::capture
