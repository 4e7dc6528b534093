#include "Report/CsvReader.h"

#include "Report/CsvFormat.h"
#include "Report/Text.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <fstream>

namespace ppl::detail {

namespace {

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r") + 1);
}

/// No writer of this format quotes a cell.
std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    parts.push_back(trim(text.substr(start, end - start)));
    start = end + 1;
  }
  return parts;
}

template <class T>
std::optional<T> parse(std::string_view text) {
  // CmdStan writes +inf.
  text.remove_prefix(text.starts_with('+'));
  T number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number)
                                                                  : std::nullopt;
}

/// The variables of a file that does not declare them. The last column of each has its shape.
std::vector<CsvVariable> inferVariables(const std::vector<std::string_view> &header) {
  std::vector<CsvVariable> variables;
  for (std::string_view column : header) {
    const std::vector<std::string_view> parts = split(column, '.');
    CsvVariable variable{.name = std::string(parts.front())};
    for (std::string_view part : std::span(parts).subspan(1))
      variable.shape.push_back(parse<int64_t>(part).value_or(0));
    // The parts of tuples and of complex numbers become scalars.
    if (column.find(':') != std::string_view::npos || std::ranges::count(variable.shape, 0) > 0)
      variable = {.name = std::string(column)};
    variable.isStatistic = column.ends_with("__");
    if (column == "treedepth__" || column == "n_leapfrog__" || column == "divergent__")
      variable.dtype = DType::Int;
    if (!variable.shape.empty() && !variables.empty() && variables.back().name == variable.name)
      variables.pop_back();
    variables.push_back(std::move(variable));
  }
  return variables;
}

class Reader {
public:
  explicit Reader(const std::filesystem::path &path) : path_(path) {}

  CsvChain read() {
    std::ifstream file(path_, std::ios::binary);
    if (!file)
      throw Error(ErrorKind::BadData, fmt::format("cannot read {}: {}", path_.string(),
                                                  std::generic_category().message(errno)));
    std::string line;
    // A last line without its end may have lost digits, so it is not read.
    while (std::getline(file, line) && !file.eof()) {
      if (++line_ == 1 && line.starts_with("\xEF\xBB\xBF"))
        line.erase(0, 3);
      if (line.starts_with('#'))
        readComment(trim(std::string_view(line).substr(1)));
      else if (!trim(line).empty())
        header_.empty() ? readHeader(split(line, ',')) : readRow(split(line, ','));
    }
    if (file.bad())
      fail("the rest of the file cannot be read");
    result_.cutShort = header_.empty() || (isOurs() ? !ended_ : !line.empty() || rows_ < planned());
    collect();
    return std::move(result_);
  }

private:
  /// The numbers of one variable, in row-major order.
  struct Numbers {
    std::vector<int64_t> elements;
    std::vector<int64_t> integers;
    std::vector<double> reals;
  };

  [[noreturn]] void fail(const std::string &cause) const {
    throw Error(ErrorKind::BadData, fmt::format("{}:{}: {}", path_.string(), line_, cause));
  }

  template <class T>
  T number(std::string_view text, std::string_view what) const {
    if (const std::optional<T> parsed = parse<T>(text))
      return *parsed;
    // CmdStan writes counts as reals, so with few sig_figs 1023 is 1.02e+03.
    if (const double real = parse<double>(text).value_or(NAN);
        real >= 0 && real <= INT32_MAX && real == std::floor(real))
      return static_cast<T>(real);
    fail(fmt::format("{} is '{}', which is not a {}", what, abbreviate(printable(text), 40),
                     std::integral<T> ? "whole number" : "number"));
  }

  bool isOurs() const { return settings_.contains("pplc_version"); }
  bool says(const std::string &key, std::string_view value) const {
    return settings_.contains(key) && settings_.at(key) == value;
  }
  /// The settings may say so of a model without parameters, for which CmdStan runs no sampler.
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

  void dropRows() {
    for (Numbers &numbers : numbers_) {
      numbers.integers.clear();
      numbers.reals.clear();
    }
    rows_ = 0;
  }

