#pragma once

#include "probe/follower.h"

namespace whylag::clients {

// Gives each process a follower that knows every kind of client.
probe::Follow follow_all_clients();

}  // namespace whylag::clients
