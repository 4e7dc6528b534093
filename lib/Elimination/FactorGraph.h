#pragma once

// A sum over discrete variables of a product of factors, in plates and along chains, and the
// queries that variable elimination answers of it. The tensors may have values or be abstract.

#include "Elimination/Weights.h"
#include "Tensor/Graph/Recording.h"

#include <map>

namespace ppl::detail {

struct Variable {
  std::string site;
  Location location;
  Size states;
  /// The plates that the variable is in. It has an independent copy for each of their elements.
  AxisIds plates;
};

struct Factor {
  std::string site;
  Location location;
  /// The plates in whose every element the factor has a term. They include those of its variables.
  AxisIds plates;
  Weights table;
  /// Multiplies the logarithm of the whole sum that the factor is part of. Undefined stands for 1.
  Tensor scale;
};

/// A variable of a chain that is needed beyond its own step. It spans as many steps as it has
/// heads.
struct Track {
  /// The plate of the chain's steps, which the variable is in.
  AxisId time;
  /// lags[d] is the variable as it was d steps earlier, so lags[0] is the variable itself. There is
  /// one more of these than of heads.
  AxisIds lags;
  /// Variables outside the plate. Before the first step, heads[d] stands for lags[d + 1]; after the
  /// last, lasts[d] stands for lags[d].
  AxisIds heads;
  AxisIds lasts;
};

/// The axes of a table that are not plates.
AxisIds variablesOf(const Weights &table);

class FactorGraph {
public:
  /// Makes noise of a shape, uniform between 0 and 1.
  using Noise = std::function<Tensor(const Shape &)>;

  AxisId addPlate(std::string name, Size size);
  AxisId addVariable(Variable variable);
  /// Throws if the scale is not one number, or if a variable is in a plate that the factor is not.
  void addFactor(Factor factor);
  void addTrack(Track track) { tracks_.push_back(std::move(track)); }

  static bool isPlate(AxisId axis) { return axis >= firstPlate; }
  const Variable &variable(AxisId axis) const { return variables_[axis]; }
  const std::string &plateName(AxisId axis) const { return plates_[axis - firstPlate].first; }
  Shape shapeOf(const AxisIds &axes) const;
  const std::vector<Factor> &factors() const { return factors_; }
  const std::vector<Track> &tracks() const { return tracks_; }
  AxisId variableCount() const { return static_cast<AxisId>(variables_.size()); }

  /// Throws ErrorKind::Intractable if a site in these plates is outside one of a variable's.
  void requireInside(AxisId axis, const AxisIds &plates, const std::string &site,
                     Location location) const;
  /// Throws ErrorKind::TooLarge, naming the variables, if a table with these axes passes the limit.
  void checkSize(const AxisIds &axes) const;

  // Each query throws ErrorKind::Intractable, ErrorKind::EnumerationScale or ErrorKind::TooLarge if
  // there is no way to answer it.

  struct Total {
    /// Makes the checks now, or leaves them to the active Recording.
    void enforceChecks() const;

    Tensor log;
    /// By site, what abstract data must satisfy: that scales which meet in one sum are equal.
    std::vector<std::pair<std::string, Recording::Check>> checks;
  };
  /// The logarithm of the sum, with each connected part times its scale.
  Total total() const;
  /// Sums out only the variables from `first` on. Gives the scaled logarithms of what is left, in
  /// parts that still have their plates.
  std::vector<Named> sumFrom(AxisId first) const;

  struct Posterior {
    /// The logarithm of the unscaled sum or, for the most probable states, of its greatest term.
    Tensor logTotal;
    std::map<AxisId, Named> values;
  };
  /// For each of these variables the probabilities of its states, along itself and its plates.
  Posterior marginals(const AxisIds &variables) const;
  /// The state of every variable, along its plates: a joint draw or, without noise, the most
  /// probable assignment. Chains need static sizes.
  Posterior assign(const Noise &noise) const;

private:
  static constexpr AxisId firstPlate = 1 << 30;

  FactorGraph unscaled() const;

  std::vector<Variable> variables_;
  std::vector<std::pair<std::string, Size>> plates_;
  std::vector<Factor> factors_;
  std::vector<Track> tracks_;
};

} // namespace ppl::detail
