#include "protocols/mysql/mysql_reader.h"

namespace whylag::calls {

Reading MysqlReader::read(const Excerpt& excerpt) {
  if (excerpt.is_request) return {statements_.read_request(excerpt)};
  if (value_in<char>(excerpt.bytes, 0) == 'P')
    statements_.name_last(value_in<std::uint32_t>(excerpt.bytes, 1), excerpt);
  return {.error = sqlstate_in(excerpt)};
}

}  // namespace whylag::calls
