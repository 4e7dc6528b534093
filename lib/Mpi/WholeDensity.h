#pragma once

#include "Inference/Runs/Run.h"
#include "Model/Transport.h"
#include "Mpi/RowSum.h"
#include "Mpi/ShardRecord.h"

namespace ppl::detail {

/// What the leader of a group knows of the whole model.
struct Leadership {
  /// With the rows elsewhere, if a plate is sharded.
  Program program;
  Data data;
  /// Null if none is. The description is then that of the program itself.
  std::shared_ptr<RowSum> rows;
  FitDescription description;
  bool strict = true;
  const Ranks &leaders;
};

/// A leader's compiled model, with what that cannot know of the rows: their labels, their cost and
/// their faults. NUTS spreads its chains over the groups.
class WholeDensity final : public Density, public ChainHost {
public:
  /// The leadership must outlive this.
  WholeDensity(const Leadership &whole, CompiledModel model);
  /// On another leader, the density whose sample() has sent this recipe.
  WholeDensity(const Leadership &whole, Packet recipe);

  size_t dimension() const override { return model_.dimension(); }
  double logDensity(std::span<const double> q, std::span<double> gradient) const override {
    return model_.logDensity(q, gradient);
  }
  Data constrainRows(const Tensor &points) const override { return model_.constrainRows(points); }
  Data drawSummedOut(std::span<const double> q, uint64_t seed) const override {
    return model_.drawSummedOut(q, seed);
  }
  bool hasJacobian() const override { return model_.hasJacobian(); }
  std::vector<double> startingPoint(const Init &init, uint64_t seed) const override {
    return model_.startingPoint(init, seed);
  }
  double hessianProduct(std::span<const double> q, std::span<const double> direction,
                        std::span<double> product) const override {
    return model_.hessianProduct(q, direction, product);
  }

  AxisLabels labels() const override;
  FitRecord record() const override;
  void requireFinite(std::span<const double> q) const override;
  double gradientCost() const override { return model_.gradientCost() + costOfRows(); }
  const Transport *transport() const override;
  void sample(Run &run) const override;

private:
  double costOfRows() const { return whole_.rows ? whole_.rows->cost() : 0; }

  const Leadership &whole_;
  CompiledModel model_;
  mutable std::once_flag hasTransport_;
  mutable std::unique_ptr<Transport> transport_;
};

} // namespace ppl::detail
