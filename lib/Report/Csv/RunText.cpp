#include "Report/Csv/RunText.h"

#include "Report/Csv/CsvFormat.h"
#include "Report/Text.h"
#include "Report/Words.h"

#include <fmt/format.h>

#include <cmath>

namespace ppl::detail {

namespace {

constexpr std::array<std::string_view, 3> startNames = {"uniform", "prior", "median"};

/// Writes a list as its length followed by its numbers.
std::string list(std::span<const double> numbers) {
  return fmt::format("{}{}{}", numbers.size(), numbers.empty() ? "" : " ", fmt::join(numbers, " "));
}

std::string list(std::span<const std::string> sentences) {
  std::string text = std::to_string(sentences.size());
  for (const std::string &sentence : sentences)
    text += ' ' + encodeWord(sentence);
  return text;
}

/// The parts of an adaptation for which Stan's files have no place.
std::string tuningWords(const Adaptation &adaptation) {
  return fmt::format("{:d} {} {} {} {} {}", adaptation.refinesSteps, list(adaptation.stretches),
                     list(adaptation.directions), list(adaptation.coefficients),
                     list(adaptation.rewrites), list(adaptation.notes));
}

[[noreturn]] void refuse(const std::string &cause) { throw Error(ErrorKind::BadData, cause); }

/// The words of one comment, in order.
class Fields {
public:
  explicit Fields(std::span<const std::string_view> words) : words_(words) {}

  bool empty() const { return words_.empty(); }

  std::string_view word() {
    if (words_.empty())
      refuse("it ends too soon");
    return std::exchange(words_, words_.subspan(1)).front();
  }

  template <class T>
  T number() {
    const std::string_view text = word();
    if (const std::optional<T> parsed = parseWord<T>(text))
      return *parsed;
    refuse(fmt::format("'{}' is not the number that it needs", abbreviate(printable(text), 40)));
  }

  std::vector<double> list() {
    std::vector<double> numbers;
    for (auto count = number<size_t>(); numbers.size() < count;)
      numbers.push_back(number<double>());
    return numbers;
  }

  std::vector<std::string> sentences() {
    std::vector<std::string> all;
    for (auto count = number<size_t>(); all.size() < count;)
      all.push_back(decodeWord(word()));
    return all;
  }

  template <class Enum>
  Enum choice(std::span<const std::string_view> names) {
    const auto found = std::ranges::find(names, word());
    if (found == names.end())
      refuse(fmt::format("it needs one of {}", fmt::join(names, ", ")));
    return static_cast<Enum>(found - names.begin());
  }

