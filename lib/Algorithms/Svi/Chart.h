#pragma once

#include "ppl/Effects/ParamStore.h"
#include "ppl/Model/Layout.h"

#include <Eigen/Core>

namespace ppl::detail {

/// The coordinates in which a search moves the unconstrained params. Most params are their own.
///
/// The joint automatic guides keep a matrix, "P.shear" or "P.factor", whose rows are in units of
/// the vector "P.scale". Strongly correlated latents then confine the two to a narrow valley that
/// is curved. It is straight once the rows are multiplied out and, for a shear, the columns
/// divided.
class Chart {
public:
  /// Unless it `straightens`, every param is its own coordinate.
  Chart(const Layout &params, const ParamStore &store, bool straightens);

  /// Which coordinates belong to a constrained param. Such a one is a logarithm or the like, for
  /// which a change of 1 is large whatever the units of the data.
  const Eigen::ArrayX<bool> &isLogarithmic() const { return isLogarithmic_; }

  /// The most that each coordinate should move from a point at once, given their natural units.
  Eigen::ArrayXd longestMoves(const Eigen::VectorXd &point, const Eigen::VectorXd &units) const;

  /// The most columns that such a matrix has, or 0 if there is none.
  Eigen::Index mostColumns() const;
  bool hasFactor() const;

  /// The gradient of what is held is given as 0.
  enum class Held : uint8_t { Nothing, Matrices, ScalesOfFactors };
  Held held() const { return held_; }
  void hold(Held held) { held_ = held; }
  /// Sets the coordinates that are held to 0.
  void clearHeld(Eigen::VectorXd &vector) const;

  void toCoordinates(Eigen::VectorXd &params) const { rescale(params, 1); }
  void toParams(Eigen::VectorXd &coordinates) const { rescale(coordinates, -1); }
  /// Turns the gradient by the params into that by the coordinates.
  void pullBack(const Eigen::VectorXd &params, Eigen::VectorXd &gradient) const;

private:
  struct Link {
    /// The offsets of the logarithms of the scales, and of the matrix.
    Eigen::Index scales, matrix, rows, columns;
    bool dividesColumns;
  };

  void rescale(Eigen::VectorXd &vector, double power) const;
  static void rescale(const Link &link, const Eigen::ArrayXd &factors, Eigen::VectorXd &vector);

  std::vector<Link> links_;
  Eigen::ArrayX<bool> isLogarithmic_;
  Held held_ = Held::Nothing;
};

} // namespace ppl::detail
