// Machine code is shared within a process, and kept on disk for the next.

#include "JIT/Support.h"

#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <thread>

namespace ppl::test {
namespace {

namespace fs = std::filesystem;
using enum CodeOrigin;

void regression(const Data &data) {
  Tensor beta = sample("beta", Normal(0, 3).expand({3}).toEvent());
  auto rows = with(plate("rows", data["y"].size(0)));
  observe("y", Cauchy(matmul(data["X"], beta), 2), data["y"]);
}

Data rows(int count) {
  return {{"X", reshape(sin(arange(3 * count)), {count, 3})}, {"y", cos(arange(count))}};
}

/// Each size has code of its own.
Model small(int size) {
  return [size] { sample("x", Normal(0, 1).expand({size})); };
}

/// While alive, gives a variable of the environment a value, or none.
class Variable {
public:
  Variable(const char *name, const std::optional<std::string> &value) : name_(name) {
    if (const char *old = std::getenv(name))
      old_ = old;
    set(value);
  }
  Variable(const Variable &) = delete;
  Variable &operator=(const Variable &) = delete;
  ~Variable() { set(old_); }

private:
  void set(const std::optional<std::string> &value) {
    value ? setenv(name_, value->c_str(), /*replace=*/1) : unsetenv(name_);
  }

  const char *name_;
  std::optional<std::string> old_;
};

class Cache : public testing::Test {
protected:
  Cache() {
    std::string name = fs::temp_directory_path() / "pplc-cache-XXXXXX";
    root = mkdtemp(name.data());
    folder = root / "cache";
  }
  ~Cache() override { fs::remove_all(root); }

  /// A process shares code only under one spelling of a folder, so a new one stands for a new
  /// process.
  CodeOrigin compileAnew(const Model &model = small(2), int width = 0) {
    spelling /= ".";
    CompiledModel compiled =
        compile(model, {}, {.cacheFolder = root / spelling / "cache", .vectorWidth = width});
    EXPECT_TRUE(matchesEager(compiled, model));
    return compiled.report().code;
  }

  std::vector<fs::path> entries() const { return {fs::directory_iterator(folder), {}}; }

