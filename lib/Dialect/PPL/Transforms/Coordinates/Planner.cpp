#include "Dialect/PPL/Transforms/Coordinates/Planner.h"

#include "Dialect/PPL/Transforms/Coordinates/Dependence.h"
#include "Dialect/PPL/Transforms/Coordinates/Links.h"
#include "Dialect/PPL/Transforms/Coordinates/Structure.h"
#include "Dialect/PPL/Transforms/Coordinates/Whitening.h"
#include "Tensor/Derivatives/Adjoint.h"
#include "Tensor/Derivatives/Plain.h"
#include "ppl/Tensor/Operations.h"

#include "llvm/ADT/STLExtras.h"

#include <fmt/format.h>

#include <set>

namespace ppl::ir {

using Form = Block::Form;

namespace {

/// The integral visits every row. With more rows for each latent than this, a chart is faster,
/// since the data rewrites turn the rows into statistics of groups.
constexpr int64_t mostRowsEach = 4;
/// The elements of a vector up to this size get a full curvature, as correlated effects need.
constexpr int64_t widestTied = widestNarrow;
/// Warm-up probes each chart on its own.
constexpr size_t mostCharts = 64;

/// The latents that the links of a block read, or only those that scale it.
LatentSet linkUses(const Joint &joint, const Block &block, bool withOffsets = true) {
  LatentSet all;
  for (const Link &link : block.links) {
    all |= joint.uses(link.gain) | joint.uses(link.matrix);
    if (link.walk)
      all |= joint.uses(link.walk->lag) | joint.uses(link.walk->gain);
    if (withOffsets)
      all |= joint.uses(link.offset) | joint.uses(link.walk ? link.walk->offset : Tensor());
  }
  return all;
}

class Planner {
public:
  Planner(const Joint &joint, Evidence &evidence)
      : joint_(joint), structure_(joint, evidence), candidates_(structure_.blocks()) {
    std::ranges::stable_sort(candidates_, {}, [&](const Block &block) { return sizeOf(block); });
    hidden_.set(Joint::opaque);
  }

  void chooseIntegrals() {
    std::vector<Block> small;
    for (Block block : llvm::reverse(candidates_)) {
      if (!isConjugate(block))
        continue;
      const bool isGrouped = sizeOf(block) > 1 && fitsItsForm(block);
      if (isGrouped && (block.form == Form::Band || rowsOf(block) <= mostRowsEach * sizeOf(block) ||
                        defeatsChart(block)))
        integrate(block);
      else if (isGrouped)
        reserve(block);
      else if (block.form == Form::Elements)
        small.push_back(block);
    }
    std::vector<Block> joined;
    for (const Block &block : small) {
      joined.push_back(block);
      if (const Block dense = structure_.joinDensely(joined);
          dense.width > widestDense || !isConjugate(dense))
        joined.pop_back();
    }
    if (!joined.empty())
      if (const Block dense = structure_.joinDensely(joined); gainsDensely(dense))
        integrate(dense);
  }

  void chooseCharts() {
    std::vector<Block> blocks;
    for (const Block &block : candidates_)
      if ((block.members() & hidden_).none() &&
          (structure_.parentsOf(block) & barredFor(block)).none()) {
        noteNeeds(block, structure_.parentsOf(block));
        blocks.push_back(block);
      }
    LatentSet claimed;
    for (Block &block : blocks) {
      const LatentSet barred = barredFor(block), before = claimed;
      for (auto [latent, link] : llvm::zip(block.latents, block.links))
        link = findLink(joint_, block, latent, barred, claimed);
      if (block.form != Form::Band && structure_.parentsOf(block).none() &&
          linkUses(joint_, block, false).none()) {
        claimed = before;
        continue;
      }
      block.noise = findNoise(joint_, block, barred);
      noteNeeds(block, linkUses(joint_, block) | joint_.uses(block.noise));
      charts_.push_back(withFittedForm(block));
    }
    for (auto first = charts_.begin(); first != charts_.end(); ++first)
      for (auto other = first + 1; other != charts_.end();)
        other = joinAsTraits(*first, *other) ? charts_.erase(other) : other + 1;
    if (charts_.size() > mostCharts)
      charts_.erase(charts_.begin(), charts_.end() - mostCharts);
    // A block needs more latents than any block that it needs.
    std::ranges::stable_sort(charts_, {}, [&](const Block &block) {
      return (needs_[block.latents.front()] | block.members()).count();
    });
  }

  std::vector<Block> result() && {
    llvm::append_range(charts_, integrals_);
    return std::move(charts_);
  }

private:
  int64_t sizeOf(const Block &block) const { return core::peekCount(block.shape(joint_)); }

  const StandardForm &priorOf(const Block &block) const {
    return *joint_.terms[block.priors.front()].form;
  }

  int64_t rowsOf(const Block &block) const {
    int64_t rows = 0;
    for (size_t term : block.evidence)
      rows += joint_.terms[term].coordinate.numel().peek();
    return rows;
  }

