#include "Dialect/PPL/Transforms/Coordinates/Chart.h"

#include "Dialect/PPL/Transforms/Coordinates/Quadratic.h"
#include "ppl/Tensor/Grad.h"
#include "ppl/Tensor/Operations.h"

namespace ppl::ir {

using Extra = core::ChartLayout::Extra;
using Form = Block::Form;

namespace {

const StandardForm &firstPrior(const Joint &joint, const Block &block) {
  return *joint.terms[block.priors.front()].form;
}

/// For a block that is no band, the product of its priors and a quadratic.
Whitening withPriors(const Joint &joint, const Block &block, const Pull &pull,
                     const Tensor &precision = {}) {
  const StandardForm &first = firstPrior(joint, block);
  if (block.form == Form::Elements)
    return whitenElements(first.loc,
                          precision.defined() ? first.scale / sqrt(precision) : first.scale, pull);
  std::vector<Tensor> locs, scales;
  for (size_t prior : block.priors) {
    locs.push_back(joint.terms[prior].form->loc);
    scales.push_back(joint.terms[prior].form->scale);
  }
  if (!first.isVector)
    return whitenGroups(block.pack(joint, locs), block.pack(joint, scales), pull);
  const Shape triangles{-1, block.width, block.width};
  const bool isShared = first.scale.numel().peek() == block.width * block.width;
  const Shape each = block.values(joint).front().shape() + Shape{block.width};
  return whitenGroups(block.pack(joint, locs),
                      reshape(tril(isShared ? first.scale : expand(first.scale, each)), triangles),
                      pull);
}

/// A Link::Walk in the packed shape of a block.
struct PackedWalk {
  PackedWalk(const Joint &joint, const Block &block, const Link::Walk &walk)
      : lag(block.pack(joint, {walk.lag})), offset(block.pack(joint, {walk.offset})),
        gain(block.pack(joint, {walk.gain})) {}

  Tensor pathOf(const Tensor &steps) const { return substitute({-lag}, offset + gain * steps); }
  Tensor stepsOf(const Tensor &path) const {
    return (path - lag * shifted(path, 1) - offset) / gain;
  }
  /// A gradient by the path, from one by `gain` times the steps.
  Tensor byPath(const Tensor &gradient) const { return gradient - shifted(lag * gradient, -1); }

