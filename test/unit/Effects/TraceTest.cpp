// The graph, the scores and the packing of a Trace.

#include "Effects/Support.h"
#include "ppl/Distributions/Description.h"
#include "ppl/Tensor/Grad.h"

#include <cmath>

namespace ppl::test {
namespace {

using Edges = std::vector<Trace::Edge>;
using Symbols = std::vector<DimSymbol>;

Trace withNodes(const Strings &names) {
  Trace trace;
  for (const std::string &name : names)
    trace.addNode({.name = name});
  return trace;
}

TEST(TraceGraph, SortsByItsEdges) {
  Trace t = withNodes({"d", "c", "b", "a"});
  for (const auto &[from, to] : Edges{{"a", "b"}, {"a", "c"}, {"b", "d"}, {"c", "d"}, {"a", "b"}})
    t.addEdge(from, to);
  EXPECT_EQ(t.edges().size(), 4);
  EXPECT_EQ(t.successors("a"), (Strings{"c", "b"}));
  EXPECT_EQ(t.predecessors("d"), (Strings{"c", "b"}));
  EXPECT_EQ(t.topologicalSort(), (Strings{"a", "c", "b", "d"}));
  EXPECT_EQ(t.topologicalSort(true), (Strings{"d", "b", "c", "a"}));
  EXPECT_ERROR(t.addEdge("a", "e"), UnknownSite, "'e'");
  t.addEdge("d", "a");
  EXPECT_ERROR(t.topologicalSort(), BadUsage, "cycle");
}

TEST(TraceGraph, RemovesANodeAndLeavesCopiesAlone) {
  Trace t = withNodes({"a", "b", "c"});
  t.addEdge("a", "b");
  t.addEdge("b", "c");
  t.addEdge("a", "c");
  const Trace copy = t.copy();
  t.removeNode("b");
  EXPECT_EQ(namesOf(t), (Strings{"a", "c"}));
  EXPECT_EQ(t.edges(), (Edges{{"a", "c"}}));
  EXPECT_EQ(t["c"].name, "c");
  EXPECT_EQ(copy.edges().size(), 3);
  EXPECT_ERROR(t.removeNode("b"), UnknownSite, "'b'");
  t.addNode({.name = "b"});
  EXPECT_TRUE(t.successors("b").empty());
}

void looped() {
  sample("a", Normal(0, 1));
  for (int64_t i : plate("loop", 2))
    sample("b" + std::to_string(i), Normal(0, 1));
  factor("f", 1.0);
}

TEST(TraceGraph, IdentifiesDenseEdgesAmongThePresentNodes) {
  Trace t = trace(looped).getTrace();
  EXPECT_TRUE(t.edges().empty());
  identifyDenseEdges(t);
  t.addNode({.name = "late"});
  t.addEdge("a", "f");
  EXPECT_EQ(t.edges(), (Edges{{"a", "b0"}, {"a", "b1"}, {"a", "f"}, {"b0", "f"}, {"b1", "f"}}));
  EXPECT_EQ(t.edges(), record(looped).edges());
  for (const char *name : {"_RETURN", "b0", "b1"})
    t.removeNode(name);
  EXPECT_EQ(t.edges(), (Edges{{"a", "f"}}));
}

TEST(TraceLists, PrunesIndexSitesAndGoesThroughLatents) {
  const Trace t = record(looped);
  EXPECT_TRUE(siteIsSubsample(t["loop"]) && !siteIsSubsample(t["a"]));
  EXPECT_TRUE(siteIsFactor(t["f"]) && !siteIsFactor(t["a"]));
  const Trace pruned = pruneSubsampleSites(t);
  EXPECT_TRUE(t.contains("loop") && !pruned.contains("loop"));
  EXPECT_EQ(pruned.edges(), t.edges());
  Strings names;
  for (const Message &site : pruned.iterStochasticNodes())
    names.push_back(site.name);
  EXPECT_EQ(names, (Strings{"a", "b0", "b1"}));
  EXPECT_NE(t.formatShapes("b0").find("b0"), std::string::npos);
  EXPECT_EQ(t.formatShapes("b0").find("b1"), std::string::npos);
  EXPECT_TRUE(t.formatShapes().starts_with("Trace shapes:\n"));
  EXPECT_EQ(t.formatShapes({.lastSite = "b0", .title = "Guide"}),
            "Guide" + t.formatShapes("b0").substr(t.formatShapes().find('\n')));
}

TEST(TraceScores, DetachCutsValuesAndKeptScores) {
  Tensor loc = variable(1.0);
  Trace t = record([&] { sample("x", Normal(loc, 1)); });
  t.computeLogProb();
  EXPECT_NEAR(grad(t.logProbSum(), {loc})[0].item(), 0, 1e-12);
  t.detach();
  EXPECT_NEAR(grad(t.logProbSum(), {loc})[0].item(), t["x"].value.item() - 1, 1e-12);
}

/// Has any log density, and counts how often that is asked for.
class Counted : public Family {
public:
  Counted(int &count, double score) : Family({}), count_(&count), score_(score) {}