  /// Whether the block is normal given the other latents, and only observations depend on it.
  bool isConjugate(const Block &block) const {
    const LatentSet members = block.members();
    auto isQuadratic = [&](const JointTerm &term) {
      return term.form && term.form->isNormal && (joint_.uses(term) & hidden_).none() &&
             (joint_.uses(term.form->scale) & members).none() &&
             isAffine(joint_, term.form->loc, members) &&
             isAffine(joint_, term.coordinate, members);
    };
    auto isPlainPrior = [&](size_t number) {
      const JointTerm &term = joint_.terms[number];
      return isQuadratic(term) && !term.weight.defined() &&
             (block.form == Form::Band || (joint_.uses(term.form->loc) & members).none());
    };
    auto isObservation = [&](size_t number) {
      const JointTerm &term = joint_.terms[number];
      return isQuadratic(term) && joint_.uses(term.coordinate).none() &&
             !reserved_.contains(number);
    };
    return (members & joint_.checked).none() && std::ranges::all_of(block.priors, isPlainPrior) &&
           std::ranges::all_of(block.evidence, isObservation);
  }

  /// Whether the evidence ties no more elements than the block's form can hold. It adjusts the
  /// form.
  bool fitsItsForm(Block &block) const {
    if (block.form == Form::Band)
      return structure_.widenForEvidence(block);
    if (structure_.keepsElementsApart(block))
      return true;
    Block rows = block;
    if (const Shape shape = block.shape(joint_); block.form == Form::Elements) {
      if (shape.rank() < 2 || shape[-1].peek() > widestTied)
        return false;
      rows.form = Form::Groups;
      rows.width = shape[-1].peek();
      rows.groups = sizeOf(block) / rows.width;
    }
    rows.isTied = true;
    if (rows.width > widestDense || !structure_.keepsGroupsApart(rows))
      return false;
    block = rows;
    return true;
  }

  /// The latents that the slopes of a conjugate block's observations by it depend on.
  LatentSet designUses(const Block &block) const {
    const core::derivatives::Plain withoutGuards(true);
    const std::vector<Tensor> values = block.values(joint_);
    std::vector<Tensor> means, directions;
    for (const Tensor &value : values)
      directions.push_back(ones(value.shape()));
    for (size_t term : block.evidence)
      means.push_back(joint_.terms[term].form->loc);
    LatentSet all;
    for (const Tensor &design : core::derivatives::pushForward(means, values, directions))
      all |= joint_.uses(design);
    return all & ~block.members();
  }

  /// Whether what the data knows of a conjugate block changes in a way that no link follows, as it
  /// does with the loadings and the noise of a factor model.
  bool defeatsChart(const Block &block) const {
    for (size_t number : block.evidence)
      if (const StandardForm &form = *joint_.terms[number].form;
          joint_.uses(form.isVector ? form.scale : ScaleFactors(form.scale).rest).any())
        return true;
    LatentSet claimed;
    Block linked = block;
    linked.form = priorOf(block).isVector ? Form::Groups : Form::Elements;
    linked.links = {
        findLink(joint_, linked, block.latents.front(), hidden_ | block.members(), claimed)};
    return (designUses(block) & ~linkUses(joint_, linked, false)).any();
  }

  /// A regression with a fixed design and fixed priors is nearly normal as it is. A design that
  /// changes makes each gradient dearer by the width of the block. Beside other effects, the
  /// integral would visit rows that the data rewrites can otherwise spare.
  bool gainsDensely(const Block &dense) const {
    LatentSet wide;
    for (auto [number, latent] : llvm::enumerate(joint_.latents))
      wide[number] = latent.value.numel().peek() > widestTied && !dense.members()[number];
    auto reads = [&](Tensor StandardForm::*part, const std::vector<size_t> &terms) {
      LatentSet all;
      for (size_t term : terms)
        all |= joint_.uses(*joint_.terms[term].form.*part);
      return all;
    };
    if ((reads(&StandardForm::loc, dense.evidence) & wide).any())
      return false;
    return designUses(dense).any() ? dense.width <= widestTied
                                   : reads(&StandardForm::scale, dense.priors).any();
  }

  /// Keeps other blocks from being integrated out of the terms that this one is in.
  void reserve(const Block &block) {
    reserved_.insert(block.evidence.begin(), block.evidence.end());
  }

  void integrate(Block block) {
    int64_t left = 0;
    for (auto [number, latent] : llvm::enumerate(joint_.latents))
      if (!hidden_[number] && !block.members()[number])
        left += latent.value.numel().peek();
    // A sampler needs something to move.
    if (left == 0)
      return;
    block.isIntegrated = true;
    hidden_ |= block.members();
    integrals_.push_back(std::move(block));
  }

