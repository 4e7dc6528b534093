#include "Report/Csv/CsvReader.h"

#include "Inference/Runs/DrawBuffer.h"
#include "Report/Csv/CsvFormat.h"
#include "Report/Csv/RunText.h"
#include "Report/Text.h"
#include "Report/Words.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fstream>

namespace ppl::detail {

namespace {

/// Infers the variables of a file that declares none. A variable's last column gives its shape.
std::vector<CsvVariable> inferVariables(const std::vector<std::string_view> &header) {
  std::vector<CsvVariable> variables;
  for (std::string_view column : header) {
    const std::vector<std::string_view> parts = splitWords(column, '.');
    CsvVariable variable{.name = std::string(parts.front())};
    for (std::string_view part : std::span(parts).subspan(1))
      variable.shape.push_back(parseWord<int64_t>(part).value_or(0));
    // The parts of tuples and of complex numbers become scalars.
    if (column.find(':') != std::string_view::npos || std::ranges::count(variable.shape, 0) > 0)
      variable = {.name = std::string(column)};
    variable.isStatistic = column.ends_with("__");
    if (column == "treedepth__" || column == "n_leapfrog__" || column == "divergent__" ||
        column == "failed_solves__")
      variable.dtype = DType::Int;
    if (!variable.shape.empty() && !variables.empty() && variables.back().name == variable.name)
      variables.pop_back();
    variables.push_back(std::move(variable));
  }
  return variables;
}

class Reader {
public:
  Reader(const std::filesystem::path &path, CsvRows use) : path_(path), use_(use) {}

  CsvChain read() {
    std::ifstream file(path_, std::ios::binary);
    if (!file)
      throw Error(ErrorKind::BadData, fmt::format("cannot read {}: {}", path_.string(),
                                                  std::generic_category().message(errno)));
    std::string line;
    // A last line without a line break may have lost digits, so it is not read.
    while ((use_ != CsvRows::None || header_.empty()) && std::getline(file, line) && !file.eof()) {
      if (++line_ == 1 && line.starts_with("\xEF\xBB\xBF"))
        line.erase(0, 3);
      if (line.starts_with('#'))
        readComment(trim(std::string_view(line).substr(1)));
      else if (!trim(line).empty())
        header_.empty() ? readHeader(splitWords(line, ',')) : readRow(splitWords(line, ','));
    }
    if (file.bad())
      fail("the rest of the file cannot be read");
    result_.cutShort = header_.empty() || (isOurs() ? !ended_ : !line.empty() || rows_ < planned());
    collect();
    return std::move(result_);
  }

private:
  /// The draws of one variable, and the element that each of its columns holds.
  struct Numbers {
    std::vector<int64_t> elements;
    DrawBuffer draws;
  };

  [[noreturn]] void fail(const std::string &cause) const {
    throw Error(ErrorKind::BadData, fmt::format("{}:{}: {}", path_.string(), line_, cause));
  }

  template <class T>
  T number(std::string_view text, std::string_view what) const {
    if (const std::optional<T> parsed = parseWord<T>(text))
      return *parsed;
    // CmdStan writes counts as reals, so with few sig_figs 1023 is 1.02e+03.
    if (const double real = parseWord<double>(text).value_or(NAN);
        real >= 0 && real <= INT32_MAX && real == std::floor(real))
      return static_cast<T>(real);
    fail(fmt::format("{} is '{}', which is not a {}", what, abbreviate(printable(text), 40),
                     std::integral<T> ? "whole number" : "number"));
  }

  bool isOurs() const { return settings_.contains("pplc_version"); }
  bool says(const std::string &key, std::string_view value) const {
    return settings_.contains(key) && settings_.at(key) == value;
  }
  /// Judged by the columns, as the settings may claim HMC where a model has nothing to sample.
  bool isHamiltonian() const { return std::ranges::count(header_, "stepsize__") > 0; }
  int64_t setting(const std::string &key, int64_t otherwise) const {
    return settings_.contains(key) ? number<int64_t>(settings_.at(key), key) : otherwise;
  }
  /// The rows that CmdStan writes for the iterations that a setting counts.
  int64_t thinned(const std::string &key) const {
    const int64_t iterations = setting(key, 0);
    return iterations > 0 ? (iterations - 1) / std::max<int64_t>(setting("thin", 1), 1) + 1 : 0;
  }
  int64_t planned() const {
    return says("method", "sample")        ? thinned("num_samples")
           : says("method", "variational") ? setting("output_samples", 0)
           : says("method", "laplace")     ? setting("draws", 0)
                                           : 0;
  }

