#include "protocols/http/http_reader.h"

#include "protocols/http/routes.h"

namespace whylag::calls {

Reading HttpReader::read(const Excerpt& excerpt) {
  const std::string text = text_of(excerpt.bytes);
  if (!excerpt.is_request) return {.error = error_status_in(text)};
  std::string_view rest = text;
  const auto method = take_until(rest, ' ');
  const auto path = take_until(rest, '\n');
  Reading reading{route_of(method.value_or(""), path.value_or(""))};
  if (const auto host = take_until(rest, '\n'); host && !reading.operation.empty()) reading.host = *host;
  return reading;
}

}  // namespace whylag::calls
