#include "protocols/tls/tls_reader.h"

namespace whylag::calls {

Reading TlsReader::read(const Excerpt& excerpt) {
  const std::string text = text_of(excerpt.bytes);
  if (!text.starts_with('H')) return {};
  return {
      std::string{kHandshake}, {}, text.size() > 1 && !excerpt.is_cut ? std::optional{text.substr(1)} : std::nullopt};
}

}  // namespace whylag::calls
