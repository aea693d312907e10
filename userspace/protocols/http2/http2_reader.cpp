#include "protocols/http2/http2_reader.h"

#include <array>

#include "protocols/http/routes.h"

namespace whylag::calls {
namespace {

constexpr auto kGrpcStatuses = std::to_array<std::string_view>(
    {"", "CANCELLED", "UNKNOWN", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "NOT_FOUND", "ALREADY_EXISTS",
     "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION", "ABORTED", "OUT_OF_RANGE", "UNIMPLEMENTED",
     "INTERNAL", "UNAVAILABLE", "DATA_LOSS", "UNAUTHENTICATED"});

std::string grpc_error_in(const std::string& status) {
  const std::size_t number = status.size() <= 2 && consists_of(status, kDigits) ? std::stoul(status) : 0;
  return std::string{number < kGrpcStatuses.size() ? kGrpcStatuses.at(number) : ""};
}

// As in "shop.v1.Pricing/Quote".
std::string grpc_method_in(std::string_view path) {
  const auto root = take_until(path, '/');
  const std::string whole{path};
  const auto service = take_until(path, '/');
  return root == "" && consists_of(service.value_or(""), kLetters, "0123456789._") &&
                 consists_of(path, kLetters, "0123456789_")
             ? whole
             : "";
}

}  // namespace

Reading Http2Reader::read(const Excerpt& excerpt) {
  auto fields = (excerpt.is_request ? requests_ : replies_).read(excerpt);
  if (!excerpt.is_request) {
    const std::string status = error_status_in(fields[":status"]);
    return {.error = status.empty() ? grpc_error_in(fields["grpc-status"]) : status};
  }
  // A connection's first headers may be sent before the message that shows it to be gRPC's.
  const bool may_be_grpc = (excerpt.protocol == Protocol::grpc || fields.contains("te")) && fields[":method"] != "GET";
  Reading reading{may_be_grpc ? grpc_method_in(fields[":path"]) : ""};
  // Every call of gRPC's is a POST, which says nothing.
  if (reading.operation.empty() && (!may_be_grpc || !fields[":path"].empty()))
    reading.operation = route_of(fields[":method"], fields[":path"]);
  if (fields.contains(":authority")) reading.host = fields[":authority"];
  return reading;
}

}  // namespace whylag::calls
