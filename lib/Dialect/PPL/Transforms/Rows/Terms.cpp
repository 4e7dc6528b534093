#include "Dialect/PPL/Transforms/Rows/Terms.h"

#include "Dialect/PPL/Transforms/Addends.h"
#include "Tensor/Graph/Walks.h"
#include "ppl/Tensor/Operations.h"

#include "llvm/ADT/IntEqClasses.h"

namespace ppl::ir {

using namespace ppl::detail;
using namespace patterns;

namespace {

constexpr int deepestTerm = 16;

bool isScalar(const Node &node) { return peekCount(node.shape) == 1; }

/// Computes an elementwise function of data and scalars as a vector.
class Flattener : public GraphRewriter {
public:
  explicit Flattener(Shape shape) : shape_(std::move(shape)) {}

private:
  bool stopsAt(const Node &node) const override {
    return !(node.dependence & OnLatent) || isScalar(node);
  }
  Tensor rebuild(const Tensor &tensor, std::vector<Tensor> operands) override {
    if (!operands.empty())
      return withOperands(tensor, std::move(operands));
    if (isScalar(*rawNode(tensor)))
      return tensor.rank() == 0 ? tensor : reshape(tensor, {});
    return flatten(expand(tensor, shape_));
  }

  Shape shape_;
};

} // namespace

Tensor Term::inEachRow() const {
  Tensor x = factor * (weight.defined() ? mulOrZero(weight, value) : value);
  return mask.defined() ? where(mask, x, 0.0) : x;
}

TermFinder::TermFinder(std::span<const Tensor> roots) {
  auto isData = [](const Node &node) { return !(node.dependence & OnLatent); };
  for (const Tensor &x : topologicalOrder(roots, isData)) {
    for (const Tensor &used : rawNode(x)->operands)
      ++users_[rawNode(used)];
    auto keepsToScalars = [&](const Tensor &used) {
      return !dependsOnLatent(used) || isScalar(*rawNode(used)) ||
             (ofScalars_.contains(rawNode(used)) && sizesOf(used) == sizesOf(x));
    };
    if (isA(x, OpKind::Elementwise) && std::ranges::all_of(rawNode(x)->operands, keepsToScalars))
      ofScalars_.insert(rawNode(x));
    if (is(x, Op::Sum) && x.dtype() == DType::Real && x.numel().peek() == 1 &&
        peekCount(operand(x).shape()) >= fewestRows)
      sums_.push_back(x);
  }
}

void TermFinder::split(const Tensor &x, size_t owner, std::vector<Term> &terms) const {
  const Integers sizes = sizesOf(x);
  if (sizes.size() == 1)
    return split({.owner = owner, .value = x}, deepestTerm, terms);

  const auto [flat, rest] = takeAddends(x, [&](const Tensor &addend) {
    return ofScalars_.contains(rawNode(addend)) && sizesOf(addend) == sizes;
  });
  if (flat.defined())
    split({.owner = owner, .value = Flattener(x.shape())(flat)}, deepestTerm, terms);
  if (!rest.defined())
    return;
  Integers others(sizes.size());
  std::iota(others.begin(), others.end(), 0);
  others.erase(others.begin() + (std::ranges::max_element(sizes) - sizes.begin()));
  terms.push_back({.owner = owner, .value = sum(expand(rest, x.shape()), others)});
}

void TermFinder::split(Term term, int depth, std::vector<Term> &terms) const {
  const Tensor x = term.value;
  const Shape &rows = x.shape();
  auto goOn = [&](Term part, const Tensor &value) {
    part.value = expand(value, rows);
    split(std::move(part), depth - 1, terms);
  };
  // A tensor with other users is computed whole anyway, so splitting it would only add work.
  auto users = users_.find(rawNode(x));
  const bool isShared = users != users_.end() && users->second > 1;
  if (depth == 0 || isShared || !dependsOnLatent(x))
    return terms.push_back(std::move(term));

  if (is(x, Op::Add) || is(x, Op::Sub)) {
    goOn(term, operand(x, 0));
    term.factor = is(x, Op::Sub) ? -term.factor : term.factor;
    return goOn(term, operand(x, 1));
  }
  if (is(x, Op::Where) && !dependsOnLatent(operand(x)) && literalOf(operand(x, 2)) == 0) {
    const Tensor mask = expand(operand(x), rows);
    term.mask = term.mask.defined() ? term.mask && mask : mask;
    return goOn(term, operand(x, 1));
  }
  const bool isProduct = is(x, Op::Mul) || is(x, Op::MulOrZero) || is(x, Op::Div);
  for (size_t i = is(x, Op::Div); isProduct && i < (is(x, Op::MulOrZero) ? 1 : 2); ++i) {
    const Tensor by = is(x, Op::Div) ? 1 / operand(x, i) : operand(x, i);
    if (by.rank() == 0 && !is(x, Op::MulOrZero))
      term.factor = term.factor * by;
    else if (!dependsOnLatent(by))
      term.weight = expand(term.weight.defined() ? term.weight * by : by, rows);
    else
      continue;
    return goOn(term, operand(x, 1 - i));
  }
  terms.push_back(std::move(term));
}

std::vector<std::vector<Term>> cluster(const std::vector<Term> &terms) {
  llvm::IntEqClasses classes(terms.size());
  std::unordered_map<const Node *, unsigned> firstUser;
  for (unsigned i = 0; i < terms.size(); ++i) {
    auto stops = [&](const Node &node) {
      if (!(node.dependence & OnLatent) ||
          std::ranges::count(node.shape.peek(), terms[i].rows()) == 0)
        return true;
      auto known = firstUser.find(&node);
      if (known != firstUser.end() && terms[known->second].rows() == terms[i].rows())
        classes.join(i, known->second);
      return known != firstUser.end();
    };
    for (const Tensor &x : topologicalOrder({&terms[i].value, 1}, stops))
      if (!is(x, Op::Broadcast))
        firstUser.try_emplace(rawNode(x), i);
  }
  classes.compress();
  std::vector<std::vector<Term>> clusters(classes.getNumClasses());
  for (unsigned i = 0; i < terms.size(); ++i)
    clusters[classes[i]].push_back(terms[i]);
  return clusters;
}

} // namespace ppl::ir
