#include "Report/Csv/CsvText.h"

#include "Report/Csv/RunText.h"
#include "Tensor/Graph/Node.h"
#include "ppl/Tensor/Grad.h"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace ppl::detail {

namespace {

std::string_view algorithmName(const CsvSettings &settings) {
  return settings.maxTreeDepth > 0 ? "hmc" : "fixed_param";
}

bool isDense(const std::optional<Adaptation> &adaptation) {
  return adaptation && adaptation->inverseMetric.rank() == 2;
}

std::string adaptationComments(const Adaptation &adaptation) {
  const bool dense = isDense(adaptation);
  std::string text =
      fmt::format("# Adaptation terminated\n# Step size = {}\n# {} of inverse mass matrix:\n",
                  adaptation.stepSize, dense ? "Elements" : "Diagonal elements");
  const std::vector<double> metric = adaptation.inverseMetric.toVector();
  const size_t width = adaptation.inverseMetric.size(-1).peek();
  for (size_t start = 0; start < metric.size(); start += width)
    text += fmt::format("# {}\n", fmt::join(std::span(metric).subspan(start, width), ", "));
  return metric.empty() ? text + "# \n" : text;
}

int64_t thinningOf(const CsvSettings &settings) { return settings.run ? settings.run->thin : 1; }

void appendElement(fmt::memory_buffer &text, DType dtype, Element element) {
  const size_t start = text.size();
  if (dtype != DType::Real)
    fmt::format_to(fmt::appender(text), FMT_COMPILE("{}"), element.integer);
  else if (std::isnan(element.real))
    text.append(std::string_view("nan"));
  else
    fmt::format_to(fmt::appender(text), FMT_COMPILE("{}"), element.real);
  // Add ".0" beyond 32 bits, or R reads a 64-bit integer whose bits cmdstanr takes for a double.
  const double size = dtype == DType::Real ? element.real : static_cast<double>(element.integer);
  if (std::abs(size) >= 0x1p31 && std::all_of(text.begin() + start + 1, text.end(),
                                              [](char c) { return c >= '0' && c <= '9'; }))
    text.append(std::string_view(".0"));
  text.push_back(',');
}

} // namespace

std::vector<CsvVariable> csvVariables(const Draws::Chain &chain) {
  std::vector<CsvVariable> variables;
  for (const Data *part : {&chain.statistics, &chain.values})
    for (const std::string &name : part->keys()) {
      const Tensor draws = part->given(name);
      variables.push_back({name, draws.dtype(), draws.shape().last(draws.rank() - 1).peek(),
                           part == &chain.statistics});
    }
  return variables;
}

std::string csvNotes(const Draws &draws) {
  std::string text;
  if (draws.chains().empty())
    return text;
  const auto &full = *std::ranges::max_element(draws.chains(), {}, &Draws::Chain::size);
  for (const CsvVariable &variable : csvVariables(full))
    for (int64_t axis = 0; axis < std::ssize(variable.shape); ++axis) {
      std::string words;
      for (const std::string &label : draws.labels(variable.name, axis))
        words += ' ' + encodeWord(label);
      if (!words.empty())
        text += fmt::format("# pplc_labels = {} {}{}\n", encodeWord(variable.name), axis, words);
    }
  std::string omitted;
  for (const std::string &site : draws.omitted())
    omitted += ' ' + encodeWord(site);
  if (!omitted.empty())
    text += fmt::format("# pplc_omitted ={}\n", omitted);
  if (!draws.record().empty())
    text += fmt::format("# pplc_record = {}\n", encodeWord(draws.record().toJson()));
  return text;
}

