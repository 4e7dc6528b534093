#include "Dialect/PPL/Transforms/Coordinates/Links.h"

#include "Dialect/PPL/Transforms/Patterns.h"
#include "Tensor/Graph/Interner.h"
#include "Tensor/Regions/Carries.h"
#include "Tensor/Regions/Recurrence.h"
#include "ppl/Tensor/Grad.h"
#include "ppl/Tensor/Operations.h"

namespace ppl::ir {

using namespace patterns;

namespace {

/// The one number that all elements of x are, if it plainly is one.
Tensor asScalar(Tensor x) {
  while (x.numel().peek() != 1 && core::showsElements(*rawNode(x)) && !is(x, Op::Cast))
    x = operand(x);
  return x.numel().peek() == 1 ? reshape(x, {}) : Tensor();
}

class LinkFinder {
public:
  LinkFinder(const Joint &joint, size_t latent, bool mayMix, const LatentSet &barred,
             LatentSet &claimed)
      : joint_(joint), latent_(latent), value_(joint.latents[latent].value), barred_(barred),
        claimed_(claimed), mayMix_(mayMix) {}

  Link follow(const std::vector<Tensor> &roots) {
    std::unordered_map<const core::Node *, std::vector<Tensor>> users;
    for (const Tensor &root : roots)
      users[rawNode(root)].emplace_back();
    for (const Tensor &x : core::topologicalOrder(
             roots, [](const core::Node &node) { return !(node.dependence & core::OnLatent); }))
      for (const Tensor &operand : rawNode(x)->operands)
        users[rawNode(operand)].push_back(x);
    for (Tensor at = value_;;) {
      const std::vector<Tensor> &next = users[rawNode(at)];
      for (const Tensor &user : next)
        if (user.defined() && is(user, Op::Recurrence))
          return walkThrough(user, at) ? link_ : Link();
      if (next.size() != 1 || !next.front().defined() || !step(at, next.front()))
        return link_;
      at = next.front();
    }
  }

private:
  bool step(const Tensor &from, const Tensor &to) {
    const bool isFirst = same(operand(to), from);
    if (to.numel().peek() != from.numel().peek())
      isInOrder_ = false;
    if (core::showsElements(*rawNode(to))) {
      if (is(to, Op::Transpose))
        transposes_.push_back(to);
      else
        isInOrder_ &= is(to, Op::Reshape) || is(to, Op::Broadcast) || is(to, Op::Cast);
      return isFirst;
    }
    if (is(to, Op::Cumsum))
      return sumAlong(to);
    if (is(to, Op::Neg))
      return scaleBy(-1.0);
    if (rawNode(to)->operands.size() != 2)
      return false;
    const Tensor &other = operand(to, isFirst);
    if (joint_.uses(other)[latent_])
      return false;
    if (is(to, Op::Matmul) && core::dependsOnLatent(other))
      return mixBy(unbroadcast(other), from, isFirst);
    const Tensor aligned = alignedWithLatent(other, to);
    if (is(to, Op::Add) || is(to, Op::Sub)) {
      if (is(to, Op::Sub) && !isFirst)
        scaleBy(-1.0);
      const double sign = is(to, Op::Sub) && isFirst ? -1 : 1;
      if (mayAdd_ && aligned.defined() && (isInOrder_ || !core::dependsOnLatent(other)) &&
          other.numel().peek() > 1) {
        link_.offset += sign * aligned;
      } else if (mayAdd_) {
        addScalars(other, sign);
      }
      return true;
    }
    if (mayScale_ && aligned.defined() && (is(to, Op::Mul) || (is(to, Op::Div) && isFirst)))
      return scaleBy(is(to, Op::Mul) ? aligned : 1.0 / aligned);
    // A column of data makes the latent a slope, to which no intercept is added.
    mayAdd_ = isInOrder_ = false;
    return !core::dependsOnLatent(other) && (is(to, Op::Mul) || is(to, Op::Matmul));
  }

  /// An operand of `user` for each element of the latent, or undefined if it has none.
  Tensor alignedWithLatent(const Tensor &x, const Tensor &user) const {
    if ((joint_.uses(x) & barred_).any() || !isA(user, core::OpKind::Elementwise))
      return {};
    if (Tensor scalar = asScalar(x); scalar.defined() || !isInOrder_)
      return scalar;
    Tensor full = expand(x, user.shape());
    for (const Tensor &view : llvm::reverse(transposes_)) {
      const Integers &order = rawNode(view)->attributes;
      Integers back(order.size());
      for (int64_t axis = 0; axis < std::ssize(order); ++axis)
        back[order[axis]] = axis;
      full = permute(reshape(full, view.shape()), back);
    }
    return reshape(full, value_.shape());
  }

  bool mayMix() const {
    return mayMix_ && isInOrder_ && mayAdd_ && mayScale_ && transposes_.empty();
  }

  bool sumAlong(const Tensor &total) {
    const Integers &attributes = rawNode(total)->attributes;
    if (!mayMix() || attributes[1] || total.shape() != value_.shape())
      return false;
    link_ = {.walk = Link::Walk{attributes[0], 1.0, link_.offset, link_.gain}};
    mayMix_ = false;
    return true;
  }

