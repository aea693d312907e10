// The threads of real JVMs, against jstack.
#include <gmock/gmock.h>

#include "runtimes/tasks.h"
#include "support/directory.h"
#include "support/jdks.h"

namespace whylag::test::java_threads {
namespace {

using runtimes::Task;

constexpr const char* kHolder = "holder of every lock, caf\u00e9 \u20ac";

class WaitingJvm {
 public:
  WaitingJvm(const std::string& home, const std::string& options, const std::string& mode = "still")
      : home_(home),
        child_(fmt::format("{}/bin/java -Xmx64m -cp {} {} Waits {}", home, classes(), options, mode)),
        reader_(runtimes::open_task_reader(Pid(child_.pid()), open_by_path).value()) {}

  [[nodiscard]] runtimes::TaskReader& reader() const { return *reader_; }
  [[nodiscard]] std::map<std::string, DumpedThread> dump() const {
    return threads_in(
        lines_from(run_in_shell(fmt::format("{}/bin/jstack -J-XX:TieredStopAtLevel=1 -J-Dfile.encoding=UTF-8 "
                                            "-J-Dstdout.encoding=UTF-8 -J-Dsun.stdout.encoding=UTF-8 {}",
                                            home_, child_.pid()))));
  }
  [[nodiscard]] std::map<std::string, DumpedThread> own_dump() const { return threads_in(child_.said()); }
  [[nodiscard]] std::string file_of(int descriptor) const {
    return std::filesystem::read_symlink(fmt::format("/proc/{}/fd/{}", child_.pid(), descriptor));
  }
  [[nodiscard]] Task read(const DumpedThread& thread) const { return reader_->read(task_of(Tid(thread.id))).value(); }

 private:
  static std::string classes() {
    static const TemporaryDirectory directory;
    static const auto said = lines_from(run_in_shell(
        fmt::format("javac -J-XX:TieredStopAtLevel=1 --release 8 -Xlint:-options -d {} {}/runtimes/Waits.java",
                    directory.path(), WHYLAG_UNIT_SOURCES)));
    return directory.path();
  }

