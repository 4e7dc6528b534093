// From traced descriptions to distributions, constraints and transforms. See Traced.h.

#include "Distributions/Traced.h"

#include "Distributions/Axes.h"
#include "Tensor/Graph/Batching.h"
#include "Tensor/Intern.h"

#include <fmt/core.h>

#include <algorithm>

namespace ppl::detail {

namespace {

/// The arguments of a description, which come in a fixed order.
class Parts {
public:
  explicit Parts(Description description) : description_(std::move(description)) {}

  const Description &description() const { return description_; }
  std::string_view name() const {
    return intern(description_.name.substr(description_.name.find('.') + 1));
  }

  template <class T>
  T get(size_t position) const {
    const std::vector<Argument> &all = description_.arguments;
    if constexpr (std::same_as<T, Tensor>)
      if (position < all.size() && std::holds_alternative<int64_t>(all[position].value))
        return std::get<int64_t>(all[position].value);
    if (position >= all.size() || !std::holds_alternative<T>(all[position].value))
      throw Error(ErrorKind::BadProgram,
                  fmt::format("{}: argument {} is missing or of the wrong type", description_.name,
                              position + 1));
    return std::get<T>(all[position].value);
  }

  template <class T>
  std::optional<T> find(std::string_view name) const {
    auto found = std::ranges::find(description_.arguments, name, &Argument::name);
    if (found == description_.arguments.end())
      return std::nullopt;
    return get<T>(found - description_.arguments.begin());
  }

  std::vector<Requirement> requirements() const {
    constexpr std::string_view verb = " must be ";
    std::vector<Requirement> all;
    for (size_t i = 0; i < description_.arguments.size(); ++i)
      if (std::string_view text = description_.arguments[i].name;
          text.find(verb) != std::string_view::npos)
        all.push_back({.eventRank = get<Shape>(i + 2)[0],
                       .expectation = intern(text.substr(text.find(verb) + verb.size())),
                       .family = name(),
                       .holds = get<Tensor>(i),
                       .innerRank = get<Shape>(i + 2)[1],
                       .parameter = intern(text.substr(0, text.find(verb))),
                       .value = get<Tensor>(i + 1)});
    return all;
  }

  /// Evaluates the argument at `function` with `given` in place of the placeholder at `argument`.
  /// The batch of `given`, all but its last `eventRank` axes, may be wider than the traced one.
  Tensor call(size_t function, size_t argument, const Tensor &given, int64_t eventRank) const {
    Tensor x = get<Tensor>(argument);
    Tensor result = get<Tensor>(function);
    Shape batch = broadcastShapes(x.shape().dropLast(eventRank), given.shape().dropLast(eventRank));
    int64_t lead = batch.rank() - (x.rank() - eventRank);
    // Each axis that was traced at size 1 and is wider now moves to the front, as the new ones are.
    Shape outer = batch.first(lead);
    std::vector<int64_t> wider;
    for (int64_t axis = 0; lead + axis < batch.rank(); ++axis)
      if (isStaticOne(x.size(axis)) && !isStaticOne(batch[lead + axis])) {
        wider.push_back(axis);
        outer.append(batch[lead + axis]);
      }
    auto swapWider = [&](Tensor y) {
      for (size_t i = 0; i < wider.size(); ++i)
        y = transpose(y, lead + static_cast<int64_t>(i), outer.rank() + wider[i]);
      return y;
    };
    Tensor value = expand(given, batch + x.shape().last(eventRank));
    Batcher substitute(outer, OnLatent);
    substitute.replace(x, swapWider(padAfter(value, lead, x.rank() + std::ssize(wider))));
    return reshape(swapWider(substitute.expanded(result)),
                   batch + result.shape().last(result.rank() - (batch.rank() - lead)));
  }

private:
  Description description_;
};

class TracedFamily final : public Family {
public:
  explicit TracedFamily(Parts parts)
      : Family(parts.get<Tensor>(0).shape().dropLast(parts.get<Constraint>(3).eventRank()),
               parts.get<Tensor>(0).shape().last(parts.get<Constraint>(3).eventRank())),
        parts_(std::move(parts)) {}