  /// For a loop with one carry, to which each step adds a multiple of `steps`. The link is then
  /// that carry.
  bool walkThrough(const Tensor &loop, const Tensor &steps) {
    const core::Node &node = *rawNode(loop);
    const core::Body &body = *node.body;
    const auto input = std::ranges::find(node.operands, rawNode(steps), rawNode);
    if (!mayMix() || core::carryCount(node) != 1 || node.attributes[0] ||
        input - node.operands.begin() <= 1 || steps.shape() != value_.shape() ||
        node.results.front().shape() != value_.shape())
      return false;
    const Tensor &carry = body.parameters.front();
    const Tensor &step = body.parameters[input - node.operands.begin() - core::Body::firstOperand];
    auto slopeBy = [&](const Tensor &x) {
      return core::inEveryStep(loop, jvp(body.results.front(), {x}, {1.0}));
    };
    Substituter atZero;
    for (const Tensor &x : {carry, step})
      atZero.replace(x, zeros(x.shape()));
    const Tensor lag = slopeBy(carry), gain = slopeBy(step);
    const Tensor first = unsqueeze(select(lag, 0, 0) * node.operands[1], 0);
    const Tensor offset = core::inEveryStep(loop, atZero(body.results.front())) +
                          gain * link_.offset + withSlice(zeros(value_.shape()), 0, 0, 1, first);
    if (((joint_.uses(lag) | joint_.uses(offset) | joint_.uses(gain)) & barred_).any())
      return false;
    link_ = {.walk = Link::Walk{0, lag, offset, gain * link_.gain}};
    return true;
  }

  bool mixBy(const Tensor &matrix, const Tensor &vectors, bool isOnRight) {
    const int64_t width = vectors.size(isOnRight ? -1 : -2).peek();
    const bool areColumns = !isOnRight && vectors.size(-1).peek() > 1;
    if (!mayMix() || core::literalOf(link_.offset) != 0 || link_.gain.rank() > 0 ||
        (joint_.uses(matrix) & barred_).any() || width > widestDense || matrix.rank() < 2 ||
        matrix.size(-1).peek() != width || matrix.numel().peek() != width * width ||
        (areColumns && vectors.numel().peek() != width * vectors.size(-1).peek()))
      return false;
    link_.matrix = reshape(isOnRight ? transpose(matrix) : matrix, {width, width});
    link_.mixesColumns = areColumns;
    mayMix_ = false;
    return true;
  }

  bool scaleBy(const Tensor &factor) {
    if (core::literalOf(link_.offset) != 0)
      link_.offset *= factor;
    link_.gain *= factor;
    return true;
  }

  /// Adds those terms of a sum that are one number. What it leaves out no later factor may scale.
  void addScalars(const Tensor &x, double sign) {
    const LatentSet own = joint_.uses(x);
    if (const Tensor scalar = asScalar(x);
        scalar.defined() && (own & (barred_ | claimed_)).none()) {
      link_.offset += sign * scalar;
      claimed_ |= own;
    } else if (own.any() && (is(x, Op::Add) || is(x, Op::Sub)) && ++addends_ < mostAddends) {
      addScalars(operand(x), sign);
      addScalars(operand(x, 1), is(x, Op::Sub) ? -sign : sign);
    } else {
      mayScale_ = false;
    }
  }

  static constexpr int mostAddends = 64;

  const Joint &joint_;
  size_t latent_;
  Tensor value_;
  const LatentSet &barred_;
  LatentSet &claimed_;
  Link link_;
  /// Whether the tensor that has been reached has the elements of the latent, in their order but
  /// for these transposes.
  bool isInOrder_ = true;
  std::vector<Tensor> transposes_;
  bool mayMix_;
  bool mayAdd_ = true, mayScale_ = true;
  int addends_ = 0;
};

} // namespace

Link findLink(const Joint &joint, const Block &block, size_t latent, const LatentSet &barred,
              LatentSet &claimed) {
  std::vector<Tensor> roots;
  for (size_t number : block.evidence)
    if (const JointTerm &term = joint.terms[number]; term.form)
      roots.insert(roots.end(), {term.coordinate, term.form->loc, term.form->scale});
    else
      roots.push_back(term.logDensity);
  return LinkFinder(joint, latent, block.form == Block::Form::Elements, barred, claimed)
      .follow(roots);
}

ScaleFactors::ScaleFactors(const Tensor &scale) {
  const Tensor &x = unbroadcast(scale);
  if (const Tensor scalar = asScalar(x); scalar.defined() && core::dependsOnLatent(x)) {
    shared = scalar;
  } else if (core::dependsOnLatent(x) && (is(x, Op::Mul) || is(x, Op::Div))) {
    const ScaleFactors a(operand(x)), b(operand(x, 1));
    shared = is(x, Op::Mul) ? a.shared * b.shared : a.shared / b.shared;
    rest = is(x, Op::Mul) ? a.rest * b.rest : a.rest / b.rest;
  } else {
    rest = x;
  }
}

Tensor findNoise(const Joint &joint, const Block &block, const LatentSet &barred) {
  Tensor noise;
  for (size_t number : block.evidence) {
    const JointTerm &term = joint.terms[number];
    // A latent follows its prior in its own chart, so that scale is not what the block meets.
    if (!term.form || term.form->isVector || term.latent)
      return 1.0;
    const Tensor own = ScaleFactors(term.form->scale).shared;
    if ((joint.uses(own) & barred).any() || (noise.defined() && !core::computeTheSame(noise, own)))
      return 1.0;
    noise = own;
  }
  return noise.defined() ? noise : 1.0;
}

} // namespace ppl::ir
