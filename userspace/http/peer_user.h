#pragma once

#include <sys/types.h>

#include <optional>

namespace whylag::http {

// Who owns the other end of a TCP connection. Nothing unless that is in this network namespace, and still open.
std::optional<uid_t> user_at_other_end(int socket);

}  // namespace whylag::http
