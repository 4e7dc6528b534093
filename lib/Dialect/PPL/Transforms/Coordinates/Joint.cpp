#include "Dialect/PPL/Transforms/Coordinates/Joint.h"

#include "Dialect/PPL/IR/Interpreter.h"
#include "Dialect/PPL/IR/SiteShapes.h"
#include "Dialect/PPL/Transforms/Patterns.h"
#include "Dialect/PPL/Transforms/SiteDensity.h"
#include "ppl/Distributions/Transform.h"
#include "ppl/Tensor/Grad.h"
#include "ppl/Tensor/Operations.h"

#include <unordered_set>

namespace ppl::ir {

using namespace patterns;

namespace {

/// A term on its way out of the scans round it.
struct Pending {
  JointTerm term;
  std::string name;
  /// For a latent site, the view of an input that its value is made from.
  Tensor view;
  int64_t depth = 0, scan = 0;
  bool isFactor = false;
};

/// Whether a value is a view, or its exponential, with the elements in their places.
bool isPlainlyMadeOf(Tensor value, const Tensor &view, bool isExponential) {
  while (!same(value, view)) {
    const bool keepsPlaces =
        is(value, Op::Reshape) || is(value, Op::Broadcast) || is(value, Op::Cast);
    if (is(value, Op::Exp) ? !std::exchange(isExponential, false)
                           : !keepsPlaces || value.dtype() != DType::Real)
      return false;
    value = operand(value);
  }
  return !isExponential;
}

/// Gives a factor that holds one array of squares the form of the normal law that has the same
/// slope by them. That is how a prior on differences is often written.
void findSquares(JointTerm &term) {
  std::vector<Tensor> squares =
      core::topologicalOrder({&term.logDensity, 1}, [](const core::Node &node) {
        return !(node.dependence & core::OnLatent);
      });
  std::erase_if(squares, [](const Tensor &x) {
    return !is(x, Op::Mul) || !same(operand(x), operand(x, 1)) || x.numel().peek() < 2;
  });
  if (squares.size() != 1 || term.weight.defined() || term.mask.defined())
    return;
  const Tensor precision = -2.0 * grad(sum(term.logDensity), squares).front();
  term.form = {0.0, 1.0 / sqrt(maximum(precision, std::numeric_limits<double>::min()))};
  term.coordinate = operand(squares.front());
}

class Reader : public ModelVisitor {
public:
  explicit Reader(ModelVisitor &declarer) : declarer_(declarer) {}

  Tensor data(const std::string &key, const DataType &type) override {
    return declarer_.data(key, requireDeclared(type));
  }
  Tensor input(const std::string &name, const Tensor &placeholder) override {
    inputs.emplace_back(name, placeholder);
    return placeholder;
  }
  void check(const Check &condition) override { checks.push_back(condition.holds); }
  void objective(const Tensor &value) override { terms.push_back({{.logDensity = value}}); }
  void enterScan(const Scan &) override {
    open_.push_back({terms.size(), checks.size(), ++scans_});
  }

  Tensor site(const Site &site) override {
    if (site.kind == Site::Kind::Sample || site.kind == Site::Kind::Factor)
      read(site);
    return site.given.defined() && site.given.shape() == site.result.shape() &&
                   site.given.dtype() == site.result.dtype()
               ? site.given
               : site.result;
  }

  std::vector<Tensor> exitScan(const Scan &scan) override {
    core::StepStacker stack(scan.loop);
    for (Pending &pending : std::span(terms).subspan(open_.back().firstTerm))
      flatten(pending, stack);
    for (Tensor &holds : std::span(checks).subspan(open_.back().firstCheck))
      holds = stack(holds);
    open_.pop_back();
    std::vector<Tensor> results;
    for (const Tensor &output : scan.outputs)
      results.push_back(stack.expanded(output));
    return results;
  }

  std::vector<std::pair<std::string, Tensor>> inputs;
  std::vector<Pending> terms;
  std::vector<Tensor> checks;

private:
  struct OpenScan {
    size_t firstTerm, firstCheck;
    int64_t number;
  };

