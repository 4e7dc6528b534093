#include "Algorithms/Broadcaster.h"

#include "Effects/ControlFlow/Dependents.h"
#include "Tensor/Graph/Batching.h"
#include "Tensor/Graph/Recording.h"
#include "ppl/Distributions/Description.h"
#include "ppl/Tensor/Operations.h"

namespace ppl::detail {

namespace {

/// The placeholders of a run, and the values that they stand for.
class StandIns {
public:
  /// `plateRank` batch axes lie to the right of those of enumeration.
  explicit StandIns(int64_t plateRank) : plateRank_(plateRank) {}

  /// The value itself, unless it has axes of enumeration before the `shape` of one value.
  Tensor hide(const Tensor &value, const Shape &shape, int64_t eventRank) {
    const int64_t lead = value.rank() - eventRank - plateRank_;
    if (lead <= 0)
      return value;
    const Shape own = value.shape().first(lead);
    batch_ = broadcastShapes(batch_, own);
    const Tensor placeholder = makePlaceholder(value.dtype(), shape);
    values_.emplace_back(
        placeholder, expand(reshape(value, own + value.shape().last(shape.rank())), own + shape));
    return placeholder;
  }

  /// What a tensor is for all those values, with their axes to the left of every plate.
  Tensor reveal(const Tensor &x, int64_t eventRank = 0) const {
    if (!x.defined())
      return x;
    Batcher batcher(batch_, OnLatent);
    for (const auto &[placeholder, value] : values_)
      batcher.replace(placeholder, withRank(value, batch_.rank() + placeholder.rank()));
    const Tensor all = batcher(x);
    return all.rank() == x.rank() ? x : padAfter(all, batch_.rank(), plateRank_ + eventRank);
  }

private:
  int64_t plateRank_;
  Shape batch_;
  std::vector<std::pair<Tensor, Tensor>> values_;
};

/// A distribution of placeholders, for all their values. What is invalid scores -inf.
class Revealed final : public Family {
public:
  Revealed(const Distribution &one, const StandIns &standIns)
      : Family(batchOf(one, standIns), one.eventShape()), one_(one), standIns_(standIns) {}

  std::string_view name() const override { return one_.name(); }
  Description describe() const override { return one_.describe(); }
  Constraint support() const override { return one_.support(); }
  std::vector<Requirement> requirements() const override { return {}; }
  std::vector<Requirement> valueRequirements(const Tensor &) const override { return {}; }
  bool hasRsample() const override { return one_.hasRsample(); }
  DType dtype() const override { return one_.dtype(); }
  bool hasEnumerateSupport() const override { return one_.hasEnumerateSupport(); }
  Tensor supportValues() const override { return one_.family().supportValues(); }

  Tensor logDensity(const Tensor &value) const override {
    StandIns all = standIns_;
    return all.reveal(one_.logProb(all.hide(value, one_.shape(), one_.eventRank())));
  }
  Tensor draw(const Shape &batch) const override {
    const Tensor drawn = one_.family().draw(one_.batchShape());
    return expand(standIns_.reveal(drawn, one_.eventRank()), batch + eventShape());
  }

private:
  static Shape batchOf(const Distribution &one, const StandIns &standIns) {
    return standIns.reveal(one.logProb(makePlaceholder(one.dtype(), one.shape()))).shape();
  }

  Distribution one_;
  StandIns standIns_;
};

class Broadcaster final : public Messenger {
public:
  void processSample(Message &site) override {
    shape_ = site.fn.shape();
    if (!standIns_ || site.kind == SiteKind::PlateIndices)
      return;
    site.value = standIns_->reveal(site.value, site.fn.eventRank());
    site.mask = standIns_->reveal(site.mask);
    site.scale = standIns_->reveal(site.scale);
    site.fn = Distribution(std::make_shared<Revealed>(site.fn, *standIns_));
  }

  void postprocessSample(Message &site) override {
    if (!site.enumerated || site.isObserved)
      return;
    if (!standIns_)
      standIns_.emplace(-1 - site.enumerated->firstAvailableDim);
    const Tensor seen = standIns_->hide(site.value, shape_, site.fn.eventRank());
    if (rawNode(seen) != rawNode(site.value))
      hidden_.add(site.value = seen);
  }

  /// A check that reads a placeholder has no one value.
  void dropChecks() {
    std::erase_if(Recording::current()->undecided,
                  [&](const Tensor &holds) { return hidden_.contains(holds); });
  }

private:
  std::optional<StandIns> standIns_;
  Dependents hidden_;
  /// That of one value of the site that is on its way.
  Shape shape_;
};

} // namespace

Model broadcasting(Model model) {
  return [model = std::move(model)](const Data &data) {
    auto scope = with(Broadcaster());
    model(data);
    scope->dropChecks();
  };
}

} // namespace ppl::detail
