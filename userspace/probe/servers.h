// Signs of a server that need none of its traffic.
#pragma once

#include "whylag/basics.h"

namespace whylag::probe {

// By its main class or its threads, so also behind TLS and before its first request.
bool is_apache_broker(Pid pid);
bool listens_on_tcp(Pid pid);

}  // namespace whylag::probe
