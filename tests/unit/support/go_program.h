// A real Go program, which is built for the test.
#pragma once

#include <filesystem>

#include "runtimes/go/task_reader.h"
#include "support/child_runtime.h"

namespace whylag::test {

// Commands that build, such as "CGO_ENABLED=1 /usr/lib/go/bin/go build -buildmode=pie -ldflags=-linkmode=external".
inline std::set<std::string> go_builds() {
  return paths_in("WHYLAG_GO_BUILDS",
                  {"CGO_ENABLED=0 " WHYLAG_UNIT_SOURCES "/../../build/tools/golang/bin/go build -ldflags='-s -w'"});
}

// Of what keeps changing.
inline int go_readings() { return std::stoi(*paths_in("WHYLAG_GO_READINGS", {"500"}).begin()); }

class ChildGo {
 public:
  // The program ends with its parent, and says "ready" in the end.
  ChildGo(const std::string& build, const std::string& module, const std::string& sources, const std::string& arguments)
      : file_(std::filesystem::temp_directory_path() / fmt::format("whylag-go-{}", getpid())),
        output_(run_in_shell(fmt::format("echo $$; cd '{0}' && {1} -o '{2}' {3} && exec '{2}' {4}", module, build,
                                         file_.string(), sources, arguments))),
        said_(lines_from(output_, "ready")),
        pid_{static_cast<std::uint32_t>(std::stoul(said_.at(0)))} {}
  ChildGo(const ChildGo&) = delete;
  ChildGo& operator=(const ChildGo&) = delete;
  ~ChildGo() {
    kill(static_cast<pid_t>(pid_), SIGKILL);
    unlink(file_.c_str());
  }

  [[nodiscard]] const std::vector<std::string>& said() const { return said_; }
  [[nodiscard]] Pid pid() const { return pid_; }
  [[nodiscard]] const std::filesystem::path& file() const { return file_; }

  [[nodiscard]] std::unique_ptr<runtimes::TaskReader> reader() const {
    auto opened = runtimes::go::GoroutineReader::open(pid_, open_by_path);
    if (!opened || !*opened) throw std::runtime_error(opened ? "not seen as Go" : opened.error().message);
    return std::move(*opened);
  }

 private:
  std::filesystem::path file_;
  Pipe output_;
  std::vector<std::string> said_;
  Pid pid_;
};

}  // namespace whylag::test
