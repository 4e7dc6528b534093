#include "Report/CsvText.h"

#include "Tensor/Node.h"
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

void appendElement(fmt::memory_buffer &text, DType dtype, Element element) {
  if (dtype != DType::Real)
    fmt::format_to(fmt::appender(text), FMT_COMPILE("{},"), element.integer);
  else if (std::isnan(element.real))
    text.append(std::string_view("nan,"));
  else
    fmt::format_to(fmt::appender(text), FMT_COMPILE("{},"), element.real);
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

std::string csvOpening(const CsvSettings &settings, const std::vector<CsvVariable> &variables,
                       const std::optional<Adaptation> &adaptation) {
  std::string text =
      fmt::format("# pplc_version = {}\n# model = pplc\n# method = sample\n"
                  "# num_samples = {}\n# num_warmup = {}\n# save_warmup = 0\n"
                  "# thin = 1\n# algorithm = {}\n",
                  csvVersion, settings.draws, settings.warmup, algorithmName(settings));
  if (settings.maxTreeDepth > 0)
    text += fmt::format("# engine = nuts\n# max_depth = {}\n# metric = {}\n", settings.maxTreeDepth,
                        isDense(adaptation) ? "dense_e" : "diag_e");
  if (settings.seed)
    text += fmt::format("# seed = {}\n", *settings.seed);
  text += fmt::format("# id = {}\n# pplc_chains = {}\n", settings.chain + 1, settings.chains);

  std::vector<std::string> header;
  if (!variables.front().isStatistic)
    header.assign(placeholderColumns.begin(), placeholderColumns.end());
  for (const CsvVariable &variable : variables) {
    text += fmt::format("# pplc_{} = {} {}{}{}\n", variable.isStatistic ? "statistic" : "site",
                        encodeWord(variable.name), csvTypeNames[static_cast<int>(variable.dtype)],
                        variable.shape.empty() ? "" : " ", fmt::join(variable.shape, " "));
    std::ranges::move(variable.columns(), std::back_inserter(header));
  }
  text += fmt::format("{}\n", fmt::join(header, ","));
  // Under fixed_param, Stan's reader finds no draws if a comment follows the header.
  return adaptation && settings.maxTreeDepth > 0 ? text + adaptationComments(*adaptation) : text;
}

std::string csvRows(const Draws::Chain &chain, int64_t begin, int64_t end) {
  std::vector<std::pair<Tensor, std::vector<int64_t>>> columns;
  for (const CsvVariable &variable : csvVariables(chain))
    columns.emplace_back(
        constant((variable.isStatistic ? chain.statistics : chain.values).given(variable.name)),
        variable.elements());
  fmt::memory_buffer text;
  for (int64_t draw = begin; draw < end; ++draw) {
    for (size_t i = 0; chain.statistics.empty() && i < placeholderColumns.size(); ++i)
      text.append(std::string_view("0,"));
    for (const auto &[draws, elements] : columns) {
      const Node &node = nodeOf(draws);
      for (int64_t element : elements)
        appendElement(text, node.dtype, node.elements[draw * std::ssize(elements) + element]);
    }
    text[text.size() - 1] = '\n';
  }
  return fmt::to_string(text);
}

std::string csvClosing(const Draws &draws, size_t chain) {
  // CmdStanPy takes the comments up to this one for the metric.
  std::string text = "# \n#  Elapsed Time: not recorded\n";
  const auto &full = *std::ranges::max_element(draws.chains(), {}, &Draws::Chain::size);
  for (const CsvVariable &variable : csvVariables(full))
    for (int64_t axis = 0; axis < std::ssize(variable.shape); ++axis) {
      std::string words;
      for (const std::string &label : draws.labels(variable.name, axis))
        words += ' ' + encodeWord(label);
      if (!words.empty())
        text += fmt::format("# pplc_labels = {} {}{}\n", encodeWord(variable.name), axis, words);
    }
  if (!draws.record().empty())
    text += fmt::format("# pplc_record = {}\n", encodeWord(draws.record().toJson()));
  return text + fmt::format("# pplc_end = {} {}\n", draws.stopped() ? "stopped" : "whole",
                            draws.chains()[chain].size());
}

std::string configJson(const CsvSettings &settings) {
  // The Stan version is that of the CmdStan whose files these follow.
  return fmt::format(R"({{
  "stan_major_version": "2", "stan_minor_version": "39", "stan_patch_version": "0",
  "model_name": "pplc",
  "method": {{"value": "sample", "sample": {{
    "num_samples": {}, "num_warmup": {}, "algorithm": "{}", "max_depth": {}}}}},
  "id": {},
  "output": {{"file": "{}.csv"}}
}}
)",
                     settings.draws, settings.warmup, algorithmName(settings),
                     settings.maxTreeDepth, settings.chain + 1, chainStem(settings.chain));
}

} // namespace ppl::detail