  /// The rows to reserve room for: no fewer than the file has, if its settings are true.
  int64_t mostRows() const {
    std::error_code code;
    const auto bytes = static_cast<int64_t>(std::filesystem::file_size(path_, code));
    const int64_t fitting = code ? 0 : bytes / (2 * std::ssize(header_));
    return use_ != CsvRows::Keep ? 0 : planned() > 0 ? std::min(planned(), fitting) : fitting;
  }

  void readComment(std::string_view text) {
    // As in Stan's own reader, rows above this comment are warm-up, whatever the settings say.
    if (text == "Adaptation terminated" && !isOurs()) {
      rows_ = 0;
      skip_ = 0;
    } else if (text.ends_with("of inverse mass matrix:")) {
      inMetric_ = true;
      dense_ = text.starts_with("Elements");
    } else if (inMetric_ && parseWord<double>(splitWords(text, ',').front())) {
      for (std::string_view cell : splitWords(text, ','))
        metric_.push_back(number<double>(cell, "an element of the metric"));
    } else if (const size_t equals = text.find('='); equals != std::string_view::npos) {
      readSetting(std::string(trim(text.substr(0, equals))),
                  splitWords(trim(text.substr(equals + 1)), ' '));
    }
  }

  void readSetting(const std::string &key, const std::vector<std::string_view> &words) {
    settings_.emplace(key, words.front());
    if (key == "method" && (words.front() == "log_prob" || words.front() == "diagnose"))
      fail(fmt::format("CmdStan's method {} writes gradients, not draws", words.front()));
    if (key == "pplc_version" && setting(key, 0) > csvVersion)
      fail(fmt::format("the file has format version {}, but this pplc reads only up to {}; "
                       "upgrade pplc",
                       words.front(), csvVersion));
    if (key == "pplc_site" || key == "pplc_statistic")
      declare(words, key == "pplc_statistic");
    if (key == "pplc_labels") {
      if (words.size() < 2)
        fail("expected a site, an axis and its labels");
      auto &axis = result_.labels.emplace_back(
          CsvChain::Labels{decodeWord(words[0]), number<int64_t>(words[1], "the axis")});
      std::ranges::transform(std::span(words).subspan(2), std::back_inserter(axis.labels),
                             decodeWord);
    }
    if (key == "pplc_omitted") {
      result_.chain.omitted.clear();
      std::ranges::transform(words, std::back_inserter(result_.chain.omitted), decodeWord);
    }
    try {
      if (key == "pplc_record")
        result_.record = FitRecord::parseJson(decodeWord(words.front()));
      run_.read(key, words);
    } catch (const Error &error) {
      fail(fmt::format("{} is damaged: {}", key == "pplc_record" ? "the record of the fit" : key,
                       error.cause()));
    }
    if (key == "pplc_end") {
      if (number<int64_t>(words.back(), "the number of draws") != rows_)
        fail(
            fmt::format("the file was written with {} draws, but now has {}", words.back(), rows_));
      result_.stopped = words.front() == "stopped";
      ended_ = true;
    }
  }

  void declare(const std::vector<std::string_view> &words, bool isStatistic) {
    const auto *type = std::ranges::find(csvTypeNames, words.size() < 2 ? "" : words[1]);
    if (type == csvTypeNames.end() || !header_.empty())
      fail("expected a name, a type and a shape, before the names of the columns");
    CsvVariable variable{
        decodeWord(words[0]), static_cast<DType>(type - csvTypeNames.begin()), {}, isStatistic};
    for (std::string_view size : std::span(words).subspan(2))
      variable.shape.push_back(number<uint32_t>(size, "a size"));
    variables_.push_back(std::move(variable));
  }

  void readHeader(const std::vector<std::string_view> &header) {
    if (!settings_.contains("method") && header.front() != "lp__")
      fail("this is not a Stan CSV file of draws, whose first column is lp__");
    header_.assign(header.begin(), header.end());
    if (!isOurs())
      variables_ = inferVariables(header);
    else if (variables_.empty() || !variables_.front().isStatistic)
      firstColumn_ = placeholderColumns.size();
    const int64_t reserved = DrawBuffer::reservable(mostRows(), std::ssize(header));
    size_t column = firstColumn_;
    for (const CsvVariable &variable : variables_) {
      // Sizes are checked before anything of their size is made.
      auto count = 1.0;
      for (int64_t size : variable.shape)
        count *= size < 0 ? HUGE_VAL : static_cast<double>(size);
      bool fits = static_cast<double>(column) + count <= static_cast<double>(header.size());
      // Format version 1 does not escape brackets, so the names are compared after decoding.
      if (fits && (isOurs() || !variable.shape.empty()))
        fits = std::ranges::equal(variable.columns(),
                                  std::span(header).subspan(column, static_cast<size_t>(count)), {},
                                  decodeWord, decodeWord);
      if (!fits)
        fail(fmt::format("the columns of '{}' are not all there, in order",
                         printable(variable.name)));
      numbers_.push_back({variable.elements(), {variable.dtype, Shape(variable.shape), reserved}});
      column += numbers_.back().elements.size();
    }
    if (column != header.size())
      fail(fmt::format("expected {} columns, but there are {}", column, header.size()));

    // CmdStan may write its warm-up first, or the mean of its approximation.
    if ((says("save_warmup", "1") || says("save_warmup", "true")) && isHamiltonian())
      skip_ = thinned("num_warmup");
    if (says("method", "variational"))
      skip_ = 1;
  }

