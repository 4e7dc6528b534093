#pragma once

#include "ppl/JIT/CompileReport.h"
#include "ppl/JIT/Program.h"
#include "ppl/Model/Density.h"
#include "ppl/Model/Layout.h"

namespace ppl {

struct CompileOptions {
  /// Where machine code is kept for later processes, or an empty path for nowhere. By default it is
  /// $PPL_CACHE_DIR, which may be "off", or else pplc in the user's folder of caches. A folder that
  /// another user owns or can write to is ignored.
  std::optional<std::filesystem::path> cacheFolder = {};
  /// Makes params coordinates too. Otherwise they are constants, with the values that they have
  /// now.
  bool freeParams = false;
  /// Rearranges the data, and merges operations into shared loops. Off, and at a vector width of 1,
  /// the code is slow and plain.
  bool fuse = true;
  /// Adds the log Jacobians of the bijections to the density.
  bool jacobian = true;
  /// Lets rewrites shrink the data: equal rows become counts, and squared residuals a few
  /// statistics. Off, every row that no mask hides is visited for every gradient.
  bool reduceData = true;
  /// Refuses what is almost surely a slip: a handler's name that matches no site, a site in a plate
  /// that has a further axis, a scale or a mask that adds elements, and words that are used as
  /// numbers. Eager handlers, like Pyro's, let all these pass.
  bool strict = true;
  /// The most threads that share one gradient, or 0 for one on each core. Only large plates use
  /// them, and only with `fuse`. Every number gives the same bits.
  Integer<int> threads = 1;
  /// Takes points in unconstrained space. Otherwise the coordinates are the sites' own values, and
  /// there are no bijections and no Jacobians.
  bool unconstrained = true;
  /// Doubles in a vector register: 1, 2, 4 or 8, or 0 for the most that this processor has.
  Integer<int> vectorWidth = 0;
};

struct DiscreteOptions {
  /// By default, the draw comes from this thread's random state.
  std::optional<uint64_t> seed = {};
  /// 1 for a draw, or 0 for the most probable assignment.
  double temperature = 1;
};

/// A model's joint log density and its gradient as machine code, bound to data. It owns both, is
/// cheap to copy, and may be used from many threads at once.
class CompiledModel final : public Density {
public:
  /// The number of coordinates, and where each site's are.
  size_t dimension() const override;
  const Layout &layout() const;

  /// A point outside a support, or at which a parameter or an index is invalid, gives -inf. Nothing
  /// is allocated, unless more threads are in here at once than ever before.
  double logDensity(std::span<const double> q, std::span<double> gradient) const override;
  /// The same without the gradient, for which it allocates room.
  double logDensity(std::span<const double> q) const;
  /// See Density. The first call compiles more code, and the spans may overlap. If an operation of
  /// the model has no second derivative, the ErrorKind::Unsupported names it.
  double hessianProduct(std::span<const double> q, std::span<const double> direction,
                        std::span<double> product) const override;

  /// The values at q of the sites in the layout and of the deterministic sites that depend on no
  /// enumerated one.
  Data constrain(std::span<const double> q) const;
  /// The point at which the sites in the layout have these values. Other keys are ignored, and a
  /// value outside the interior of its site's support is an ErrorKind::BadObservation.
  std::vector<double> unconstrain(const Data &values) const;

  /// The posterior of the enumerated sites, given the other latents at q. Each site has its own
  /// shape, after an axis for each scan round it. The first call of each kind compiles more code. A
  /// point at which the density is zero is an ErrorKind::BadParameter.
  ///
  /// This gives the probabilities of each site's values, along a further axis,
  Data marginals(std::span<const double> q) const;
  /// and this a joint draw, or the most probable assignment.
  Data inferDiscrete(std::span<const double> q, DiscreteOptions options = {}) const;

  /// See Density. They do what constrain() and inferDiscrete() do, and name sites in their errors.
  Data constrainRows(const Tensor &points) const override;
  Data drawSummedOut(std::span<const double> q, uint64_t seed) const override;
  AxisLabels labels() const override;
  FitRecord record() const override;
  bool hasJacobian() const override;
  std::vector<double> startingPoint(const Init &init, uint64_t seed) const override;
  void requireFinite(std::span<const double> q) const override;
  double gradientCost() const override;
  /// The first call compiles more code.
  const detail::Transport *transport() const override;

  /// The model as it was lowered for data().
  const Program &program() const;
  /// What it is bound to.
  const Data &data() const;
  /// Those that it was compiled with.
  const CompileOptions &options() const;
  /// What the compile() or bind() that gave this model had to do.
  const CompileReport &report() const;

  /// The same model on other data, which must have every key that the model reads. The model is
  /// traced again only if the keys differ, or a rank, a dtype or labels, or a number that C++
  /// looked at. Other shapes run the passes again, but seldom need other machine code.
  [[nodiscard]] CompiledModel bind(const Data &data) const;

private:
  friend CompiledModel compile(const Model &, const Data &, CompileOptions);
  friend CompiledModel compile(const Program &, const Data &, CompileOptions);
  struct State;
  explicit CompiledModel(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

/// Traces, lowers, rewrites and compiles a model, whatever handlers the caller has installed.
///
/// Latents have no numbers while the model runs, so C++ cannot branch on one, and a draw outside a
/// recorded site is an error. So is a discrete latent, unless it is marked to be enumerated: it
/// is then summed out.
CompiledModel compile(const Model &model, const Data &data = {}, CompileOptions options = {});
CompiledModel compile(const Program &program, const Data &data = {}, CompileOptions options = {});
/// Short for compile(Program::load(path), data, options).
CompiledModel compileFile(const std::filesystem::path &path, const Data &data = {},
                          CompileOptions options = {});

} // namespace ppl
