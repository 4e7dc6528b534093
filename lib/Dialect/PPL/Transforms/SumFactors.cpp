//   ppl.factor "y" (-%z^2 / 2 - log %scale) in %rows    =>    -sum(%z^2) / 2 - rows * log %scale

#include "Dialect/PPL/IR/SiteShapes.h"
#include "Dialect/PPL/Transforms/Rewrite.h"
#include "Tensor/Extent.h"
#include "Tensor/Graph/Node.h"
#include "ppl/Tensor/Operations.h"

#include <map>

namespace ppl::ir {

namespace {

using core::Op;

/// How far into a sum to look for its terms. A formula is a few additions deep, and a user's own
/// chain of them gains nothing from being taken apart.
constexpr int deepestTerm = 8;

struct ShapeOrder {
  bool operator()(const core::Extents &a, const core::Extents &b) const {
    return std::ranges::lexicographical_compare(a, b, core::Extent::before);
  }
};

/// Terms of one shape stay together, so that large ones cancel before they are accumulated.
using TermsByShape = std::map<core::Extents, Tensor, ShapeOrder>;

void collectTerms(const Tensor &x, bool negated, int depth, TermsByShape &terms) {
  const core::Node &node = core::nodeOf(x);
  bool isLinear = node.op == Op::Add || node.op == Op::Sub || node.op == Op::Neg;
  if (depth > 0 && node.op == Op::Broadcast)
    return collectTerms(node.operands[0], negated, depth, terms);
  if (depth > 0 && isLinear) {
    for (size_t i = 0; i < node.operands.size(); ++i) {
      bool flips = node.op == Op::Neg || (node.op == Op::Sub && i == 1);
      collectTerms(node.operands[i], negated != flips, depth - 1, terms);
    }
    return;
  }
  Tensor &total = terms[core::extentsOf(x)];
  if (total.defined())
    total = negated ? total - x : total + x;
  else
    total = negated ? -x : x;
}

Tensor sumAll(const Tensor &x, int depth = deepestTerm) {
  const core::Extent count = product(core::extentsOf(x));
  if (count == 0)
    return 0.0;
  TermsByShape terms;
  collectTerms(x, false, depth, terms);
  Tensor total = 0.0;
  for (const auto &[shape, term] : terms) {
    const core::Node &node = core::nodeOf(term);
    Tensor once = node.op == Op::Sum && depth > 0 ? sumAll(node.operands[0], depth - 1) : sum(term);
    // Open sizes may leave no term at all.
    const core::Extent repeats = count / product(shape);
    total += repeats.isStatic() ? once * repeats.constant() : mulOrZero(repeats.size(), once);
  }
  return total;
}

class Summer : public FunctionEmitter {
public:
  using FunctionEmitter::FunctionEmitter;

  Tensor site(const Site &site) override {
    if (site.kind != Site::Kind::Factor)
      throw Error(ErrorKind::BadProgram,
                  "only factors can be summed; run --ppl-expand-densities first");
    Tensor terms = expand(site.own, termShape(site));
    Tensor outside = 1.0;
    for (const Tensor &scale : site.scales)
      (scale.rank() == 0 ? outside : terms) *= scale;
    if (Tensor mask = site.mask(); mask.defined())
      terms = where(mask, terms, 0.0);
    total_ += outside * sumAll(terms);
    return {};
  }

  void objective(const Tensor &value) override { total_ += value; }
  void finish() override { Emitter::objective(total_); }

private:
  Tensor total_ = 0.0;
};

} // namespace

#define GEN_PASS_DEF_SUMFACTORS
#include "Dialect/PPL/Transforms/Passes.h.inc"

namespace {

struct SumFactorsPass : impl::SumFactorsBase<SumFactorsPass> {
  using Base::Base;

  void runOnOperation() override {
    if (mlir::failed(rewriteModels<Summer>(getOperation())))
      signalPassFailure();
  }
};

} // namespace
} // namespace ppl::ir
