#include "Dialect/PPL/Transforms/Coordinates/Structure.h"

#include "Dialect/PPL/Transforms/Coordinates/Dependence.h"
#include "ppl/Tensor/Operations.h"

#include "llvm/ADT/STLExtras.h"

namespace ppl::ir {

using Form = Block::Form;
using core::peekCount;

namespace {

/// The work and the code of a band grow with the square of its width. This holds a year of months.
constexpr int64_t widestBand = 12;

/// The numbers from 1, along one axis of a shape.
Tensor numbered(const Shape &shape, int64_t axis) {
  const Shape own = Shape(std::vector<int64_t>(shape.rank(), 1)).with(axis, shape[axis]);
  return expand(reshape(arange(shape[axis]) + 1.0, own), shape);
}

} // namespace

const StandardForm *Structure::formOf(size_t latent) const {
  const JointLatent &own = joint_.latents[latent];
  if (!own.prior)
    return nullptr;
  const JointTerm &prior = joint_.terms[*own.prior];
  if (!prior.form || prior.mask.defined() || joint_.uses(prior)[Joint::opaque] ||
      !core::broadcastsTo(prior.form->loc.shape(), own.value.shape()) ||
      prior.logDensity.numel().peek() > own.value.numel().peek())
    return nullptr;
  return &*prior.form;
}

Block Structure::blockOf(std::vector<size_t> latents) const {
  Block block{.latents = std::move(latents)};
  block.links.resize(block.latents.size());
  for (size_t latent : block.latents)
    block.priors.push_back(*joint_.latents[latent].prior);
  const LatentSet members = block.members();
  for (auto [number, term] : llvm::enumerate(joint_.terms))
    if ((joint_.uses(term) & members).any() && !(term.latent && members[*term.latent]))
      block.evidence.push_back(number);
  return block;
}

LatentSet Structure::parentsOf(const Block &block) const {
  LatentSet parents;
  for (size_t prior : block.priors)
    parents |= joint_.uses(joint_.terms[prior]);
  return parents & ~block.members();
}

std::optional<int64_t> Structure::spread(const Block &block, const std::vector<size_t> &terms,
                                         const Tensor &labels) const {
  std::vector<ElementLabels> all;
  for (auto [latent, own] : llvm::zip(block.latents, block.unpack(joint_, labels)))
    all.push_back({latent, own});
  int64_t greatest = 0;
  for (size_t number : terms) {
    const JointTerm &term = joint_.terms[number];
    const std::optional<int64_t> own =
        labelSpread(joint_, {term.form ? term.form->residual(term.coordinate) : term.logDensity},
                    all, evidence_);
    if (!own)
      return std::nullopt;
    greatest = std::max(greatest, *own);
  }
  return greatest;
}

bool Structure::keepsGroupsApart(const Block &block) const {
  return spread(block, block.evidence, numbered(block.shape(joint_), 0)) == 0;
}

bool Structure::keepsElementsApart(const Block &block) const {
  const Shape shape = block.shape(joint_);
  return spread(block, block.evidence, reshape(numbered({peekCount(shape)}, 0), shape)) == 0;
}

std::optional<int64_t> Structure::bandWidth(const Block &block,
                                            const std::vector<size_t> &terms) const {
  const Shape shape = block.shape(joint_);
  if (shape.rank() == 2 && spread(block, terms, numbered(shape, 1)) != 0)
    return std::nullopt;
  const std::optional<int64_t> width = spread(block, terms, numbered(shape, 0));
  return width <= widestBand ? width : std::nullopt;
}

bool Structure::widenForEvidence(Block &block) const {
  const std::optional<int64_t> width = bandWidth(block, block.evidence);
  block.width = std::max(block.width, width.value_or(0));
  return width.has_value();
}

/// The latents of one scan and one shape that are joined to this one through their locations.
std::vector<size_t> Structure::seriesOf(size_t latent) const {
  const JointLatent &first = joint_.latents[latent];
  std::vector<size_t> series{latent};
  for (size_t at = 0; first.depth > 0 && at < series.size(); ++at)
    for (auto [number, other] : llvm::enumerate(joint_.latents))
      if (other.scan == first.scan && formOf(number) && !llvm::is_contained(series, number) &&
          other.value.shape() == first.value.shape() &&
          (joint_.uses(formOf(number)->loc)[series[at]] ||
           joint_.uses(formOf(series[at])->loc)[number]))
        series.push_back(number);
  std::ranges::sort(series);
  return series;
}

// Each scan round the latents may be the one that they depend along. The elements of a step are
// taken as series of their own if that holds, and otherwise as one state.
std::optional<Block> Structure::asBand(const std::vector<size_t> &latents) const {
  Block block = blockOf(latents);
  block.form = Form::Band;
  bool hasVectors = false;
  for (size_t latent : latents) {
    const StandardForm &form = *formOf(latent);
    hasVectors |= form.isVector;
    block.isCurved |= !isAffine(joint_, form.loc, block.members()) ||
                      (joint_.uses(form.scale) & block.members()).any();
  }
  const JointLatent &first = joint_.latents[latents.front()];
  const Shape &shape = first.value.shape();
  for (int64_t axis = first.depth; axis-- > 0;) {
    const Shape step = shape.last(shape.rank() - axis - 1);
    block.outer = peekCount(shape.first(axis));
    block.steps = shape[axis].peek();
    for (int64_t state = hasVectors; state <= step.rank(); ++state) {
      block.groups = peekCount(step.dropLast(state));
      if (const std::optional<int64_t> width = bandWidth(block, block.priors); width > 0) {
        block.width = *width;
        return block;
      }
    }
  }
  return std::nullopt;
}

/// A vector is a band if terms that observe nothing tie its neighbours, as a prior on its
/// differences does.
Block Structure::withTies(const Block &block) const {
  const Tensor &value = joint_.latents[block.latents.front()].value;
  if (value.rank() != 1 || formOf(block.latents.front())->isVector)
    return block;
  Block band = block;
  band.form = Form::Band;
  band.steps = value.size(0).peek();
  band.width = 0;
  for (size_t number : block.evidence) {
    const JointTerm &term = joint_.terms[number];
    if (!term.form || term.latent || (joint_.uses(term.coordinate) & block.members()).none() ||
        joint_.uses(term)[Joint::opaque] ||
        !isAffine(joint_, term.coordinate - term.form->loc, block.members()))
      continue;
    if (const std::optional<int64_t> width = bandWidth(band, {number}); width > 0) {
      band.width = std::max(band.width, *width);
      band.isCurved |= (joint_.uses(term.form->scale) & block.members()).any();
      band.priors.push_back(number);
      std::erase(band.evidence, number);
    }
  }
  return band.width > 0 ? band : block;
}

std::vector<Block> Structure::blocks() const {
  std::vector<Block> all;
  LatentSet taken;
  for (size_t latent = 0; latent < joint_.latents.size(); ++latent) {
    if (taken[latent] || !formOf(latent))
      continue;
    // A latent that reads itself, or a later one, does so through a carry.
    auto isSeries = [&](const std::vector<size_t> &latents) {
      const LatentSet members = Block{.latents = latents}.members();
      return (members & taken).none() && std::ranges::any_of(latents, [&](size_t own) {
               const LatentSet read =
                   joint_.uses(formOf(own)->loc) | joint_.uses(formOf(own)->scale);
               return ((read & members) >> own).any();
             });
    };
    std::optional<Block> block;
    for (const std::vector<size_t> &latents : {seriesOf(latent), std::vector{latent}})
      if (!block && isSeries(latents))
        block = asBand(latents);
    if (!block && isSeries({latent}))
      continue;
    if (!block)
      block = withTies(blockOf({latent}));
    if (const Tensor &value = joint_.latents[latent].value;
        block->form != Form::Band && formOf(latent)->isVector) {
      block->form = Form::Groups;
      block->width = value.size(-1).peek();
      block->groups = value.numel().peek() / block->width;
    }
    taken |= block->members();
    all.push_back(*block);
  }
  return all;
}

Block Structure::joinDensely(const std::vector<Block> &blocks) const {
  std::vector<size_t> latents;
  for (const Block &block : blocks)
    llvm::append_range(latents, block.latents);
  std::ranges::sort(latents);
  Block dense = blockOf(latents);
  dense.form = Form::Groups;
  dense.isTied = true;
  dense.width = dense.shape(joint_)[1].peek();
  return dense;
}

} // namespace ppl::ir