  void read(const Site &site) {
    const Shape shape = termShape(site);
    Pending pending{{.logDensity = expand(expandSite(site).terms, shape), .mask = site.mask()},
                    site.name,
                    site.trusted ? viewBehind(site) : Tensor(),
                    std::ssize(open_),
                    open_.empty() ? 0 : open_.back().number,
                    site.kind == Site::Kind::Factor};
    JointTerm &term = pending.term;
    for (const Tensor &scale : site.scales) {
      term.weight = term.weight.defined() ? term.weight * scale : scale;
      checks.push_back(scale);
    }
    if (site.subtracted)
      term.logDensity = -term.logDensity;
    if (site.kind == Site::Kind::Sample && !site.isFree() && !site.subtracted &&
        !findWidening(site))
      term.form = StandardForm::of(site.fn);
    if (term.form && pending.view.defined()) {
      term.coordinate = pending.view;
      term.form->isNormal &= isPlainlyMadeOf(site.given, pending.view, term.form->isLogarithmic);
    } else if (term.form &&
               core::broadcastsTo(term.form->loc.shape(), shape + site.fn.eventShape())) {
      term.coordinate = expand(term.form->isLogarithmic ? log(site.given) : site.given,
                               shape + site.fn.eventShape());
    } else {
      term.form.reset();
    }
    if (site.trusted)
      values_.insert(rawNode(site.given));
    if (pending.view.defined() && !terms.empty() &&
        terms.back().name == "log Jacobian of " + site.name) {
      const Tensor &jacobian = terms.back().term.logDensity;
      if (!term.weight.defined() && !term.mask.defined() && jacobian.rank() >= shape.rank()) {
        term.logDensity += sum(jacobian, Axes::last(jacobian.rank() - shape.rank()));
        terms.pop_back();
      }
    }
    terms.push_back(std::move(pending));
  }

  /// Undefined unless there is one such view. The bounds of a site may be made from others.
  Tensor viewBehind(const Site &site) const {
    const Shape shape = bijectTo(*site.support).inverseShape(site.given.shape());
    auto isOutside = [&](const core::Node &node) {
      return !(node.dependence & core::OnLatent) || values_.contains(&node);
    };
    Tensor view;
    for (const Tensor &x : core::topologicalOrder({&site.given, 1}, isOutside)) {
      const Tensor &source = core::sourceOf(x);
      if (x.shape() != shape ||
          std::ranges::none_of(inputs, [&](const auto &own) { return same(own.second, source); }))
        continue;
      if (view.defined() && !same(core::sourceOf(view), source))
        return {};
      view = view.defined() ? view : x;
    }
    return view;
  }

  static void flatten(Pending &pending, core::StepStacker &stack) {
    JointTerm &term = pending.term;
    auto align = [&](Tensor &x, int64_t rank) {
      if (x.defined() && core::dependsOnStep(x))
        x = stack(core::padAfter(x, 0, std::max(rank, x.rank())));
    };
    align(term.weight, term.logDensity.rank());
    align(term.mask, term.logDensity.rank());
    term.logDensity = stack.expanded(term.logDensity);
    if (pending.view.defined())
      pending.view = stack(pending.view);
    if (!term.form)
      return;
    align(term.form->loc, term.coordinate.rank());
    align(term.form->scale, term.coordinate.rank() + term.form->isVector);
    term.coordinate = stack.expanded(term.coordinate);
  }

