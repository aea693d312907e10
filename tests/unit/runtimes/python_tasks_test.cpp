// The threads and asyncio tasks of real Pythons, against what those say themselves.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "runtimes/python/task_reader.h"
#include "support/child_runtime.h"

namespace whylag::test::python_tasks {
namespace {

using runtimes::Task;
using testing::ElementsAre;

std::set<std::string> interpreters() { return paths_in("WHYLAG_PYTHONS", {"/usr/bin/python3"}); }

struct Program {
  Program(const std::string& python, const std::string& mode)
      : child{fmt::format("{} -X utf8 {}/runtimes/tasks.py {}", python, WHYLAG_UNIT_SOURCES, mode)} {}

  [[nodiscard]] std::map<std::string, Task> tasks_by_name() const {
    std::map<std::string, Task> tasks;
    for (const auto& listed : reader->list()) {
      if (const auto task = reader->read(listed.id)) tasks.emplace(task->name, *task);
    }
    return tasks;
  }

  ChildRuntime child;
  std::unique_ptr<runtimes::TaskReader> reader =
      runtimes::python::Tasks::open(Pid{static_cast<std::uint32_t>(child.pid())}, open_by_path).value();
};

std::vector<std::string> lines_of(const Task& task) {
  std::vector<std::string> lines;
  lines.reserve(task.frames.frames.size());
  for (const auto& frame : task.frames.frames) lines.push_back(fmt::format("{}:{}", frame.function, frame.line));
  return lines;
}

TEST(PythonTasks, EachHasTheNameAndFramesThatPythonShows) {
  for (const std::string& python : interpreters()) {
    const Program program{python, "blocked"};
    const auto tasks = program.tasks_by_name();
    const auto is_heading = [](const std::string& line) { return line.find('|') != std::string::npos; };
    const auto end = program.child.said().end() - 1;
    int compared = 0;
    for (auto heading = program.child.said().begin() + 1; heading != end; ++compared) {
      const auto next = std::find_if(heading + 1, end, is_heading);
      const std::string name = heading->substr(0, heading->find('|'));
      const std::string thread = heading->substr(name.size() + 1);
      ASSERT_TRUE(tasks.contains(name)) << python << ": " << name;
      const Task& task = tasks.at(name);
      EXPECT_EQ(thread_of(task.id), Tid(thread.empty() ? 0 : std::stoi(thread)));
      EXPECT_EQ(lines_of(task), std::vector(heading + 1, next)) << python << ": " << name;
      EXPECT_FALSE(task.frames.is_cut_short);
      heading = next;
    }
    EXPECT_EQ(compared, 10);
  }
}

TEST(PythonTasks, EachThreadHasTheFramesThatPySpyShows) {
  for (const std::string& python : interpreters()) {
    const Program program{python, "blocked"};
    const Pipe spy = run_in_shell(
        fmt::format("{}/../python/bin/py-spy dump --nonblocking --json --pid {}", WHYLAG_CORPUS, program.child.pid()));
    const auto tasks = program.tasks_by_name();
    int compared = 0;
    for (const auto& thread : nlohmann::json::parse(spy.get())) {
      if (thread["frames"][0]["name"] == "<module>") continue;
      std::vector<std::string> spied;
      for (const auto& frame : thread["frames"])
        spied.push_back(fmt::format("{}:{}", frame["name"].get<std::string>(), frame["line"].get<int>()));
      EXPECT_EQ(lines_of(tasks.at(thread["thread_name"])), spied) << python;
      ++compared;
    }
    EXPECT_EQ(compared, 4) << python;
  }
}

TEST(PythonTasks, ACoroutineSaysWhatItAwaits) {
  for (const std::string& python : interpreters()) {
    SCOPED_TRACE(python);
    const Program program{python, "blocked"};
    const auto tasks = program.tasks_by_name();
    EXPECT_EQ(tasks.at("pages").awaiting, Awaiting::timer);
    EXPECT_EQ(tasks.at("waiter").awaiting, Awaiting::lock);
    EXPECT_EQ(tasks.at("holder").awaiting, Awaiting::task);
    const Task& asker = tasks.lower_bound("asks")->second;
    EXPECT_EQ(asker.awaiting, Awaiting::peer);
    EXPECT_EQ(asker.name, fmt::format("asks {}", asker.descriptor));

    // It has made a blocking call.
    const Task& blocker = std::prev(tasks.lower_bound("U"))->second;
    EXPECT_EQ(blocker.awaiting, Awaiting::unknown);
    EXPECT_EQ(lines_of(blocker).size(), 3);
    EXPECT_TRUE(std::ranges::equal(lines_of(blocker), first_of(lines_of(tasks.at("held up")), 3)));

    const auto later = program.tasks_by_name();
    EXPECT_EQ(later.at("pages").id, tasks.at("pages").id);
    for (const char* sleeper : {"deep", "pages"}) {
      EXPECT_NE(tasks.at(sleeper).wait_id, 0);
      EXPECT_EQ(later.at(sleeper).wait_id, tasks.at(sleeper).wait_id);
    }
  }
}

TEST(PythonTasks, AThreadThatWaitsForTheGilNamesItsHolder) {
  for (const std::string& python : interpreters()) {
    const Program program{python, "keep_gil"};
    Task waiter;
    for (int tries = 0; tries < 3000 && waiter.holder == TaskId{}; ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds{2});
      waiter = program.tasks_by_name().at("waiter");
    }
    EXPECT_EQ(waiter.awaiting, Awaiting::lock) << python;
    EXPECT_EQ(thread_of(waiter.holder), Tid(program.child.pid())) << python;
  }
}

// Returns whether it has any of the frames that are made. A chain of them has no gap, nor another's line.
bool check_made_frames(const Task& task) {
  std::uint32_t callee = 0;
  for (const runtimes::Frame& frame : task.frames.frames) {
    if (frame.file != "made.py" || frame.function == "<module>") continue;
    EXPECT_THAT(frame.function, testing::MatchesRegex("f[1-6]"));
    const std::uint32_t number = frame.function.back() - '0';
    EXPECT_THAT(frame.line, testing::AnyOf(number, 0));
    EXPECT_THAT(callee, testing::AnyOf(0, number + 1)) << testing::PrintToString(lines_of(task));
    callee = number;
  }
  return callee != 0;
}

TEST(PythonTasks, NoFrameIsFalseWhileCodeAndTasksAreMadeAndFreed) {
  const int reads = secure_getenv("WHYLAG_PYTHONS") == nullptr ? 500 : 10'000;
  for (const std::string& python : interpreters()) {
    SCOPED_TRACE(python);
    const Program program{python, "busy"};
    std::map<TaskId, std::string> names;
    std::array<int, 2> checked{};
    for (int read = 0; (read < reads || checked[0] == 0 || checked[1] == 0) && read < 100 * reads && !HasFailure();) {
      for (const auto& listed : program.reader->list()) {
        ++read;
        const auto task = program.reader->read(listed.id);
        const bool is_thread = thread_of(listed.id) != Tid{};
        if (task && check_made_frames(*task)) ++checked.at(is_thread ? 0 : 1);
        if (!task || is_thread) continue;
        EXPECT_EQ(names.try_emplace(task->id, task->name).first->second, task->name);
      }
    }
    fmt::print("measured: {} threads' and {} coroutines' stacks were checked\n", checked[0], checked[1]);
    EXPECT_THAT(checked, ElementsAre(testing::Gt(0), testing::Gt(0)));
  }
}

}  // namespace
}  // namespace whylag::test::python_tasks
