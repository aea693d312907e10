#pragma once

#include <rapidcheck.h>

namespace whylag::test {

// From 0 up to `count`, evenly, however small the property's case is.
inline int pick(int count) { return *rc::gen::resize(100, rc::gen::inRange(0, count)); }

}  // namespace whylag::test