  void readRow(const std::vector<std::string_view> &cells) {
    if (ended_)
      fail("there is a row after the end of the draws");
    if (cells.size() != header_.size())
      fail(fmt::format("the row has {} cells, but there are {} columns", cells.size(),
                       header_.size()));
    if (skip_ > 0) {
      --skip_;
      return;
    }
    // The rows before the optimum are the steps of the search.
    if (says("method", "optimize"))
      rows_ = 0;
    size_t column = firstColumn_;
    for (size_t i = 0; i < variables_.size(); ++i) {
      const DType dtype = variables_[i].dtype;
      Element *row = numbers_[i].draws.rows(use_ == CsvRows::Keep ? rows_ : 0, 1);
      for (int64_t element : numbers_[i].elements) {
        if (dtype == DType::Real)
          row[element].real = number<double>(cells[column], header_[column]);
        else if (const auto whole = number<int64_t>(cells[column], header_[column]);
                 dtype == DType::Int)
          row[element].integer = whole;
        else
          row[element].integer = whole != 0;
        ++column;
      }
    }
    ++rows_;
  }

  void collect() {
    Draws::Chain &chain = result_.chain;
    const bool nuts = says("engine", "nuts");
    // The statistics of CmdStan's methods other than HMC say nothing of how a chain mixes.
    const bool keepStatistics =
        isOurs() || !settings_.contains("method") || says("algorithm", "hmc");
    for (size_t i = 0; i < numbers_.size(); ++i) {
      const CsvVariable &variable = variables_[i];
      Data &part = variable.isStatistic ? chain.statistics : chain.values;
      if (part.contains(variable.name))
        fail(fmt::format("the file has '{}' twice", printable(variable.name)));
      if (keepStatistics || !variable.isStatistic)
        part.set(variable.name, numbers_[i].draws.take(use_ == CsvRows::Keep ? rows_ : 0));
    }
    if (settings_.contains("num_warmup") && isHamiltonian())
      chain.warmup = setting("num_warmup", 0);
    chain.maxTreeDepth = nuts ? static_cast<int>(setting("max_depth", 0)) : 0;
    result_.chains = setting("pplc_chains", 0);

    const auto side = static_cast<int64_t>(std::sqrt(metric_.size()));
    // A file that is cut short before its first row may have only a part of its metric.
    if (settings_.contains("Step size") && inMetric_ && (rows_ > 0 || !result_.cutShort) &&
        (!dense_ || side * side == std::ssize(metric_))) {
      chain.adaptation = std::move(run_.tuning);
      chain.adaptation->inverseMetric = dense_ ? tensor(metric_, {side, side}) : tensor(metric_);
      chain.adaptation->stepSize = number<double>(settings_.at("Step size"), "the step size");
    }
    collectState();
  }

  void collectState() {
    result_.rows = rows_;
    result_.run = run_.run;
    result_.bookmarks = std::move(run_.bookmarks);
    if (!result_.run)
      return;
    result_.number = static_cast<int>(std::clamp<int64_t>(setting("id", 1), 0, INT32_MAX) - 1);
    ChainState state{.run = result_.run, .chain = result_.number, .draws = rows_};
    if (const auto found = result_.bookmarks.find(state.chain);
        found != result_.bookmarks.end() && found->second.draws <= rows_)
      state.bookmark = found->second;
    result_.chain.state = std::make_shared<ChainState>(std::move(state));
  }

  const std::filesystem::path &path_;
  CsvRows use_;
  int64_t line_ = 0;
  /// For each key, the first word after the first `key =` in the comments.
  std::map<std::string, std::string> settings_;
  bool inMetric_ = false, dense_ = false;
  std::vector<double> metric_;
  RunReader run_;

  std::vector<std::string> header_;
  size_t firstColumn_ = 0;
  std::vector<CsvVariable> variables_;
  std::vector<Numbers> numbers_;
  int64_t skip_ = 0, rows_ = 0;
  bool ended_ = false;
  CsvChain result_;
};

} // namespace

CsvChain readCsvChain(const std::filesystem::path &path, CsvRows rows) {
  return Reader(path, rows).read();
}

} // namespace ppl::detail
