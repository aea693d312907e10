// The events of a window, from a story or a capture, to be changed and played again.
#pragma once

#include <fcntl.h>

#include <filesystem>

#include "capture/reader.h"
#include "session/session.h"

namespace whylag::test {

struct Recording {
  Clocks start;
  std::vector<Event> events;
  Instant end;
  std::multiset<Instant> losses = {};
};

// The probe tells its count of lost events as each period ends.
inline void play(const Recording& recording, session::Session& session) {
  for (const Event& event : recording.events) {
    if (std::holds_alternative<SnapshotEnded>(event.what)) {
      const auto lost = std::distance(recording.losses.begin(), recording.losses.upper_bound(event.time));
      session.add(ProbeHealth{static_cast<std::uint64_t>(lost)});
    }
    session.add(event);
  }
  session.add(ProbeHealth{recording.losses.size()});
}

// As `report` and `replay` answer.
inline Report whole_report(const Recording& recording) {
  session::Session session{{}, recording.start};
  play(recording, session);
  session.add(capture::WindowEnded{recording.end});
  return session.close();
}

inline Recording read_recording(const std::filesystem::path& path) {
  auto reader = capture::Reader::open(Descriptor{open(path.c_str(), O_RDONLY | O_CLOEXEC)});
  Recording recording{reader.value().header().start};
  while (auto entry = reader->next().value()) {
    if (auto* event = std::get_if<Event>(&*entry)) recording.events.push_back(std::move(*event));
    if (const auto* ended = std::get_if<capture::WindowEnded>(&*entry)) recording.end = ended->time;
  }
  recording.end = std::max(recording.end, recording.events.back().time);
  return recording;
}

inline std::set<std::filesystem::path> quick_captures() {
  constexpr std::uintmax_t kLargestQuickCapture = 12'000;
  std::set<std::filesystem::path> paths;
  for (const auto& file : std::filesystem::directory_iterator{WHYLAG_UNIT_SOURCES "/../captures"}) {
    if (file.path().extension() == ".capture" && file.file_size() <= kLargestQuickCapture) paths.insert(file.path());
  }
  return paths;
}

}  // namespace whylag::test