  fs::path root;
  fs::path folder;
  fs::path spelling;
};

TEST_F(Cache, OtherLengthsShareTheCodeAndTheTrace) {
  CompiledModel compiled = compile(regression, rows(300), {.cacheFolder = folder});
  EXPECT_EQ(compiled.report().code, Compiled);
  EXPECT_GT(compiled.report().traceSeconds, 0);
  for (int count : {301, 320, 512, 1777}) {
    CompiledModel other = compiled.bind(rows(count));
    EXPECT_EQ(other.report().code, Shared) << count;
    EXPECT_EQ(other.report().traceSeconds, 0);
    EXPECT_GT(other.report().passSeconds, 0);
    EXPECT_TRUE(matchesEager(other, regression, rows(count)));
  }
  EXPECT_EQ(compiled.bind(rows(300)).report().passSeconds, 0);
  EXPECT_EQ(compile(regression, rows(400), {.cacheFolder = folder}).report().code, Shared);
  EXPECT_EQ(entries().size(), 1);
}

TEST_F(Cache, ModelsThatDifferInALiteralShareCodeButNotAnswers) {
  auto centred = [](double loc) -> Model { return [loc] { sample("x", Normal(loc, 1)); }; };
  EXPECT_EQ(compileAnew(centred(0.3)), Compiled);
  EXPECT_EQ(compileAnew(centred(0.7)), Loaded);
  EXPECT_EQ(compileAnew(centred(2)), Compiled);
  EXPECT_EQ(compileAnew(centred(3)), Compiled);
}

TEST_F(Cache, ServesTheNextProcessIfItsCodeIsTheSame) {
  EXPECT_EQ(compileAnew(small(2), 4), Compiled);
  EXPECT_EQ(compileAnew(small(2), 4), Loaded);
  EXPECT_EQ(compileAnew(small(3), 4), Compiled);
  EXPECT_EQ(compileAnew(small(2), 8), Compiled);
  EXPECT_EQ(fs::status(folder).permissions(), fs::perms::owner_all);
}

TEST_F(Cache, ADamagedEntryIsAMissAndIsReplaced) {
  compileAnew(small(3));
  fs::rename(entries().at(0), root / "other");
  compileAnew();
  const fs::path entry = entries().at(0);
  const std::vector<std::function<void()>> damages = {
      [&] { fs::resize_file(entry, 0); },
      [&] { fs::resize_file(entry, fs::file_size(entry) - 1); },
      [&] { std::fstream(entry).seekp(200) << "damage"; },
      [&] { fs::copy_file(root / "other", entry, fs::copy_options::overwrite_existing); },
      [&] { fs::permissions(entry, fs::perms::group_write, fs::perm_options::add); },
      [&] { EXPECT_TRUE(fs::remove(entry) && mkfifo(entry.c_str(), S_IRWXU) == 0); }};
  for (const auto &damage : damages) {
    damage();
    EXPECT_EQ(compileAnew(), Compiled);
    EXPECT_EQ(compileAnew(), Loaded);
  }
}

TEST_F(Cache, IgnoresAFolderThatOthersCanWrite) {
  compileAnew();
  fs::permissions(folder, fs::perms::others_write, fs::perm_options::add);
  EXPECT_EQ(compileAnew(), Compiled);
  compileAnew(small(3));
  EXPECT_EQ(entries().size(), 1);
}

TEST_F(Cache, IgnoresAFolderOfAnotherUser) {
  compileAnew();
  if (chown(folder.c_str(), geteuid() + 1, getegid()) != 0)
    GTEST_SKIP() << "this user cannot give a folder away";
  EXPECT_EQ(compileAnew(), Compiled);
}

TEST_F(Cache, AFolderThatCannotBeMadeIsAMiss) {
  std::ofstream(folder) << "a file";
  EXPECT_EQ(compileAnew(), Compiled);
  EXPECT_EQ(compileAnew(), Compiled);
}

TEST_F(Cache, EvictsWhatHasGoneUnusedForLongest) {
  Variable limit("PPL_CACHE_MEGABYTES", "1");
  auto age = [](const fs::path &file, int hours) {
    fs::last_write_time(file, fs::file_time_type::clock::now() - std::chrono::hours(hours));
  };
  compileAnew();
  age(entries().at(0), 3);
  for (const char *name : {"old.pplc", "notes.txt"}) {
    std::ofstream(folder / name) << std::string(1 << 20, ' ');
    age(folder / name, 2);
  }
  EXPECT_EQ(compileAnew(), Loaded);
  compileAnew(small(3));
  EXPECT_FALSE(fs::exists(folder / "old.pplc"));
  EXPECT_TRUE(fs::exists(folder / "notes.txt"));
  EXPECT_EQ(compileAnew(), Loaded);
}

TEST_F(Cache, TheEnvironmentPlacesTheFolder) {
  auto fills = [&](const fs::path &place) {
    compile(small(2));
    return fs::exists(place) && !fs::is_empty(place);
  };
  Variable home("HOME", root / "home");
  Variable noCaches("XDG_CACHE_HOME", std::nullopt);
  Variable noFolder("PPL_CACHE_DIR", std::nullopt);
  EXPECT_FALSE(fills(root / "home"));
  fs::create_directory(root / "home");
  compile(small(2), {}, {.cacheFolder = ""});
  {
    Variable off("PPL_CACHE_DIR", "off");
    EXPECT_FALSE(fills(root / "home"));
  }
  EXPECT_TRUE(fills(root / "home/.cache/pplc"));
  Variable caches("XDG_CACHE_HOME", root / "caches");
  EXPECT_TRUE(fills(root / "caches/pplc"));
  Variable chosen("PPL_CACHE_DIR", folder);
  EXPECT_TRUE(fills(folder));
}

TEST_F(Cache, WritersAtOnceLeaveOneWholeEntry) {
  std::vector<std::jthread> threads;
  for (int i = 0; i < 4; ++i)
    threads.emplace_back([&] {
      EXPECT_TRUE(matchesEager(compile(small(2), {}, {.cacheFolder = folder}), small(2)));
    });
  threads.clear();
  EXPECT_EQ(entries().size(), 1);
  EXPECT_EQ(compileAnew(), Loaded);
}

TEST_F(Cache, AProcessKeepsCodeThatIsInUseAndFreesTheRest) {
  auto origin = [&](int size) {
    return compile(small(size), {}, {.cacheFolder = folder}).report().code;
  };
  CompiledModel kept = compile(small(2), {}, {.cacheFolder = folder});
  EXPECT_EQ(origin(3), Compiled);
  EXPECT_EQ(origin(3), Shared);
  for (int i = 0; i < 20; ++i)
    compileAnew();
  EXPECT_EQ(origin(2), Shared);
  EXPECT_EQ(origin(3), Loaded);
  EXPECT_TRUE(matchesEager(kept, small(2)));
}

} // namespace
} // namespace ppl::test
