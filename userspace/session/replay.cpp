#include "session/replay.h"

#include "capture/reader.h"
#include "session/session.h"

namespace whylag::session {

Result<Replayed> replay(Descriptor capture, const Question& question) {
  auto reader = capture::Reader::open(std::move(capture));
  if (!reader) return fail(reader.error());
  Session session{question, reader->header().start};
  while (!session.has_ended()) {
    auto entry = reader->next();
    if (!entry) return fail(entry.error());
    if (!*entry) break;
    session.add(std::move(**entry));
  }
  return Replayed{session.close(), !session.has_ended()};
}

}  // namespace whylag::session
