#pragma once

// Families that modify another distribution.

#include "ppl/Distributions/Description.h"

namespace ppl::detail {

/// A family that is made of other distributions. Its constructor enforces limits::parts.
class Composite : public Family {
public:
  Composite(Shape batchShape, Shape eventShape, const Distribution &first,
            const Distribution &second = {});

private:
  /// The number of families in this one, itself included.
  int64_t parts_ = 1;
};

/// A family that, by default, does as its base does.
class Wrapper : public Composite {
public:
  Wrapper(Distribution base, Shape batchShape, Shape eventShape)
      : Composite(std::move(batchShape), std::move(eventShape), base), base_(std::move(base)) {}

  const Distribution &base() const { return base_; }

  Constraint support() const override { return base_.support(); }
  DType dtype() const override { return base_.dtype(); }
  bool hasRsample() const override { return base_.hasRsample(); }
  std::vector<Requirement> requirements() const override { return base_.family().requirements(); }
  Tensor draw(const Shape &batch) const override { return base_.family().draw(batch); }

private:
  Distribution base_;
};

/// A law that is made from that of a family of numbers. One of counts with bounds can be
/// enumerated.
class ScalarWrapper : public Wrapper {
public:
  /// Some of the parameters may be undefined. Throws if they do not broadcast against the base, or
  /// if that has an event shape or a mask.
  ScalarWrapper(std::string_view name, const Distribution &base,
                std::initializer_list<Tensor> parameters);

  std::string_view name() const final { return name_; }
  bool hasRsample() const override { return false; }
  std::vector<Requirement> requirements() const override;
  bool hasEnumerateSupport() const override;
  Tensor supportValues() const final;

protected:
  Requirement require(std::string_view parameter, const Tensor &value, std::string_view expectation,
                      Tensor holds) const;

private:
  std::string_view name_;
};

/// The requirements of a base whose bare density need not show that they fail.
std::vector<Requirement> alwaysTested(std::vector<Requirement> requirements);

/// The distribution inside any expand(), toEvent() and mask().
const Distribution &withoutWrappers(const Distribution &distribution);

/// The same law without the mask() calls that no toEvent() has enclosed.
Distribution withoutMasks(const Distribution &distribution);

/// Excuses a requirement on the values of a distribution wherever a mask() inside it hides all the
/// elements for which it speaks.
Requirement excuseAsMasked(const Distribution &distribution, Requirement requirement);

/// The distribution itself or, if its events have fewer axes than `eventRank`, the one that has
/// moved enough batch axes into them. `purpose` names what needs them, in an error.
Distribution withEventRank(const Distribution &distribution, int64_t eventRank,
                           const Constraint &purpose);

} // namespace ppl::detail
