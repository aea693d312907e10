#include "cli/span_export.h"

#include "cli/terminal.h"
#include "output/otlp.h"

namespace whylag::cli {
namespace {

void log_sending(const std::string& failure) {
  log(failure.empty() ? "info" : "warning", failure.empty() ? "spans are sent again" : "spans cannot be sent to --otlp",
      {{"cause", failure}});
}

std::uint64_t seed() {
  std::random_device device;
  return std::uint64_t{device()} << 32U | device();
}

}  // namespace

SpanExport::SpanExport(http::OtlpSettings settings, std::size_t works_a_second)
    : works_a_second_(works_a_second), random_(seed()), sender_(std::move(settings), log_sending) {}

void SpanExport::flush() {
  if (const std::size_t left = sender_.flush(std::chrono::milliseconds{500}); left > 0)
    log("warning", "spans were still waiting, and are lost", {{"count", std::to_string(left)}});
}

void SpanExport::add(const Report& period) {
  std::vector<std::pair<const ConsumerReport*, const SlowWork*>> works;
  for (const ConsumerReport& consumer : period.consumers) {
    for (const SlowWork& work : consumer.slow_work) {
      if (!work.in_progress && !work.was_reported) works.emplace_back(&consumer, &work);
    }
  }
  std::ranges::sort(works, std::greater{}, [](const auto& entry) { return entry.second->time; });
  const auto chosen =
      first_of(works, static_cast<std::size_t>(static_cast<double>(works_a_second_) * to_seconds(period.length)));
  for (const auto& [consumer, work] : chosen)
    sender_.add(work->time, output::to_resource_spans(*consumer, *work, period.start, random_));
  sender_.count_dropped(works.size() - chosen.size());
}

}  // namespace whylag::cli