std::string csvOpening(const CsvSettings &settings, const std::vector<CsvVariable> &variables,
                       std::string_view notes, const std::optional<Adaptation> &adaptation) {
  // Stan's num_samples counts iterations before thinning, not draws.
  std::string text = fmt::format("# pplc_version = {}\n# model = pplc\n# method = sample\n"
                                 "# num_samples = {}\n# num_warmup = {}\n# save_warmup = 0\n"
                                 "# thin = {}\n# algorithm = {}\n",
                                 csvVersion, settings.draws * thinningOf(settings), settings.warmup,
                                 thinningOf(settings), algorithmName(settings));
  if (settings.maxTreeDepth > 0)
    text += fmt::format("# engine = nuts\n# max_depth = {}\n# metric = {}\n", settings.maxTreeDepth,
                        isDense(adaptation) ? "dense_e" : "diag_e");
  if (settings.run)
    text += fmt::format("# seed = {}\n", settings.run->seed);
  text += fmt::format("# id = {}\n# pplc_chains = {}\n", settings.chain + 1, settings.chains);
  if (settings.run)
    text += runComments(*settings.run);
  if (adaptation && settings.maxTreeDepth > 0)
    text += tuningComment(*adaptation);

  std::vector<std::string> header;
  if (!variables.front().isStatistic)
    header.assign(placeholderColumns.begin(), placeholderColumns.end());
  for (const CsvVariable &variable : variables) {
    text += fmt::format("# pplc_{} = {} {}{}{}\n", variable.isStatistic ? "statistic" : "site",
                        encodeWord(variable.name), csvTypeNames[static_cast<int>(variable.dtype)],
                        variable.shape.empty() ? "" : " ", fmt::join(variable.shape, " "));
    std::ranges::move(variable.columns(), std::back_inserter(header));
  }
  text += fmt::format("{}{}\n", notes, fmt::join(header, ","));
  // Under fixed_param, Stan's reader finds no draws if a comment follows the header.
  return adaptation && settings.maxTreeDepth > 0 ? text + adaptationComments(*adaptation) : text;
}

void csvRows(const Draws::Chain &chain, int64_t first,
             const std::function<void(std::string_view)> &write) {
  constexpr size_t bytesAtOnce = size_t{1} << 18;
  std::vector<std::pair<Tensor, std::vector<int64_t>>> columns;
  for (const CsvVariable &variable : csvVariables(chain))
    columns.emplace_back(
        constant((variable.isStatistic ? chain.statistics : chain.values).given(variable.name)),
        variable.elements());
  fmt::memory_buffer text;
  for (int64_t draw = first, end = chain.size(); draw < end; ++draw) {
    for (size_t i = 0; chain.statistics.empty() && i < placeholderColumns.size(); ++i)
      text.append(std::string_view("0,"));
    for (const auto &[draws, elements] : columns) {
      const Node &node = nodeOf(draws);
      for (int64_t element : elements)
        appendElement(text, node.dtype, node.elements[draw * std::ssize(elements) + element]);
    }
    text[text.size() - 1] = '\n';
    if (text.size() >= bytesAtOnce || draw + 1 == end) {
      write({text.data(), text.size()});
      text.clear();
    }
  }
}

std::string csvClosing(std::string_view notes, const ChainState *state, bool stopped,
                       int64_t rows) {
  // CmdStanPy takes the comments before this one to be part of the metric.
  std::string text = fmt::format("# \n#  Elapsed Time: not recorded\n{}", notes);
  if (state && state->bookmark)
    text += bookmarkComment(state->chain, *state->bookmark);
  return text + fmt::format("# pplc_end = {} {}\n", stopped ? "stopped" : "whole", rows);
}

std::string configJson(const CsvSettings &settings) {
  // The Stan version is that of the CmdStan whose files these follow.
  return fmt::format(R"({{
  "stan_major_version": "2", "stan_minor_version": "39", "stan_patch_version": "0",
  "model_name": "pplc",
  "method": {{"value": "sample", "sample": {{
    "num_samples": {}, "num_warmup": {}, "thin": {}, "algorithm": "{}", "max_depth": {}}}}},
  "id": {},
  "output": {{"file": "{}.csv"}}
}}
)",
                     settings.draws * thinningOf(settings), settings.warmup, thinningOf(settings),
                     algorithmName(settings), settings.maxTreeDepth, settings.chain + 1,
                     chainStem(settings.chain));
}

} // namespace ppl::detail
