#include "protocols/http/routes.h"

#include <array>

#include "protocols/calls/call_reader.h"
#include "protocols/calls/names.h"

namespace whylag::calls {
namespace {

constexpr auto kMethods = std::to_array<std::string_view>({"GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"});
constexpr std::size_t kMostSegments = 8;

bool is_version(std::string_view segment) {
  return segment.size() <= 3 && segment.starts_with('v') && consists_of(segment.substr(1), kDigits);
}

}  // namespace

std::string route_of(std::string_view method, std::string_view path) {
  if (std::ranges::count(kMethods, method) == 0) return {};
  std::string route{method};
  path = path.substr(0, path.find_first_of("?#;"));
  if (path.starts_with('/')) route += ' ';
  for (std::size_t segments = 0; path.starts_with('/'); ++segments) {
    if (segments == kMostSegments) return route + "/...";
    const std::string_view segment = path.substr(1, path.find('/', 1) - 1);
    route.append("/").append(segment.empty() || is_plain_name(segment) || is_version(segment) ? segment : "*");
    path.remove_prefix(1 + segment.size());
  }
  return route;
}

std::string error_status_in(std::string_view status) {
  return std::string{status.size() == 3 && consists_of(status, kDigits) && status >= "400" && status < "600" ? status
                                                                                                             : ""};
}

}  // namespace whylag::calls