  /// Passes over the word that names the next field.
  Fields &after(std::string_view name) {
    if (word() != name)
      refuse(fmt::format("it lacks '{}'", name));
    return *this;
  }

private:
  std::span<const std::string_view> words_;
};

void readTuning(Fields &fields, Adaptation &adaptation) {
  adaptation.refinesSteps = fields.number<int>() != 0;
  adaptation.stretches = fields.list();
  adaptation.directions = fields.list();
  adaptation.coefficients = fields.list();
  adaptation.rewrites = fields.sentences();
  adaptation.notes = fields.sentences();
}

WarmStart readWarmStart(Fields &fields) {
  const auto stepSize = fields.number<double>();
  const bool dense = fields.choice<Metric>(metricNames) == Metric::Dense;
  const std::vector<double> metric = fields.list();
  const auto side = static_cast<int64_t>(std::sqrt(metric.size()));
  WarmStart start{{dense ? tensor(metric, {side, side}) : tensor(metric), stepSize}, fields.list()};
  if (!fields.empty())
    readTuning(fields, start.adaptation);
  return start;
}

Fingerprint readFingerprint(Fields &fields) {
  Fingerprint print{.layout = fields.number<uint64_t>(),
                    .data = fields.number<uint64_t>(),
                    .point = fields.list()};
  for (auto *numbers : {&print.sums, &print.sizes})
    std::ranges::generate(*numbers, [&] { return fields.number<double>(); });
  return print;
}

void readSettings(Fields &fields, RunSettings &run) {
  run.chains = fields.after("chains").number<int>();
  run.draws = fields.after("draws").number<int64_t>();
  run.warmup = fields.after("warmup").number<int64_t>();
  run.thin = fields.after("thin").number<int64_t>();
  run.seed = fields.after("seed").number<uint64_t>();
  run.maxTreeDepth = fields.after("max_depth").number<int>();
  run.metric = fields.after("metric").choice<Metric>(metricNames);
  run.targetAccept = fields.after("target_accept").number<double>();
  run.drawSummedOut = fields.after("summed_out").number<int>() != 0;
  run.plain = fields.empty() || fields.after("plain").number<int>() != 0;
  run.check();
  if (run.inits.size() != 1 && std::ssize(run.inits) != run.chains)
    refuse("it needs one start, or one for each chain");
}

Bookmark readBookmark(Fields &fields) {
  Bookmark mark{.draws = fields.number<int64_t>(),
                .logDensity = fields.number<double>(),
                .position = fields.list(),
                .randomPosition = fields.number<uint64_t>(),
                .means = fields.list(),
                .squares = fields.list(),
                .rewritten = fields.empty() ? std::vector<double>() : fields.list()};
  if (mark.draws < 0 || mark.means.size() != mark.squares.size() ||
      (!mark.means.empty() && mark.means.size() != mark.position.size()))
    refuse("its parts do not fit each other");
  return mark;
}

} // namespace

std::string runComments(const RunSettings &run) {
  std::string text;
  for (const Init &init : run.inits)
    text += fmt::format("# pplc_init = {} {} {}\n", startNames[static_cast<int>(init.from)],
                        init.radius, encodeWord(init.values.toJson()));
  for (const auto &[adaptation, position] : run.warmStarts)
    text += fmt::format("# pplc_warm_start = {} {} {} {} {}\n", adaptation.stepSize,
                        metricNames[adaptation.inverseMetric.rank() == 2],
                        list(adaptation.inverseMetric.toVector()), list(position),
                        tuningWords(adaptation));
  for (const std::string &site : run.keep)
    text += fmt::format("# pplc_keep = {}\n", encodeWord(site));
  if (const std::optional<Fingerprint> &print = run.fingerprint)
    text +=
        fmt::format("# pplc_fingerprint = {} {} {} {} {}\n", print->layout, print->data,
                    list(print->point), fmt::join(print->sums, " "), fmt::join(print->sizes, " "));
  // This comes last, so that a file which is cut short never has only some of the settings.
  return text +
         fmt::format("# pplc_run = chains {} draws {} warmup {} thin {} seed {} max_depth {} "
                     "metric {} target_accept {} summed_out {:d} plain {:d}\n",
                     run.chains, run.draws, run.warmup, run.thin, run.seed, run.maxTreeDepth,
                     metricNames[static_cast<int>(run.metric)], run.targetAccept, run.drawSummedOut,
                     run.plain);
}

std::string bookmarkComment(int chain, const Bookmark &bookmark) {
  return fmt::format("# pplc_bookmark = {} {} {} {} {} {} {} {}\n", chain + 1, bookmark.draws,
                     bookmark.logDensity, list(bookmark.position), bookmark.randomPosition,
                     list(bookmark.means), list(bookmark.squares), list(bookmark.rewritten));
}

std::string tuningComment(const Adaptation &adaptation) {
  return fmt::format("# pplc_tuning = {}\n", tuningWords(adaptation));
}

void RunReader::read(std::string_view key, std::span<const std::string_view> words) {
  Fields fields(words);
  if (key == "pplc_init") {
    pending_.inits.push_back({.from = fields.choice<Start>(startNames),
                              .radius = fields.number<double>(),
                              .values = Data::parseJson(decodeWord(fields.word()))});
  } else if (key == "pplc_warm_start") {
    pending_.warmStarts.push_back(readWarmStart(fields));
  } else if (key == "pplc_tuning") {
    readTuning(fields, tuning);
  } else if (key == "pplc_keep") {
    pending_.keep.push_back(decodeWord(fields.word()));
  } else if (key == "pplc_fingerprint") {
    pending_.fingerprint = readFingerprint(fields);
  } else if (key == "pplc_run") {
    readSettings(fields, pending_);
    run = std::make_shared<RunSettings>(std::exchange(pending_, {}));
  } else if (key == "pplc_bookmark") {
    const int chain = std::max(fields.number<int>(), 0) - 1;
    bookmarks[chain] = readBookmark(fields);
  }
}

} // namespace ppl::detail
