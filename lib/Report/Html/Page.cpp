#include "ppl/Report/Page.h"

#include "Data/OutputFile.h"
#include "Report/Html/Html.h"
#include "Report/Html/Plots.h"
#include "Report/Html/Style.h"
#include "Report/SummaryTable.h"
#include "Report/Text.h"
#include "Report/Warnings.h"
#include "ppl/Inference/Diagnostics.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace ppl {

using namespace detail;

namespace {

using Row = Summary::Row;

// These limits bound the size of a page.
constexpr size_t tableRows = 200;
constexpr size_t plottedRows = 20;
constexpr size_t pairedRows = 4;

std::string key(std::string_view colour, std::string_view meaning) {
  return fmt::format(R"(<span class="key {}">{}</span> )", colour, meaning);
}

/// The arguments are HTML.
std::string section(std::string_view title, std::string_view guide, std::string_view content) {
  return fmt::format("<h2>{}</h2>\n<p>{}</p>\n{}\n", title, guide, content);
}

std::string card(std::string_view layout, std::string_view content) {
  return fmt::format("<div class=\"card {}\">{}</div>\n", layout, content);
}

std::string cellHtml(std::string_view tag, const SummaryTable::Cell &cell) {
  return fmt::format("<{0}{1}>{2}</{0}>", tag, cell.suspect ? R"( class="suspect")" : "",
                     escapeHtml(cell.text));
}

std::string tableHtml(const std::vector<std::vector<SummaryTable::Cell>> &cells) {
  std::string html = "<table>\n";
  for (const auto &row : cells) {
    html += "<tr>";
    for (const SummaryTable::Cell &cell : row)
      html += cellHtml(&row == cells.data() ? "th" : "td", cell);
    html += "</tr>\n";
  }
  return html + "</table>";
}

std::string verdict(const Draws &draws, const Summary &summary) {
  std::string html;
  for (const Summary::Warning &warning : summary.warnings)
    html += fmt::format("<p class=\"warning\">{}</p>\n", escapeHtml(warning.message));
  if (html.empty() && draws.contains("divergent__"))
    html = "<p class=\"fine\">The checks found no fault: the chains agree, have enough effective "
           "draws, and did not diverge.</p>\n";
  for (const std::string &note : summary.notes)
    html += fmt::format("<p>{}</p>\n", escapeHtml(note));
  return html;
}

std::string summarySection(const Summary &summary) {
  const SummaryTable table(summary, tableRows);
  return section("Summary",
                 "mcse is the error of the mean that comes from having only so many draws. " +
                     table.note,
                 card("", tableHtml(table.cells)));
}

std::string elboSection(const std::vector<double> &losses) {
  if (losses.empty())
    return "";
  std::vector<double> elbo(losses.size());
  std::ranges::transform(losses, elbo.begin(), std::negate());
  return section("ELBO",
                 "The whole run, and its second half. If the running mean still climbs at the end, "
                 "take more steps.",
                 card("two", elboPlot(elbo, 0) + elboPlot(elbo, elbo.size() / 2)));
}

std::string mixingNote(const Row &row) {
  std::string html;
  if (!std::isnan(row.rHat))
    html += fmt::format("<small{}>R-hat {:#.4g}</small>",
                        row.rHat > largestRHat ? R"( class="suspect")" : "", row.rHat);
  if (!std::isnan(row.essBulk))
    html += fmt::format("<small>bulk ESS {:.0f}</small><small>tail ESS {:.0f}</small>",
                        std::floor(row.essBulk), std::floor(row.essTail));
  return html;
}

std::string heading(const Row &row, std::string_view note) {
  return fmt::format("<h3>{}{}</h3>", escapeHtml(abbreviate(row.name, 80)), note);
}

std::string chainsSection(const Draws &draws, std::vector<const Row *> rows, size_t total) {
  std::ranges::sort(rows, mixesWorse);
  const size_t chains = draws.chains().size();
  std::string html = "<p>";
  for (size_t chain = 0; chain < std::min(chains, plottedChains); ++chain)
    html += key(fmt::format("c{}", chain), fmt::format("chain {}", chain + 1));
  if (countDivergences(draws) > 0)
    html += key("mark", "divergence");
  if (chains > plottedChains)
    html += fmt::format("The other {} are not drawn.", chains - plottedChains);
  html += "</p>\n";

  const ChainSeries divergent = seriesOf(draws, "divergent__");
  for (const Row *row : rows) {
    const ChainSeries series = seriesOf(draws, *row);
    const std::string name = abbreviate(row->name, 80);
    html +=
        card("", fmt::format(R"({}<div class="three">{}{}{}</div>)",
                             heading(*row, mixingNote(*row)), tracePlot(series, divergent, name),
                             densityPlot(series, name), rankPlot(series, name)));
  }
  return section("Traces, densities and ranks",
                 fmt::format("{} of {}, the worst mixing first. Chains that mix well have traces "
                             "and densities that overlap, and ranks near the dashed line.",
                             rows.size(), counted(total, "element")),
                 html);
}

/// For independent draws, whose order means nothing.
std::string densitiesSection(const Draws &draws, std::vector<const Row *> rows, size_t total) {
  std::ranges::sort(rows);
  std::string html;
  for (const Row *row : rows)
    html += fmt::format("<div>{}{}</div>\n", heading(*row, ""),
                        densityPlot(seriesOf(draws, *row), abbreviate(row->name, 80)));
  return section("Densities", fmt::format("{} of {}.", rows.size(), counted(total, "element")),
                 card("many", html));
}

std::string energySection(const Draws &draws) {
  if (!draws.contains("energy__"))
    return "";
  std::vector<std::vector<SummaryTable::Cell>> cells{
      {{"chain"}, {"draws"}, {"divergent"}, {"at max. depth"}, {"step size"}, {"E-BFMI"}}};
  for (size_t i = 0; i < std::min(draws.chains().size(), tableRows); ++i) {
    const Draws::Chain &chain = draws.chains()[i];
    if (chain.size() == 0)
      continue;
    const Draws alone({chain});
    auto fault = [](int64_t count) { return SummaryTable::Cell{std::to_string(count), count > 0}; };
    const double fraction = eBfmi(alone["energy__"]).item();
    cells.push_back(
        {{std::to_string(i + 1)},
         {std::to_string(chain.size())},
         fault(countDivergences(alone)),
         fault(countSaturatedTrees(alone)),
         {chain.adaptation ? fmt::format("{:#.3g}", chain.adaptation->stepSize) : "-"},
         {std::isnan(fraction) ? "-" : fmt::format("{:.2f}", fraction), fraction < leastEBfmi}});
  }
  return section("Energy",
                 "If the changes are much narrower than the energy, the sampler is slow to reach "
                 "the tails.<br>" +
                     key("c0", "energy, less its mean") + key("c1", "change from draw to draw"),
                 card("two", energyPlot(seriesOf(draws, "energy__")) + tableHtml(cells)));
}

std::string pairsSection(const Draws &draws, const std::vector<const Row *> &rows) {
  struct Candidate {
    std::string_view name;
    ChainSeries series;
    double pull;
  };
  const ChainSeries divergent = seriesOf(draws, "divergent__");
  std::vector<Candidate> chosen;
  for (const Row *row : rows)
    if (row->sd > 0) {
      ChainSeries series = seriesOf(draws, *row);
      const double pull = std::abs(pullOfDivergences(series, divergent));
      chosen.push_back({row->name, std::move(series), pull});
    }
  if (chosen.size() < 2)
    return "";
  // Put first the element that best locates the divergences, to plot it against the others.
  auto telling = std::ranges::max_element(chosen, {}, &Candidate::pull);
  std::rotate(chosen.begin(), telling, telling + 1);
  chosen.resize(std::min(chosen.size(), pairedRows));

  std::string html;
  for (size_t y = 0; y < chosen.size(); ++y)
    for (size_t x = y + 1; x < chosen.size(); ++x)
      html += pairPlot(chosen[x].series, chosen[y].series, divergent,
                       abbreviate(chosen[x].name, 80), abbreviate(chosen[y].name, 80));
  return section("Pairs",
                 countDivergences(draws) == 0
                     ? "A narrow ridge means that the data tells only a combination of the two."
                     : "Divergences that gather in one place, such as the neck of a funnel, show "
                       "what the sampler cannot reach.<br>" +
                           key("c0", "draw") + key("mark", "divergence"),
                 card("pairs", html));
}

} // namespace

std::string detail::pageHtml(const Draws &draws, const Summary &found,
                             const ReportOptions &options) {
  std::string body = verdict(draws, found);
  if (!found.rows.empty())
    body += summarySection(found);
  body += elboSection(options.losses);
  if (!found.rows.empty()) {
    const std::vector<const Row *> rows = worstOfEachSite(found, plottedRows);
    const bool independent = draws.chains().size() == 1 && draws.statistics().empty();
    body += (independent ? densitiesSection : chainsSection)(draws, rows, found.rows.size());
    body += energySection(draws) + pairsSection(draws, rows);
  }
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{0}</title>
<style>{1}</style>
<h1>{0}</h1>
<p>{2}, {3}</p>
{4}</html>
)",
                     escapeHtml(options.title), reportStyle, describeChains(found),
                     counted(found.rows.size(), "element"), body);
}

std::string reportHtml(const Draws &draws, const ReportOptions &options) {
  return pageHtml(draws, summary(draws, options.summary), options);
}

void saveReport(const Draws &draws, const std::filesystem::path &path,
                const ReportOptions &options) {
  requireWritable(path, options.overwrite);
  replaceFile(path, reportHtml(draws, options));
}

} // namespace ppl
