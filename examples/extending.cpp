// Five additions to pplc from outside it, each run eagerly and compiled. See docs/extending.md.

#include <ppl/ppl.h>

#include <iostream>
#include <numbers>

using namespace ppl;

namespace {

// A handler, which raises the likelihood to a power.

class TemperMessenger : public Messenger {
public:
  explicit TemperMessenger(double beta) : beta_(beta) {}

  void processSample(Message &site) override {
    if (site.isObserved)
      site.scaleBy(beta_);
  }

private:
  double beta_;
};

constexpr HandlerForms<TemperMessenger> temper;

// An effect, which turns a predictor into a rate, and a handler that does so in another way.

Tensor toRate(const Tensor &predictor) {
  static const auto link = effectful([](const Tensor &x) { return exp(x); }, "link");
  return link(predictor);
}

class SoftLinkMessenger : public Messenger {
public:
  void processEffect(Message &message) override {
    if (message.typeName() == "link")
      message.value = softplus(message.effect().arg<Tensor>(0));
  }
};

constexpr HandlerForms<SoftLinkMessenger> softLink;

// A distribution.

class RayleighFamily : public Family {
public:
  explicit RayleighFamily(const Tensor &scale) : Family(scale.shape()), scale_(scale) {}

  std::string_view name() const override { return "Rayleigh"; }
  Description describe() const override { return {"Rayleigh", {{"scale", scale_}}}; }
  Constraint support() const override { return positive; }
  std::vector<Requirement> requirements() const override {
    return {{.expectation = "positive",
             .family = name(),
             .holds = positive.check(scale_),
             .parameter = "scale",
             .value = scale_}};
  }
  Tensor logDensity(const Tensor &x) const override {
    return log(x) - 2 * log(scale_) - square(x / scale_) / 2;
  }
  bool hasRsample() const override { return true; }
  Tensor draw(const Shape &batch) const override {
    return scale_ * sqrt(2 * Exponential(1).rsample(batch));
  }

  const Tensor &scale() const { return scale_; }

private:
  Tensor scale_;
};

class Rayleigh : public Distribution {
public:
  explicit Rayleigh(const Tensor &scale) : Distribution(std::make_shared<RayleighFamily>(scale)) {}
};

// A bijection, and the constraint that it maps onto.

Constraint correlation();

class TanhRule : public TransformRule {
public:
  Description describe() const override { return {"Tanh", {}}; }
  Tensor forward(const Tensor &x) const override { return tanh(x); }
  Tensor inverse(const Tensor &y) const override { return (log1p(y) - log1p(-y)) / 2; }
  Tensor logDetJacobian(const Tensor &x) const override {
    return 2 * (std::numbers::ln2 - x - softplus(-2 * x));
  }
  Constraint codomain() const override { return correlation(); }
};

class CorrelationRule : public ConstraintRule {
public:
  Description describe() const override { return {"correlation", {}}; }
  std::string phrase() const override { return "between -1 and 1"; }
  Tensor check(const Tensor &value) const override { return abs(value) < 1; }
  Transform bijection(const Constraint &) const override {
    return Transform(std::make_shared<TanhRule>());
  }
};

Constraint correlation() { return Constraint(std::make_shared<CorrelationRule>()); }

// A reparameteriser, which draws a latent Rayleigh site from an exponential one.

ReparamResult fromExponential(const Message &site) {
  const auto *family = dynamic_cast<const RayleighFamily *>(&site.fn.family());
  if (!family || site.value.defined())
    throw Error(ErrorKind::Unsupported, "fromExponential needs a latent Rayleigh site");
  Tensor energy = sample(site.name + "_energy", Exponential(ones(site.fn.batchShape())));
  return {.value = family->scale() * sqrt(2 * energy)};
}

void counts() { observe("y", Poisson(toRate(sample("x", Normal(0, 1)))), 3); }
void speed() { observe("y", Normal(sample("x", Rayleigh(2.0)), 1), 3.0); }
void correlated() { observe("y", Normal(sample("x", ImproperUniform(correlation())), 1), 0.0); }

/// Prints the one latent of a model at the coordinate 0.5, and the log density there.
void show(const char *title, const Model &model) {
  CompiledModel compiled = compile(model, {}, {.jacobian = false});
  const std::vector<double> q = {0.5};
  const std::string &name = compiled.layout().entries().front().name;
  Tensor value = constant(compiled.constrain(q)[name]);
  Trace eager = trace(replay(model, {{name, value}})).getTrace(Data());
  std::cout << title << ": " << name << " = " << value.item() << ", eager "
            << eager.logProbSum().item() << ", compiled " << compiled.logDensity(q) << '\n';
}

} // namespace

int main() try {
  show("plain", counts);
  show("handler", temper(counts, 0.5));
  show("effect", softLink(counts));
  show("distribution", speed);
  show("bijection", correlated);
  show("reparameteriser", reparam(speed, {{"x", fromExponential}}));
} catch (const Error &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