  std::string_view name() const override { return "Counted"; }
  Description describe() const override { return {"Counted", {}}; }
  Constraint support() const override { return real; }
  Tensor logDensity(const Tensor &) const override {
    ++*count_;
    return score_;
  }
  Tensor draw(const Shape &batch) const override { return zeros(batch); }
  std::vector<Requirement> requirements() const override { return {}; }

private:
  int *count_;
  double score_;
};

TEST(TraceScores, AreComputedOnce) {
  int first = 0, second = 0;
  Trace t = record([&] {
    auto scope = with(scale(3.0));
    sample("a", Distribution(std::make_shared<Counted>(first, -1)));
    sample("b", Distribution(std::make_shared<Counted>(second, -2)));
  });
  t.computeLogProb([](const Message &site) { return site.name == "a"; });
  EXPECT_EQ(std::pair(first, second), std::pair(1, 0));
  t.computeLogProb();
  EXPECT_EQ(t.copy().logProbSum().item(), -9);
  EXPECT_EQ(t.logProb("b").item(), -6);
  EXPECT_EQ(t.unscaledLogProb("b").item(), -2);
  EXPECT_EQ(std::pair(first, second), std::pair(1, 1));

  t.computeScoreParts();
  const int once = first;
  t.computeScoreParts();
  EXPECT_EQ(t.scoreParts("a").logProb.item(), -3);
  EXPECT_EQ(first, once);
}

TEST(TraceScores, ScaleAllPartsButTheScoreFunction) {
  Trace t = record([] {
    auto scope = with(scale(2.0), replay({{"x", 0.5}, {"z", 1}}));
    sample("x", Normal(0, 1));
    sample("z", Bernoulli(0.25));
  });
  t.computeScoreParts();
  EXPECT_DOUBLE_EQ(t.scoreParts("x").entropyTerm.item(), 2 * standardNormal(0.5));
  EXPECT_EQ(t.scoreParts("x").scoreFunction.item(), 0);
  for (const ScoreParts &parts : {t.scoreParts("z"), t["z"].scoreParts()}) {
    EXPECT_EQ(parts.entropyTerm.item(), 0);
    EXPECT_DOUBLE_EQ(parts.logProb.item(), 2 * std::log(0.25));
    EXPECT_DOUBLE_EQ(parts.scoreFunction.item(), std::log(0.25));
  }
  EXPECT_DOUBLE_EQ(t.unscaledLogProb("z").item(), std::log(0.25));
}

TEST(TraceScores, AShapeErrorShowsTheSites) {
  Trace t = record([] { sample("fine", Normal(0, 1)); });
  t.addNode({.name = "odd", .fn = Normal(zeros(2), 1), .value = zeros(3)});
  EXPECT_ERROR(t.logProbSum(), ShapeMismatch, "site 'odd'", "fine");
  EXPECT_ERROR(t.computeLogProb(), ShapeMismatch, "site 'odd'", "fine");
}

TEST(TracePacking, NamesAxesByPlateAndByEnumeratedSite) {
  auto model = [] {
    Tensor z = sample("z", Categorical(ones(4)), marked);
    auto scope = with(plate("rows", 3, {.dim = -2}), mask(tensor({{1}, {0}, {1}})));
    observe("y", Normal(z, 1), 0.0);
  };
  Trace t = trace(enumerate(model, -3)).getTrace();
  EXPECT_ERROR(t.symbols("y"), BadUsage, "symbolizeDims");
  EXPECT_ERROR(t.packed("y"), BadUsage, "packTensors");
  t.computeLogProb();
  t.packTensors({{"other", 0}});

  const DimSymbol z = t.symbols("z").enumerateSymbol.value_or(0);
  EXPECT_EQ(z % 2, 1);
  EXPECT_EQ(t.plateToSymbol(), (Trace::PlateSymbols{{"other", 0}, {"rows", 2}}));
  EXPECT_EQ(t.symbolToDim(), (std::map<DimSymbol, int64_t>{{2, -2}, {z, -3}}));
  const PackedSite &y = t.packed("y");
  EXPECT_EQ(y.logProb.dims, (Symbols{z, 2}));
  EXPECT_EQ(distance(y.logProb.value, reshape(t.logProb("y"), {4, 3})), 0);
  EXPECT_EQ(y.mask.dims, Symbols{2});
  EXPECT_FALSE(y.scoreFunction.value.defined());

  t.computeScoreParts();
  t.packTensors();
  EXPECT_EQ(t.packed("z").scoreFunction.dims, Symbols{z});
}

TEST(TracePacking, RefusesAnAxisWithoutASymbol) {
  Trace t = record([] { sample("x", Normal(zeros(3), 1)); });
  t.computeLogProb();
  EXPECT_ERROR(t.packTensors(), ShapeMismatch, "site 'x'", "dim -1", "no plate");
}

TEST(Validation, WarnsOfNanAndPositiveInfinityOnly) {
  int count = 0;
  const Trace t = record([&] {
    sample("nan", Distribution(std::make_shared<Counted>(count, NAN)));
    factor("pole", INFINITY);
    factor("impossible", -INFINITY);
  });
  Strings heard;
  setWarningHandler([&](const Warning &warning) { heard.push_back(warning.str()); });
  t.logProbSum();
  ASSERT_EQ(heard.size(), 2);
  EXPECT_NE(heard[0].find("site 'nan': the log probability is NaN"), std::string::npos);
  EXPECT_NE(heard[1].find("site 'pole': the log probability is +inf"), std::string::npos);
  EXPECT_NE(heard[1].find("TraceTest.cpp:"), std::string::npos);
  t.copy().computeLogProb();
  t.copy().computeScoreParts();
  EXPECT_EQ(heard.size(), 6);

  enableValidation(false);
  t.logProbSum();
  enableValidation();
  EXPECT_EQ(heard.size(), 6);
  EXPECT_TRUE(setWarningHandler({}));
}

TEST(Validation, CanBeTurnedOff) {
  auto model = [] { observe("y", Exponential(1), -1.0); };
  EXPECT_TRUE(isValidationEnabled());
  EXPECT_ERROR(model(), BadObservation, "site 'y'");
  enableValidation(false);
  EXPECT_FALSE(isValidationEnabled());
  EXPECT_EQ(record(model).logProbSum().item(), -INFINITY);
  enableValidation();
}

} // namespace
} // namespace ppl::test
