// Normal vectors over the nodes of a graph. A density takes time in proportion to the edges, and
// all that is cubic in the nodes depends on the graph alone, so that it runs once, at bind.

#include "Distributions/Families/Parametric.h"
#include "Distributions/Noise.h"
#include "Tensor/Graph/Batching.h"
#include "Tensor/Regions/While.h"
#include "ppl/Distributions/Families.h"

#include <fmt/format.h>

namespace ppl {

using namespace detail;

namespace {

class OnGraph : public Parametric {
public:
  OnGraph(std::string_view name, std::initializer_list<Parameter> parameters, const EdgeList &edges)
      : Parametric(name, parameters, {edges.nodes}), edges_(edges) {
    checkSizes(eventShape());
    if (!edges.from.defined() || !edges.to.defined() || edges.from.rank() != 1 ||
        !compatible(edges.from.shape(), edges.to.shape()))
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("{}: the edges need from and to, as vectors of one length", name));
    from_ = cast(where(isNode(edges.from), edges.from, 0), DType::Int);
    to_ = cast(where(isNode(edges.to), edges.to, 0), DType::Int);
  }

  Description describe() const final {
    Description description = Parametric::describe();
    description.arguments.insert(
        description.arguments.end(),
        {sizeArgument("nodes", nodes()), {"from", edges_.from}, {"to", edges_.to}});
    return description;
  }
  std::vector<Requirement> requirements() const override {
    std::vector<Requirement> result = Parametric::requirements();
    constexpr std::string_view position = "a whole number from 0 to below the number of nodes";
    const Tensor pair = minimum(from_, to_) * Tensor(nodes()) + maximum(from_, to_);
    const Tensor order = argsort(pair), sorted = asReal(pair[order]) + 1.0;
    result.insert(result.end(),
                  {ofGraph("from", edges_.from, position, isNode(edges_.from)),
                   ofGraph("to", edges_.to, position, isNode(edges_.to)),
                   ofGraph("to", edges_.to, "another node than from", from_ != to_),
                   ofGraph("to", edges_.to, "such that each pair is listed once, in one direction",
                           (sorted != predecessors(sorted))[argsort(order)])});
    return result;
  }
  bool hasRsample() const final { return true; }

protected:
  const Size &nodes() const { return edges_.nodes; }
  Requirement ofGraph(std::string_view parameter, const Tensor &value, std::string_view expectation,
                      Tensor holds) const {
    return {.expectation = expectation,
            .family = name(),
            .holds = std::move(holds),
            .innerRank = 1,
            .parameter = parameter,
            .value = value};
  }

  /// The elements of x at the two ends of each edge.
  std::pair<Tensor, Tensor> atEnds(const Tensor &x) const {
    return {gather(x, -1, withRank(from_, x.rank())), gather(x, -1, withRank(to_, x.rank()))};
  }
  /// For each node, the sum of a vector over its neighbours.
  Tensor neighbourSums(const Tensor &x) const {
    return scatterAdd(scatterAdd(zeros(nodes()), 0, from_, x[to_]), 0, to_, x[from_]);
  }
  Tensor degrees() const { return neighbourSums(ones(nodes())); }
  Tensor adjacency() const {
    const Tensor half =
        reshape(scatterAdd(zeros(nodes() * nodes()), 0, from_ * Tensor(nodes()) + to_, 1.0),
                {nodes(), nodes()});
    return half + transpose(half);
  }

private:
  Tensor isNode(const Tensor &x) const { return integerInterval(0, nodes() - 1).check(x); }

  EdgeList edges_;
  /// As valid indices, so that a bad one is reported by its requirement.
  Tensor from_, to_;
};

Tensor isInsideUnit(const Tensor &x) { return abs(x) < 1.0; }
constinit const Domain insideUnit{.expectation = "strictly between -1 and 1", .test = isInsideUnit};

/// With the eigenvalues λ of D^-½ A D^-½, the determinant of D - ρ A is det D times all 1 - ρ λ.
class CARFamily final : public OnGraph {
public:
  CARFamily(const Tensor &loc, const Tensor &correlation, const Tensor &precision,
            const EdgeList &edges)
      : OnGraph("CAR",
                {{"loc", domains::number, loc, std::min<int64_t>(loc.rank(), 1)},
                 {"correlation", insideUnit, correlation},
                 {"conditional_precision", domains::finitePositive, precision}},
                edges) {
    if (loc.rank() > 0 && !broadcastsTo(loc.shape().last(1), eventShape()))
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("CAR: loc of shape {} does not fit {} nodes", loc.shape().str(),
                              detail::describe(nodes())));
  }

