#pragma once

#include <random>

#include "http/span_sender.h"
#include "whylag/report.h"

namespace whylag::cli {

// Sends the slowest of each period's slow work, up to a rate.
class SpanExport {
 public:
  SpanExport(http::OtlpSettings settings, std::size_t works_a_second);

  void add(const Report& period);
  // Before whylag exits.
  void flush();
  [[nodiscard]] auto counts() const { return sender_.counts(); }

 private:
  std::size_t works_a_second_;
  std::mt19937_64 random_;
  http::SpanSender sender_;
};

}  // namespace whylag::cli