  std::string_view name() const override { return parts_.name(); }
  Description describe() const override { return parts_.description(); }
  Constraint support() const override { return parts_.get<Constraint>(3); }
  DType dtype() const override { return parts_.get<Tensor>(0).dtype(); }
  Tensor logDensity(const Tensor &value) const override {
    return parts_.call(1, 0, value, eventShape().rank());
  }
  std::vector<Requirement> requirements() const override { return parts_.requirements(); }
  std::vector<Requirement> valueRequirements(const Tensor &value) const override {
    return {{.constraint = support(),
             .eventRank = eventShape().rank(),
             .family = name(),
             .holds = parts_.call(2, 0, value, eventShape().rank()),
             .value = value}};
  }
  Tensor draw(const Shape &) const override {
    throw Error(ErrorKind::Unsupported,
                fmt::format("{} is not built in, and a program holds its density but not its "
                            "sampler; draw from the C++ model",
                            name()));
  }
  bool hasEnumerateSupport() const override { return parts_.find<Tensor>("values").has_value(); }
  Tensor supportValues() const override {
    std::optional<Tensor> values = parts_.find<Tensor>("values");
    return values ? *values : Family::supportValues();
  }
  std::optional<Tensor> point() const override { return parts_.find<Tensor>("point"); }

private:
  Parts parts_;
};

class TracedConstraint final : public ConstraintRule {
public:
  explicit TracedConstraint(Parts parts)
      : parts_(std::move(parts)), isDiscrete_(parts_.get<int64_t>(3) != 0) {}

  Description describe() const override { return parts_.description(); }
  std::string phrase() const override { return parts_.description().arguments[1].name; }
  Tensor check(const Tensor &value) const override {
    return parts_.call(1, 0, asReal(value), eventRank());
  }
  int64_t eventRank() const override { return parts_.get<int64_t>(2); }
  bool isDiscrete() const override { return isDiscrete_; }
  Transform bijection(const Constraint &self) const override {
    std::optional<Transform> own = parts_.find<Transform>("bijection");
    return own ? *own : ConstraintRule::bijection(self);
  }

private:
  Parts parts_;
  bool isDiscrete_;
};

class TracedTransform final : public TransformRule {
public:
  explicit TracedTransform(Parts parts)
      : parts_(std::move(parts)), eventRank_(parts_.get<int64_t>(6)) {}

  Description describe() const override { return parts_.description(); }
  Tensor forward(const Tensor &x) const override { return parts_.call(1, 0, x, eventRank_); }
  Tensor logDetJacobian(const Tensor &x) const override { return parts_.call(2, 0, x, eventRank_); }
  Tensor inverse(const Tensor &y) const override { return parts_.call(4, 3, y, imageRank()); }
  Constraint codomain() const override { return parts_.get<Constraint>(5); }
  int64_t domainEventRank() const override { return eventRank_; }
  Shape forwardShape(const Shape &shape) const override {
    return broadcastShapes(shape.dropLast(eventRank_), batch()) +
           parts_.get<Tensor>(3).shape().last(imageRank());
  }
  Shape inverseShape(const Shape &shape) const override {
    return broadcastShapes(shape.dropLast(imageRank()), batch()) +
           parts_.get<Tensor>(0).shape().last(eventRank_);
  }
  std::vector<Requirement> requirements() const override { return parts_.requirements(); }

private:
  Shape batch() const { return parts_.get<Tensor>(0).shape().dropLast(eventRank_); }
  int64_t imageRank() const { return parts_.get<Tensor>(3).rank() - batch().rank(); }

  Parts parts_;
  int64_t eventRank_;
};

} // namespace

Distribution makeTracedDistribution(const Description &description) {
  return Distribution(std::make_shared<TracedFamily>(Parts(description)));
}

Constraint makeTracedConstraint(const Description &description) {
  return Constraint(std::make_shared<TracedConstraint>(Parts(description)));
}

Transform makeTracedTransform(const Description &description) {
  return Transform(std::make_shared<TracedTransform>(Parts(description)));
}

} // namespace ppl::detail
