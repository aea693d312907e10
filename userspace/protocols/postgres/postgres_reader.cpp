#include "protocols/postgres/postgres_reader.h"

namespace whylag::calls {

Reading PostgresReader::read(const Excerpt& excerpt) {
  return excerpt.is_request ? Reading{statements_.read_request(excerpt)} : Reading{.error = sqlstate_in(excerpt)};
}

}  // namespace whylag::calls
