// The archive's bin/whylag, which is linked statically. It starts the program with the loader and the libraries that
// lie beside it, since a program can name its loader only by an absolute path.
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>
#include <string>
#include <vector>

int main(int argc, char** argv) {
  std::array<char, PATH_MAX> own{};
  if (readlink("/proc/self/exe", own.data(), own.size() - 1) < 0) {
    std::perror("whylag: mount /proc, to let it find its own files: /proc/self/exe");
    return 1;
  }
  std::string folder = own.data();
  folder = folder.substr(0, folder.rfind('/')) + "/../lib/whylag";
  // The loader is named whylag, so that the process is too.
  std::vector<std::string> arguments{
      folder + "/whylag", "--inhibit-cache", "--library-path", "$ORIGIN", "--argv0", *argv, folder + "/program"};
  arguments.insert(arguments.end(), argv + 1, argv + argc);
  std::vector<char*> words(arguments.size() + 1);
  for (std::size_t i = 0; i < arguments.size(); ++i) words[i] = arguments[i].data();
  execv(words.front(), words.data());
  std::perror(("whylag: keep bin/ and lib/ together: " + arguments.front()).c_str());
  return 1;
}
