#pragma once

#include "lookup/properties.h"

namespace whylag::lookup {

// It shows that its file is a Java client's.
bool is_only_javas(const Property& property);
// Those that a look-up needs, in librdkafka's words. The stores are yet to be opened.
Result<Properties> from_java_client(const Properties& properties);

}  // namespace whylag::lookup