  Block withFittedForm(Block block) const {
    const Link &link = block.links.front();
    if (const Shape shape = block.shape(joint_); link.walk) {
      block.form = Form::Band;
      block.outer = core::peekCount(shape.first(link.walk->axis));
      block.steps = shape[link.walk->axis].peek();
      block.groups = core::peekCount(shape) / (block.outer * block.steps);
    } else if (link.matrix.defined()) {
      block.form = Form::Groups;
      block.isTransposed = link.mixesColumns;
      block.width = link.matrix.size(0).peek();
      block.groups = core::peekCount(shape) / block.width;
      block.isTied = block.width <= widestTied;
    } else if (block.form == Form::Groups) {
      block.isTied = block.width <= widestTied ||
                     (block.width <= widestDense && !structure_.keepsElementsApart(block));
    } else if (block.form == Form::Elements && shape.rank() == 1 && sizeOf(block) <= widestDense &&
               !structure_.keepsElementsApart(block)) {
      Block dense = structure_.joinDensely({block});
      dense.links = block.links;
      dense.noise = block.noise;
      return dense;
    } else if (block.form == Form::Elements && shape.rank() == 2 &&
               std::ranges::min(shape.peek()) <= widestTied && priorOf(block).isNormal &&
               !structure_.keepsElementsApart(block)) {
      // A few traits of each of many subjects.
      block.form = Form::Groups;
      block.isTransposed = shape[0].peek() < shape[1].peek();
      block.width = std::ranges::min(shape.peek());
      block.groups = std::ranges::max(shape.peek());
      block.isTied = true;
    }
    return block;
  }

  /// Adds a vector to a block of others, if each observation reads one position of them all, as it
  /// does the intercept and the slope of one group.
  bool joinAsTraits(Block &block, const Block &other) {
    const int64_t groups = sizeOf(other);
    auto isVectors = [&](const Block &own) {
      return (own.form == Form::Elements || own.latents.size() > 1) && own.form != Form::Band &&
             sizeOf(own) == groups * std::ssize(own.latents) && priorOf(own).isNormal;
    };
    if (groups < 2 || !isVectors(block) || !isVectors(other) || block.evidence.empty() ||
        block.evidence != other.evidence || std::ssize(block.latents) >= widestTied ||
        (needs_[block.latents.front()] & other.members()).any() ||
        (needs_[other.latents.front()] & block.members()).any())
      return false;
    Block both = block;
    both.form = Form::Groups;
    both.latents.push_back(other.latents.front());
    both.priors.push_back(other.priors.front());
    both.links.push_back(other.links.front());
    both.groups = groups;
    both.width = std::ssize(both.latents);
    both.isTied = true;
    if (!structure_.keepsGroupsApart(both))
      return false;
    block = both;
    noteNeeds(block, block.members());
    return true;
  }

  /// What the chart of a block may not read: itself, and whatever already follows it.
  LatentSet barredFor(const Block &block) const {
    LatentSet barred = hidden_ | block.members();
    for (size_t latent = 0; latent < joint_.latents.size(); ++latent)
      if ((needs_[latent] & block.members()).any())
        barred.set(latent);
    return barred;
  }

  void noteNeeds(const Block &block, LatentSet needed) {
    for (size_t latent = 0; latent < joint_.latents.size(); ++latent)
      if (needed[latent])
        needed |= needs_[latent];
    const LatentSet members = block.members();
    for (size_t latent = 0; latent < joint_.latents.size(); ++latent)
      if (members[latent] || (needs_[latent] & members).any())
        needs_[latent] |= needed | members;
  }

  const Joint &joint_;
  Structure structure_;
  /// The smallest first.
  std::vector<Block> candidates_, charts_, integrals_;
  /// What is opaque or integrated out.
  LatentSet hidden_;
  std::set<size_t> reserved_;
  /// For each latent, all that its coordinates depend on, through any number of charts.
  std::array<LatentSet, Joint::opaque> needs_;
};

std::string namesOf(const Joint &joint, const LatentSet &set) {
  constexpr size_t mostNames = 6;
  std::vector<std::string> names;
  for (auto [number, latent] : llvm::enumerate(joint.latents))
    if (set[number] && names.size() < mostNames)
      names.push_back("'" + latent.name + "'");
  if (set.count() > mostNames)
    names.back() = fmt::format("{} others", set.count() - mostNames + 1);
  const std::string last = names.back();
  names.pop_back();
  return names.empty() ? last : fmt::format("{} and {}", fmt::join(names, ", "), last);
}

} // namespace

std::vector<Block> planBlocks(const Joint &joint, Evidence &evidence, PlannerOptions options) {
  Planner planner(joint, evidence);
  if (options.integrate)
    planner.chooseIntegrals();
  if (options.charts)
    planner.chooseCharts();
  return std::move(planner).result();
}

std::string describeBlock(const Joint &joint, const Block &block) {
  const bool isOne = block.latents.size() == 1;
  const std::string subject = namesOf(joint, block.members()) + (isOne ? " is" : " are");
  const char *asSeries = block.form == Form::Band ? " as a series" : "";
  if (block.isIntegrated)
    return fmt::format("{} integrated out{}, and drawn afterwards.", subject, asSeries);
  LatentSet followed = linkUses(joint, block) | joint.uses(block.noise);
  for (size_t prior : block.priors)
    followed |= joint.uses(joint.terms[prior]);
  followed &= ~block.members();
  return fmt::format("{} sampled{} in coordinates that follow {}.", subject, asSeries,
                     followed.any() ? namesOf(joint, followed) : "the data");
}

} // namespace ppl::ir
