#pragma once

#include "lookup/properties.h"

namespace whylag::lookup {

// Puts the certificates and the key that `ssl.truststore.*` and `ssl.keystore.*` lead to in place of those.
Result<Properties> open_stores(const Properties& properties);

}  // namespace whylag::lookup