  Constraint support() const override { return realVector; }
  std::vector<Requirement> requirements() const override {
    std::vector<Requirement> result = OnGraph::requirements();
    result.push_back(
        ofGraph("each node's number of neighbours", degrees(), "at least 1", degrees() > 0.0));
    return result;
  }
  Tensor logDensity(const Tensor &x) const override {
    const Tensor d = x - loc();
    const auto [from, to] = atEnds(d);
    const Tensor form = sum(degrees() * square(d), -1) - 2.0 * rho() * sum(from * to, -1);
    return 0.5 * (sum(log1p(-unsqueeze(rho(), -1) * spectrum().values), -1) - tau() * form) +
           (0.5 * sum(log(degrees())) + Tensor(nodes()) * (0.5 * log(tau()) - logSqrtTwoPi));
  }
  Tensor draw(const Shape &batch) const override {
    const auto [values, vectors] = spectrum();
    const Tensor z = noise::normal(batch + eventShape()) /
                     sqrt(unsqueeze(tau(), -1) * (1.0 - unsqueeze(rho(), -1) * values));
    return loc() + matmul(z, transpose(vectors)) / sqrt(degrees());
  }

private:
  const Tensor &loc() const { return parameter(0); }
  const Tensor &rho() const { return parameter(1); }
  const Tensor &tau() const { return parameter(2); }
  EighResult spectrum() const {
    const Tensor root = sqrt(degrees());
    return eigh(adjacency() / outer(root, root));
  }
};

class ICARFamily final : public OnGraph {
public:
  ICARFamily(const Tensor &scale, const EdgeList &edges)
      : OnGraph("ICAR", {{"scale", domains::finitePositive, scale}}, edges) {}

  Constraint support() const override { return zeroSum(); }
  std::vector<Requirement> requirements() const override {
    std::vector<Requirement> result = OnGraph::requirements();
    result.push_back(ofGraph("each node", arange(nodes()),
                             "connected to the first, so link each island to its nearest node",
                             isReached()));
    return result;
  }
  Tensor logDensity(const Tensor &x) const override {
    const auto [from, to] = atEnds(x);
    return -0.5 * sum(square(from - to), -1) / square(scale()) -
           Tensor(nodes() - 1) * (log(scale()) + logSqrtTwoPi);
  }
  // A constant in every cell gives the mean a precision too, and leaves the rest alone.
  Tensor draw(const Shape &batch) const override {
    const Tensor factor = cholesky(diag(degrees()) - adjacency() + 1.0 / Tensor(nodes()));
    const Tensor x =
        matmul(noise::normal(batch + eventShape()), solveTriangular(factor, eye(nodes())));
    return unsqueeze(scale(), -1) * (x - mean(x, -1, {.keepDims = true}));
  }

private:
  const Tensor &scale() const { return parameter(0); }
  Tensor isReached() const {
    WhileLoop loop{nodes() + 1};
    loop.add(true);
    const Tensor reached = loop.add(arange(nodes()) == 0);
    loop.carries[1].next = reached || neighbourSums(asReal(reached)) > 0.0;
    loop.carries[0].next = any(loop.carries[1].next != reached);
    return resultOf(loop.close(), 1);
  }
};

} // namespace

CAR::CAR(const Operand &loc, const Operand &correlation, const Operand &conditionalPrecision,
         const EdgeList &edges)
    : Distribution(makeFamily<CARFamily>(loc, correlation, conditionalPrecision, edges)) {}
ICAR::ICAR(const Operand &scale, const EdgeList &edges)
    : Distribution(makeFamily<ICARFamily>(scale, edges)) {}

} // namespace ppl
