#pragma once

// Short paths of Pathfinder, which find a chain its start and show it where the mass is.

#include "Inference/Coordinates/Coordinates.h"
#include "Inference/Pathfinder/Path.h"

namespace ppl::detail {

/// Fits the coefficients round a path's approximation, and follows the path again in the new
/// coordinates, a few times over. The result is in those, and counts all gradients since `path`. If
/// it has found nothing, the coefficients are as they were.
Path settleCoordinates(Coordinates &coordinates, Path path, const PathOptions &options,
                       Philox &random);

/// The start in z for an Init. One that is uniform is so in z, where that is a sensible point even
/// for a latent of which nearly every q is absurd. `q` is a start of the original density for the
/// same Init. Nothing if the density of z is not finite there.
std::optional<Coordinates::Point> startIn(const Coordinates &coordinates, const Init &init,
                                          uint64_t seed, std::span<const double> q);

class Scouts {
public:
  /// One path, with its approximation in the coordinates before any fit.
  struct Report {
    Path path;
    /// Path::point in q.
    Coordinates::Point point;
  };

  Scouts(Coordinates &coordinates, std::function<bool()> isHalted, Philox &random);

  /// Sends one from `first`, and others from new starts while the budget of gradients lasts.
  void explore(const Coordinates::Point &first, const Density &original, const Init &init,
               int64_t budget);
  /// Those that found an approximation, in the order sent. Of the later ones, only those that went
  /// clearly higher than all before are kept.
  const std::vector<Report> &reports() const { return reports_; }
  /// Fits the coordinates to where a scout has been, and gives an approximation in them.
  Path settleAt(const Report &report);

  int64_t gradients() const { return gradients_; }

private:
  Coordinates &coordinates_;
  PathOptions options_;
  Philox &random_;
  std::vector<Report> reports_;
  int64_t gradients_ = 0;
};

} // namespace ppl::detail