  void readComment(std::string_view text) {
    // As in Stan's own reader, the rows above this are warm-up, however the settings spell that.
    if (text == "Adaptation terminated" && !isOurs()) {
      dropRows();
      skip_ = 0;
    } else if (text.ends_with("of inverse mass matrix:")) {
      inMetric_ = true;
      dense_ = text.starts_with("Elements");
    } else if (inMetric_ && parse<double>(split(text, ',').front())) {
      for (std::string_view cell : split(text, ','))
        metric_.push_back(number<double>(cell, "an element of the metric"));
    } else if (const size_t equals = text.find('='); equals != std::string_view::npos) {
      readSetting(std::string(trim(text.substr(0, equals))),
                  split(trim(text.substr(equals + 1)), ' '));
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
    if (key == "pplc_record")
      readRecord(words.front());
    if (key == "pplc_end") {
      if (number<int64_t>(words.back(), "the number of draws") != rows_)
        fail(
            fmt::format("the file was written with {} draws, but now has {}", words.back(), rows_));
      result_.stopped = words.front() == "stopped";
      ended_ = true;
    }
  }

  void readRecord(std::string_view word) {
    try {
      result_.record = FitRecord::parseJson(decodeWord(word));
    } catch (const Error &error) {
      fail("the record of the fit is damaged: " + error.cause());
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
    size_t column = firstColumn_;
    for (const CsvVariable &variable : variables_) {
      // Sizes are checked before anything of their size is made.
      auto count = 1.0;
      for (int64_t size : variable.shape)
        count *= size < 0 ? HUGE_VAL : static_cast<double>(size);
      bool fits = static_cast<double>(column) + count <= static_cast<double>(header.size());
      if (fits && (isOurs() || !variable.shape.empty()))
        fits = std::ranges::equal(variable.columns(),
                                  std::span(header).subspan(column, static_cast<size_t>(count)));
      if (!fits)
        fail(fmt::format("the columns of '{}' are not all there, in order",
                         printable(variable.name)));
      numbers_.push_back({.elements = variable.elements()});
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
      dropRows();
    size_t column = firstColumn_;
    auto readInto = [&]<class T>(std::vector<T> &numbers, const std::vector<int64_t> &elements) {
      const size_t start = numbers.size();
      numbers.resize(start + elements.size());
      for (int64_t element : elements) {
        numbers[start + element] = number<T>(cells[column], header_[column]);
        ++column;
      }
    };
    for (size_t i = 0; i < variables_.size(); ++i)
      variables_[i].dtype == DType::Real ? readInto(numbers_[i].reals, numbers_[i].elements)
                                         : readInto(numbers_[i].integers, numbers_[i].elements);
    ++rows_;
  }

  void collect() {
    Draws::Chain &chain = result_.chain;
    const bool nuts = says("engine", "nuts");
    // Those of CmdStan's other methods say nothing of how a chain mixes.
    const bool keepStatistics =
        isOurs() || !settings_.contains("method") || says("algorithm", "hmc");
    for (size_t i = 0; i < numbers_.size(); ++i) {
      const CsvVariable &variable = variables_[i];
      const Shape shape = Shape{rows_} + Shape(variable.shape);
      const Numbers numbers = std::move(numbers_[i]);
      Data &part = variable.isStatistic ? chain.statistics : chain.values;
      if (part.contains(variable.name))
        fail(fmt::format("the file has '{}' twice", printable(variable.name)));
      if (keepStatistics || !variable.isStatistic)
        part.set(variable.name,
                 variable.dtype == DType::Real ? tensor(numbers.reals, shape)
                 : variable.dtype == DType::Int
                     ? tensor(numbers.integers, shape)
                     : tensor(std::vector<bool>(numbers.integers.begin(), numbers.integers.end()),
                              shape));
    }
    chain.maxTreeDepth = nuts ? static_cast<int>(setting("max_depth", 0)) : 0;
    result_.chains = setting("pplc_chains", 0);

    const auto side = static_cast<int64_t>(std::sqrt(metric_.size()));
    if (settings_.contains("Step size") && inMetric_ &&
        (!dense_ || side * side == std::ssize(metric_)))
      chain.adaptation = {dense_ ? tensor(metric_, {side, side}) : tensor(metric_),
                          number<double>(settings_.at("Step size"), "the step size")};
  }

  const std::filesystem::path &path_;
  int64_t line_ = 0;
  /// The first word after the first `key =` of the comments.
  std::map<std::string, std::string> settings_;
  bool inMetric_ = false, dense_ = false;
  std::vector<double> metric_;

  std::vector<std::string> header_;
  size_t firstColumn_ = 0;
  std::vector<CsvVariable> variables_;
  std::vector<Numbers> numbers_;
  int64_t skip_ = 0, rows_ = 0;
  bool ended_ = false;
  CsvChain result_;
};

} // namespace

CsvChain readCsvChain(const std::filesystem::path &path) { return Reader(path).read(); }

} // namespace ppl::detail