  ModelVisitor &declarer_;
  std::vector<OpenScan> open_;
  int64_t scans_ = 0;
  /// Those of the latent sites so far.
  std::unordered_set<const core::Node *> values_;
};

/// For each element of a view, its place in the input.
std::vector<double> placesOf(const Tensor &view, const Tensor &input) {
  const core::Deferral now(false);
  auto isOther = [&](const Tensor &x) {
    return rawNode(x)->operands.empty() && x.isTracked() && !same(x, input);
  };
  if (std::ranges::any_of(core::topologicalOrder({&view, 1}), isOther))
    return {};
  auto number = [](const Tensor &x) { return reshape(arange(x.numel()) + 0.0, x.shape()); };
  return core::evaluate({&view, 1}, number).front().toVector();
}

/// Finds the columns of an input that each view shows. Returns false unless they tile it in order.
bool findColumns(Joint::Input &input, const Tensor &whole, const std::vector<Pending *> &sites) {
  const int64_t size = whole.numel().peek();
  if (sites.empty() || size == 0)
    return false;
  input.rows = sites.size() > 1 && whole.rank() > 0 ? whole.size(0).peek() : 1;
  const int64_t columns = size / input.rows;
  int64_t first = 0;
  for (const Pending *site : sites) {
    const std::vector<double> places = placesOf(site->view, whole);
    const int64_t own = std::ssize(places) / input.rows;
    if (own == 0 || own * input.rows != std::ssize(places))
      return false;
    for (int64_t i = 0; i < std::ssize(places); ++i)
      if (static_cast<int64_t>(places[i]) != i / own * columns + first + i % own)
        return false;
    input.firstColumns.push_back(std::exchange(first, first + own));
  }
  return first == columns;
}

} // namespace

Tensor JointTerm::total() const {
  const Tensor weighted = weight.defined() ? weight * logDensity : logDensity;
  return sum(mask.defined() ? where(mask, weighted, 0.0) : weighted);
}

Tensor Joint::Input::join(const std::vector<Tensor> &values) const {
  if (latents.size() == 1)
    return reshape(values[latents.front()], shape);
  std::vector<Tensor> parts;
  for (size_t latent : latents)
    parts.push_back(reshape(values[latent], {rows, -1}));
  return reshape(cat(parts, 1), shape);
}

Tensor Joint::Input::part(const Tensor &whole, size_t i, const Shape &partShape) const {
  if (latents.size() == 1)
    return reshape(whole, partShape);
  const int64_t first = firstColumns[i], count = core::peekCount(partShape) / rows;
  return reshape(slice(reshape(whole, {rows, -1}), 1, first, first + count), partShape);
}

Joint::Joint(mlir::Operation *model, ModelVisitor &declarer) {
  Reader reader(declarer);
  interpret(model, reader);

  Substituter rename;
  std::vector<Tensor> values;
  auto add = [&](Input &input, JointLatent latent) {
    if (latents.size() == opaque)
      throw Error(ErrorKind::Unsupported, "the model has too many latent sites to rewrite");
    input.latents.push_back(latents.size());
    uses_[rawNode(latent.value)] = {latent.value, LatentSet().set(latents.size())};
    values.push_back(latent.value);
    latents.push_back(std::move(latent));
  };
  for (const auto &[name, whole] : reader.inputs) {
    Input &input = inputs.emplace_back(Input{name, whole.shape()});
    std::vector<Pending *> sites;
    for (Pending &pending : reader.terms)
      if (pending.view.defined() && same(core::sourceOf(pending.view), whole))
        sites.push_back(&pending);
    if (findColumns(input, whole, sites)) {
      for (Pending *site : sites) {
        site->term.latent = latents.size();
        add(input, {site->name, core::makePlaceholder(DType::Real, site->view.shape()),
                    site - reader.terms.data(), site->depth, site->scan});
        rename.replace(site->view, values.back());
      }
    } else {
      add(input, {name, core::makePlaceholder(whole.dtype(), whole.shape())});
    }
    if (input.latents.size() > 1 || !latents.back().prior || !same(sites.front()->view, whole))
      rename.replace(whole, input.join(values));
  }

  auto update = [&](Tensor &x) { x = x.defined() ? rename(x) : x; };
  for (Pending &pending : reader.terms) {
    JointTerm &term = terms.emplace_back(std::move(pending.term));
    for (Tensor *x : {&term.logDensity, &term.weight, &term.mask, &term.coordinate})
      update(*x);
    if (term.form) {
      update(term.form->loc);
      update(term.form->scale);
    }
    if (pending.isFactor && !uses(term)[opaque])
      findSquares(term);
    checked |= uses(term.mask);
  }
  for (const Tensor &holds : reader.checks)
    checked |= uses(rename(holds));
}

LatentSet Joint::uses(const Tensor &x) const {
  if (!x.defined() || !core::dependsOnLatent(x))
    return {};
  auto isSettled = [&](const core::Node &node) {
    return !(node.dependence & core::OnLatent) || uses_.contains(&node);
  };
  for (const Tensor &tensor : core::topologicalOrder({&x, 1}, isSettled)) {
    const core::Node &node = *rawNode(tensor);
    LatentSet own;
    own[opaque] = node.operands.empty() || (node.body && node.body->foreign);
    for (const Tensor &operand : node.operands)
      if (core::dependsOnLatent(operand))
        own |= uses_.at(rawNode(operand)).second;
    uses_[&node] = {tensor, own};
  }
  return uses_.at(rawNode(x)).second;
}

LatentSet Joint::uses(const JointTerm &term) const {
  return uses(term.logDensity) | uses(term.weight) | uses(term.mask);
}

} // namespace ppl::ir
