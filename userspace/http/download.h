#pragma once

#include <map>

#include "http/listener.h"
#include "whylag/basics.h"

namespace whylag::http {

struct Url {
  std::string origin;
  std::string path;
};

// http or https, with no user or query. The path has no slash at its end.
std::optional<Url> parse_url(std::string_view text);

struct Download {
  Url url;
  std::multimap<std::string, std::string> parameters;
  std::string token;
  std::string trusted;  // the path of a file in PEM
  Instant deadline;
};

struct Downloaded : Response {
  std::shared_ptr<void> turn;  // other bodies wait until this one has been dealt with
};

// Returns by the deadline, whatever the server or the resolver does, and takes at most 32 MiB. Hundreds may run at
// once.
Result<Downloaded> get(const Download& download);

}  // namespace whylag::http