  std::string home_;
  ChildRuntime child_;
  std::unique_ptr<runtimes::TaskReader> reader_;
};

void expect_threads_as_dumped(const WaitingJvm& jvm) {
  const auto dump = jvm.dump();
  const TaskId holder = task_of(Tid(dump.at(kHolder).id));
  const auto listed = jvm.reader().list();
  for (const auto& [name, awaiting] : std::map<std::string, Awaiting>{{kHolder, Awaiting::timer},
                                                                      {"deep", Awaiting::timer},
                                                                      {"entering", Awaiting::lock},
                                                                      {"notified", Awaiting::lock},
                                                                      {"locking", Awaiting::lock},
                                                                      {"latched", Awaiting::task},
                                                                      {"waiting", Awaiting::task},
                                                                      {"accepting", Awaiting::unknown}}) {
    SCOPED_TRACE(name);
    const Task task = jvm.read(dump.at(name));
    EXPECT_EQ(std::ranges::count(listed, task.id, &runtimes::ListedTask::id), 1);
    EXPECT_EQ(task.name, name);
    EXPECT_EQ(task.awaiting, awaiting);
    EXPECT_EQ(task.holder, awaiting == Awaiting::lock ? holder : TaskId{});
    EXPECT_EQ(as_dumped(task.frames.frames), dump.at(name).frames);
    EXPECT_FALSE(task.frames.is_cut_short);
  }
  EXPECT_EQ(jvm.reader().read(task_of(Tid(dump.at("VM Thread").id))), std::nullopt);
}

TEST(HotSpotThreads, HaveTheNamesFramesAndLockHoldersThatJstackShows) {
  ASSERT_FALSE(installed_jdks().empty());
  for (const std::string& home : installed_jdks()) {
    std::vector<std::string> heaps{
        "-XX:+UseParallelGC -XX:-UseCompressedOops -XX:-UseCompressedClassPointers -Xshare:off"};
    if (version_of_jdk(home) >= 25) heaps = {"-XX:+UseSerialGC -XX:+UseCompactObjectHeaders"};
    if (are_jdks_named())
      heaps.insert(
          heaps.end(),
          {"-XX:+UseG1GC", "-XX:+UseSerialGC -XX:-UseCompressedOops -XX:-UseCompressedClassPointers -Xshare:off"});
    for (const std::string& heap : heaps) {
      SCOPED_TRACE(fmt::format("{} {}", home, heap));
      expect_threads_as_dumped(WaitingJvm{home, heap + " -XX:-PrintWarnings"});
    }
  }
}

TEST(HotSpotThreads, UnderZgcHaveFramesAndTheKernelsNames) {
  for (const std::string& home : installed_jdks()) {
    if (version_of_jdk(home) < 17) continue;
    SCOPED_TRACE(home);
    const WaitingJvm jvm{home, "-XX:+UseZGC"};
    const auto dump = jvm.dump();
    const Task locking = jvm.read(dump.at("locking"));
    EXPECT_EQ(as_dumped(locking.frames.frames), dump.at("locking").frames);
    EXPECT_EQ(locking.awaiting, Awaiting::lock);
    EXPECT_EQ(locking.holder, TaskId{});
    EXPECT_EQ(jvm.read(dump.at(kHolder)).name, "holder of every");
  }
}

void expect_virtual_threads(const WaitingJvm& jvm) {
  std::map<std::string, Task> tasks;
  for (const runtimes::ListedTask& listed : jvm.reader().list()) {
    Task task = jvm.reader().read(listed.id).value();
    std::erase_if(task.frames.frames, [](const runtimes::Frame& frame) { return frame.file != "Waits.java"; });
    if (thread_of(task.id) == Tid{}) {
      tasks[task.name.substr(0, task.name.find(','))] = task;
    } else if (task.name != "main") {
      EXPECT_THAT(task.frames.frames, testing::IsEmpty()) << task.name;
    }
  }
  ASSERT_EQ(jvm.own_dump().size(), 8);
  for (const auto& [name, dumped] : jvm.own_dump()) {
    EXPECT_EQ(as_dumped(tasks[name].frames.frames), dumped.frames) << name;
    EXPECT_FALSE(tasks[name].frames.is_cut_short) << name;
  }
  EXPECT_EQ(tasks["deep"].awaiting, Awaiting::timer);
  EXPECT_EQ(tasks["latched"].awaiting, Awaiting::task);
  EXPECT_EQ(tasks["entering"].awaiting, Awaiting::lock);
  EXPECT_EQ(tasks["locking"].holder, tasks["holder of every lock"].id);
  EXPECT_EQ(tasks["accepting"].awaiting, Awaiting::peer);
  EXPECT_THAT(jvm.file_of(tasks["accepting"].descriptor), testing::StartsWith("socket:"));
}

TEST(HotSpotThreads, ThatAreVirtualHaveTheFramesThatTheyShowThemselves) {
  for (const std::string& home : installed_jdks()) {
    if (version_of_jdk(home) < 21) continue;
    const std::vector<std::string> modes{"",
                                         "-Xcomp -XX:CompileCommand=quiet '-XX:CompileCommand=compileonly,Waits::*'",
                                         "-Xcomp -XX:TieredStopAtLevel=1 -XX:+UseParallelGC"};
    for (const std::string& code : first_of(modes, are_jdks_named() ? 3 : 2)) {
      SCOPED_TRACE(fmt::format("{} {}", home, code));
      expect_virtual_threads(WaitingJvm{home, code + " -Djdk.virtualThreadScheduler.parallelism=8", "virtual"});
    }
  }
}

std::string own_path_in(const Task& task) {
  std::string path;
  for (const runtimes::Frame& frame : task.frames.frames) {
    if (frame.function.starts_with("Waits.left") || frame.function.starts_with("Waits.right"))
      path += frame.function + " ";
  }
  return path;
}

TEST(HotSpotThreads, ShowNothingFalseWhileTheyMoveAndTheCollectorRuns) {
  const int reads = reads_under_stress();
  for (const std::string& home : installed_jdks()) {
    SCOPED_TRACE(home);
    const WaitingJvm jvm{home, "-XX:+UseG1GC -Xmn8m", "busy"};
    const auto dump = jvm.dump();
    const TaskId holder = task_of(Tid(dump.at(kHolder).id));
    int with_frames = 0;
    for (int i = 0; i < reads; ++i) {
      const Task locking = jvm.read(dump.at("locking"));
      ASSERT_EQ(locking.name, "locking");
      ASSERT_THAT(locking.holder, testing::AnyOf(holder, TaskId{}));
      const Task restless = jvm.read(dump.at("restless"));
      if (restless.awaiting != Awaiting::task) continue;
      ++with_frames;
      ASSERT_THAT(own_path_in(restless), testing::AnyOf("Waits.leftInnermost Waits.leftInner Waits.left ",
                                                        "Waits.rightInnermost Waits.right Waits.left "));
    }
    fmt::print("measured: {} of {} reads of a restless thread found it parked\n", with_frames, reads);
    EXPECT_GT(with_frames, 0);
  }
}

}  // namespace
}  // namespace whylag::test::java_threads