  Tensor lag, offset, gain;
};

/// For independent steps x, the product of their priors and a quadratic in their path.
Whitening asWalk(const Joint &joint, const Block &block, const Pull &pull) {
  const StandardForm &step = firstPrior(joint, block);
  const PackedWalk walk(joint, block, *block.links.front().walk);
  const Tensor precision = 1.0 / square(walk.gain * block.pack(joint, {step.scale}));
  const Tensor drift = walk.offset + walk.gain * block.pack(joint, {step.loc});
  // The first element of the lower band is never read.
  const Whitening ofPath =
      whitenBand({precision + shifted(square(walk.lag) * precision, -1) + pull.ownCurvature(),
                  -walk.lag * precision},
                 walk.byPath(precision * drift) + pull.ownSlope());
  return {[=](const Tensor &z) { return walk.stepsOf(ofPath.forward(z)); },
          [=](const Tensor &x) { return ofPath.inverse(walk.pathOf(x)); },
          ofPath.logJacobian - sum(log(abs(walk.gain)))};
}

/// For independent x, the product of their priors and a quadratic in each row times a matrix.
Whitening asMixed(const Joint &joint, const Block &block, const Tensor &matrix, const Pull &pull) {
  const StandardForm &prior = firstPrior(joint, block);
  const Tensor loc = block.pack(joint, {prior.loc}), unit = eye(block.width);
  if (block.groups == 1 || block.width > widestNarrow || prior.scale.rank() > 0) {
    // As a triangle, the scale keeps the new coordinates from turning with a triangular matrix.
    const Tensor curvature = pull.ownCurvature();
    const Tensor inner =
        block.isTied ? matmul(curvature, matrix) : unsqueeze(curvature, -1) * matrix;
    return whitenGroups(loc, diag(block.pack(joint, {prior.scale})),
                        {matmul(transpose(matrix), inner), matmul(pull.ownSlope(), matrix)});
  }
  // In the products themselves, all rows share the work on the matrix.
  const Tensor back = solve(matrix, unit), precision = matmul(transpose(back), back);
  const Whitening ofMixed = whitenNarrowGroups(matmul(loc, transpose(matrix)),
                                               unsqueeze(precision / square(prior.scale), 0), pull);
  return {[=](const Tensor &z) { return matmul(ofMixed.forward(z), transpose(back)); },
          [=](const Tensor &x) { return ofMixed.inverse(matmul(x, transpose(matrix))); },
          ofMixed.logJacobian + 0.5 * block.groups * logDet(precision)};
}

/// How far rounding can move the slope of a block's priors, which grows as their scales shrink.
Tensor roundingOfSlope(const Joint &joint, const Block &block) {
  std::vector<Tensor> parts;
  for (const Tensor &x : block.values(joint)) {
    const StandardForm &form = *joint.terms[block.priors[parts.size()]].form;
    const Tensor scale = form.isVector ? diagonal(form.scale) : form.scale;
    parts.push_back(std::numeric_limits<double>::epsilon() * (abs(x) / scale + 1.0) / scale);
  }
  return block.pack(joint, parts);
}

/// A value that the model masks may be anything, and must not spoil a chart.
Tensor finiteOr(const Tensor &x, double otherwise) {
  return x.isTracked() ? where(isFinite(x), x, otherwise) : x;
}

} // namespace

Whitening conditionalOf(const Joint &joint, const Block &block) {
  if (block.form == Form::Band) {
    std::vector<size_t> terms = block.priors;
    terms.insert(terms.end(), block.evidence.begin(), block.evidence.end());
    const Quadratic all(joint, block, terms);
    return whitenBand(all.bands(), all.slope());
  }
  const Quadratic evidence(joint, block, block.evidence);
  return withPriors(joint, block,
                    {block.isTied ? evidence.blocks() : evidence.diagonal(), evidence.slope()});
}

Chart::Chart(const Joint &joint, const Block &block)
    : joint_(joint), block_(block), name_(joint.latents[block.latents.front()].name),
      weight_(finiteOr(1.0 / square(block.noise), 1)),
      extra_(block.isCurved                                                       ? Extra::Reference
             : block.form == Form::Elements && !firstPrior(joint, block).isNormal ? Extra::Precision
                                                                                  : Extra::None) {
  std::vector<Tensor> offsets, gains;
  for (const Link &link : block.links) {
    offsets.push_back(finiteOr(link.offset, 0));
    gains.push_back(finiteOr(link.gain, 1));
  }
  auto packed = [&](const std::vector<Tensor> &parts) {
    return parts.size() == 1 && parts.front().rank() == 0 ? parts.front()
                                                          : block.pack(joint, parts);
  };
  link_ = block.links.front();
  link_.offset = packed(offsets);
  link_.gain = packed(gains);
  if (link_.matrix.defined())
    link_.matrix = finiteOr(link_.matrix, 0);

  const Shape shape = block.shape(joint);
  const Tensor h = addCoefficient("curvature", block.isTied ? shape + Shape{block.width} : shape);
  const Tensor b = addCoefficient("slope", shape);
  const Tensor extra = extra_ == Extra::None
                           ? Tensor()
                           : addCoefficient(block.isCurved ? "reference" : "precision", shape);
  const Pull pull{h, b, link_.offset, link_.gain, weight_};
  if (link_.walk || block.form != Form::Band) {
    whitening_ = link_.walk               ? asWalk(joint, block, pull)
                 : link_.matrix.defined() ? asMixed(joint, block, link_.matrix, pull)
                                          : withPriors(joint, block, pull, extra);
    return;
  }

  const Quadratic prior(joint, block, block.priors, extra);
  std::vector<Tensor> bands = prior.bands();
  Tensor priorSlope = prior.slope();
  if (block.isCurved) {
    // The steps may be undefined at the reference where they are defined at the series itself.
    const Tensor isDefined = isFinite(sum(bands.front() + priorSlope));
    for (Tensor &band : bands)
      band = where(isDefined, band, &band == bands.data() ? 1.0 : 0.0);
    priorSlope = where(isDefined, priorSlope, 0.0);
  }
  bands.front() += pull.ownCurvature();
  whitening_ = whitenBand(bands, priorSlope + pull.ownSlope());
}

Tensor Chart::addCoefficient(const std::string &what, const Shape &shape) {
  return coefficients_
      .emplace_back(what + " of " + name_, core::makePlaceholder(DType::Real, shape))
      .second;
}

core::ChartLayout Chart::layout() const {
  const auto size = static_cast<size_t>(core::peekCount(block_.shape(joint_)));
  const size_t width = block_.isTied ? block_.width : 1;
  return {.extra = extra_, .groups = size / width, .width = width};
}

std::vector<std::pair<std::string, Tensor>> Chart::readings(const Tensor &gradient) const {
  const std::vector<Tensor> values = block_.values(joint_);
  const Tensor x = block_.pack(joint_, values);
  auto slopeOf = [&](const Tensor &y) { return block_.pack(joint_, grad(y, values)); };
  Tensor prior = 0.0;
  for (size_t term : block_.priors)
    prior += joint_.terms[term].total();
  const Tensor ofPrior = slopeOf(prior), ofAll = slopeOf(sum(gradient * whitening_.inverse(x)));

  std::vector<std::pair<std::string, Tensor>> all;
  auto add = [&](const std::string &what, const Tensor &value) {
    all.emplace_back(what + " of " + name_, value);
  };
  add("weight", weight_);
  Tensor mixed = x, ofEvidence = ofAll - ofPrior;
  if (link_.walk) {
    const PackedWalk walk(joint_, block_, *link_.walk);
    mixed = walk.pathOf(x);
    ofEvidence = walk.byPath(ofEvidence / walk.gain);
  } else if (link_.matrix.defined()) {
    mixed = matmul(x, transpose(link_.matrix));
    ofEvidence = transpose(solve(transpose(link_.matrix), transpose(ofEvidence)));
  }
  add("link", link_.offset + link_.gain * mixed);
  add("evidence", ofEvidence / link_.gain);
  add("rounding", roundingOfSlope(joint_, block_) / abs(link_.gain));
  if (extra_ == Extra::Reference) {
    add("value", x);
    add("count", ones(x.shape()));
  } else if (extra_ == Extra::Precision) {
    const StandardForm &form = firstPrior(joint_, block_);
    add("pull", (form.loc - x) * ofPrior);
    add("squared residual", square(form.residual(x)));
  }
  return all;
}

} // namespace ppl::ir
