#include "Report/Fixtures.h"

#include <cmath>

namespace ppl::test {
namespace {

using Page = WithFolder;

TEST_F(Page, HasEachPlotAndMarksDivergences) {
  const std::string html = reportHtml(healthy([](Draws::Chain &chain, int i) {
    chain.values.set("y", exp(noise({500}, 10 + i)));
    chain.statistics.set("divergent__", where(chain.values.given("y") > 10, 1, 0));
  }));
  for (const char *part :
       {"Trace of x", "Distribution of y", "Ranks of y", "Energy and its changes", "y against x",
        ">log y<", "class=\"divergent\"", "class=\"rug\"", " diverged: "})
    EXPECT_TRUE(holds(html, part)) << part;
  for (const char *part : {"ELBO", "no fault", "src=", "href=", "url(", "<script"})
    EXPECT_FALSE(holds(html, part)) << part;
}

TEST_F(Page, HasTheElboOfIndependentDraws) {
  const std::string html =
      reportHtml(Draws(Data{{"x", noise({100}, 1)}}), {.losses = {9, NAN, 5, 4, 4.5}});
  EXPECT_TRUE(holds(html, "The ELBO by step"));
  EXPECT_TRUE(holds(html, "Distribution of x"));
  EXPECT_FALSE(holds(html, "Trace of"));
}

TEST_F(Page, KeepsTextAsText) {
  const std::string name = "<b>&\"";
  Draws draws = healthy(
      [&](Draws::Chain &chain, int i) { chain.values.set(name, noise({500, 1}, 10 + i) + i); });
  const std::string html = reportHtml(draws.setLabels(name, 0, {"</svg><b>"}), {.title = name});
  EXPECT_FALSE(holds(html, "<b>"));
  EXPECT_TRUE(holds(html, "<h1>&#60;b&#62;&#38;&#34;</h1>"));
  EXPECT_TRUE(holds(html, "\"Trace of &#60;b&#62;&#38;&#34;[&#60;/svg&#62;&#60;b&#62;]\""));
}

TEST_F(Page, IsBoundedAndStartsWithTheWorst) {
  const std::string wide = reportHtml(healthy(
      [](Draws::Chain &chain, int i) {
        chain.values.set("z", noise({20, 1000}, i) + where(arange(1000) == 777, 9 * i, 0));
      },
      12, 20));
  EXPECT_EQ(wide.find("Trace of"), wide.find("Trace of z[777]"));
  EXPECT_LT(wide.size(), 600'000);
  EXPECT_LT(reportHtml(healthy({}, 2, 50'000)).size(), 50'000);
}

TEST_F(Page, DrawsOnlyFiniteCoordinates) {
  for (int64_t draws : {1, 2, 40}) {
    std::vector<Draws::Chain> chains =
        healthy(
            [&](Draws::Chain &chain, int i) {
              const Tensor x = noise({draws}, i);
              chain.values = {{"flat", x * 0 + 1e17}, {"gaps", where(x > 0, NAN, x)},
                              {"lost", x * NAN},      {"wide", where(x > 0, 1.7e308, -1.7e308)},
                              {"tiny", x * 1e-320},   {"coin", x > 0},
                              {"top", exp(x * 1000)}, {"near", 1 + x * 1e-16}};
            },
            2, draws)
            .chains();
    chains.emplace_back();
    const std::string html = reportHtml(Draws(chains, true), {.losses = Numbers(draws, NAN)});
    ASSERT_TRUE(holds(html, " d=\""));
    for (size_t at = html.find(" d=\""); at != std::string::npos; at = html.find(" d=\"", at + 1))
      ASSERT_EQ(html[html.find_first_not_of("MHVhvz0123456789.- ", at + 4)], '"')
          << html.substr(at, 100);
  }
  EXPECT_TRUE(holds(reportHtml(Draws()), "0 draws"));
}

TEST_F(Page, IsSavedWholeAndOverwritesOnlyIfAsked) {
  const Draws draws = healthy({}, 2, 10);
  const fs::path file = folder / "fit.html";
  saveReport(draws, file);
  EXPECT_ERROR(saveReport(draws, file, {.title = "New"}), BadOutput, "fit.html", "overwrite");
  EXPECT_EQ(readText(file), reportHtml(draws));
  saveReport(draws, file, {.overwrite = true, .title = "New"});
  EXPECT_TRUE(holds(readText(file), "<h1>New</h1>"));
  EXPECT_EQ(listing(), std::vector<std::string>{"fit.html"});
  EXPECT_ERROR(saveReport(draws, folder / "absent/fit.html"), BadOutput, "No such file");
  EXPECT_ERROR(saveReport(draws, "/dev/full"), BadOutput, "No space left");
}

} // namespace
} // namespace ppl::test
