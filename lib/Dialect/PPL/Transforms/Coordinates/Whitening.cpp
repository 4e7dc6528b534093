#include "Dialect/PPL/Transforms/Coordinates/Whitening.h"

#include "Tensor/Regions/Recurrence.h"
#include "ppl/Tensor/Operations.h"

namespace ppl::ir {

using namespace ppl::detail;

namespace {

/// The sum of a tensor that is still to be broadcast to a shape.
Tensor sumOver(const Tensor &x, const Shape &shape) {
  const int64_t repeats = peekCount(shape) / x.numel().peek();
  return sum(x) * repeats;
}

/// Rows of vectors, times the matrices of each row or of all. A matrix of rank 2 is the diagonals.
Tensor times(const Tensor &matrices, const Tensor &rows, bool transposed = false) {
  if (matrices.rank() == 2)
    return matrices * rows;
  return squeeze(matmul(transposed ? transpose(matrices) : matrices, unsqueeze(rows, -1)), -1);
}

Tensor solveRows(const Tensor &triangles, const Tensor &rows, bool transposed = false) {
  if (triangles.rank() == 2)
    return rows / triangles;
  return squeeze(solveTriangular(triangles, unsqueeze(rows, -1), {.transpose = transposed}), -1);
}

/// A loop over the first axis of tensors like `like`, with carries of the shape of one step.
class Sweep {
public:
  Sweep(const Tensor &like, bool backwards)
      : loop_{like.size(0), makeStepIndex(), {}, backwards},
        step_(like.shape().last(like.rank() - 1)) {}

  Tensor read(const Tensor &x) const { return x[loop_.index]; }
  /// A carry that starts at zero.
  Tensor carry() {
    return loop_.carries.emplace_back(Carry{makeStepValue(DType::Real, step_), zeros(step_)})
        .previous;
  }
  void setNext(const Tensor &previous, const Tensor &next) {
    for (Carry &carry : loop_.carries)
      if (rawNode(carry.previous) == rawNode(previous))
        carry.next = next;
  }
  StepStacker finish() const { return StepStacker(loop_); }

private:
  Loop loop_;
  Shape step_;
};

/// H = Lᵀ D L, with ones on the diagonal of L, and the solution of Lᵀ y = slope.
struct BandFactors {
  Tensor pivots, solved;
  /// Element i of lags[k - 1] is L[i, i - k].
  std::vector<Tensor> lags;
};

// Eliminates the last element first. pending[a][b] is what the later ones have added to
// H[i - a, i - b], and owed[a] what they have added to the slope of element i - a.
BandFactors factorBand(const std::vector<Tensor> &bands, const Tensor &slope) {
  const size_t width = bands.size() - 1;
  Sweep sweep(slope, /*backwards=*/true);
  std::vector<std::vector<Tensor>> pending(width + 1, std::vector<Tensor>(width + 1, 0.0));
  std::vector<Tensor> owed(width + 1, 0.0), row, lags;
  for (size_t a = 0; a < width; ++a) {
    owed[a] = sweep.carry();
    for (size_t b = a; b < width; ++b)
      pending[a][b] = sweep.carry();
  }
  for (size_t k = 0; k <= width; ++k)
    row.push_back(sweep.read(bands[k]) + pending[0][k]);
  const Tensor solved = sweep.read(slope) + owed[0];
  for (size_t a = 0; a < width; ++a) {
    sweep.setNext(owed[a], owed[a + 1] - row[a + 1] / row[0] * solved);
    for (size_t b = a; b < width; ++b)
      sweep.setNext(pending[a][b], pending[a + 1][b + 1] - row[a + 1] * row[b + 1] / row[0]);
  }
  StepStacker stack = sweep.finish();
  for (size_t k = 1; k <= width; ++k)
    lags.push_back(stack.expanded(row[k] / row[0]));
  return {stack.expanded(row[0]), stack.expanded(solved), lags};
}

using Columns = std::vector<Tensor>;

Columns columnsOf(const Tensor &rows) {
  Columns columns;
  for (int64_t i = 0; i < rows.size(1).peek(); ++i)
    columns.push_back(select(rows, 1, i));
  return columns;
}

/// An element of each matrix, where one of rank 2 is the diagonals. Undefined if it is zero.
Tensor cellOf(const Tensor &matrices, int64_t i, int64_t j) {
  if (matrices.rank() == 2)
    return i == j ? select(matrices, 1, i) : Tensor();
  return select(select(matrices, 1, i), 1, j);
}

} // namespace

Tensor substitute(const std::vector<Tensor> &lags, const Tensor &right) {
  Sweep sweep(right, /*backwards=*/false);
  std::vector<Tensor> earlier(lags.size());
  Tensor x = sweep.read(right);
  // The latest element comes last, so that each step waits for one product only.
  for (size_t k = lags.size(); k-- > 0;)
    x -= sweep.read(lags[k]) * (earlier[k] = sweep.carry());
  for (size_t k = 0; k < lags.size(); ++k)
    sweep.setNext(earlier[k], k == 0 ? x : earlier[k - 1]);
  return sweep.finish().expanded(x);
}

Tensor shifted(const Tensor &x, int64_t lag) {
  const int64_t length = x.size(0).peek(), lost = std::min(std::abs(lag), length);
  const Tensor padding = zeros(x.shape().with(0, lost));
  return lag > 0 ? cat({padding, slice(x, 0, 0, length - lost)})
                 : cat({slice(x, 0, lost), padding});
}

Tensor Pull::ownCurvature() const {
  const Tensor each = expand(gain, slope.shape());
  return weight * (isTied() ? outer(each, each) : square(gain)) * curvature;
}

Tensor Pull::ownSlope() const {
  return weight * gain *
         (slope -
          (isTied() ? times(curvature, expand(offset, slope.shape())) : curvature * offset));
}

Whitening whitenElements(const Tensor &loc, const Tensor &scale, const Pull &pull) {
  const Tensor curvature = pull.ownCurvature(), slope = pull.ownSlope();
  const Tensor narrowing = 1.0 + curvature * square(scale);
  const Tensor width = scale / sqrt(narrowing);
  const Tensor shift = width * (slope - curvature * loc);
  return {[=](const Tensor &z) { return loc + width * (shift + z); },
          [=](const Tensor &x) { return (x - loc) / width - shift; },
          sumOver(log(scale), slope.shape()) - 0.5 * sumOver(log(narrowing), slope.shape())};
}

// x = loc + S C⁻ᵀ (shift + z), where C Cᵀ = I + Sᵀ H S. A triangle S has its columns reversed,
// which makes S C⁻ᵀ a triangle too: where the data decides x, it is then a factor of H⁻¹ alone.
Whitening whitenGroups(const Tensor &loc, const Tensor &scale, const Pull &pull) {
  const bool isMatrix = scale.rank() == 3;
  const Tensor curvature = pull.ownCurvature(), slope = pull.ownSlope();
  if (slope.size(0).peek() > 1 && slope.size(1).peek() <= widestNarrow) {
    const Tensor root = isMatrix ? solveTriangular(scale, eye(slope.size(1))) : 1.0 / scale;
    return whitenNarrowGroups(loc, isMatrix ? matmul(transpose(root), root) : square(root), pull);
  }
  const Tensor s = isMatrix ? flip(scale, -1) : scale;
  Tensor inner;
  if (!isMatrix)
    inner = outer(s, s) * (curvature.rank() == 3 ? curvature : diag(curvature));
  else if (curvature.rank() == 3)
    inner = matmul(transpose(s), matmul(curvature, s));
  else
    inner = matmul(transpose(s), unsqueeze(curvature, -1) * s);
  const Tensor c = cholesky(eye(slope.size(-1)) + inner);
  const Tensor shift = solveRows(c, times(s, slope - times(curvature, loc), true));
  return {[=](const Tensor &z) { return loc + times(s, solveRows(c, shift + z, true)); },
          [=](const Tensor &x) {
            const Tensor standard = solveRows(scale, x - loc);
            return times(c, isMatrix ? flip(standard, -1) : standard, true) - shift;
          },
          sumOver(log(isMatrix ? diagonal(scale) : scale), slope.shape()) -
              sumOver(log(diagonal(c)), slope.shape())};
}

// The precision is Lᵀ D L, as for a band, and x - loc solves L x = shift / D + z / sqrt(D).
Whitening whitenNarrowGroups(const Tensor &loc, const Tensor &precision, const Pull &pull) {
  const Tensor &slope = pull.slope;
  const int64_t width = slope.size(1).peek();
  const Columns gain = columnsOf(expand(pull.gain, slope.shape()));
  const Columns centre = columnsOf(expand(pull.offset + pull.gain * loc, slope.shape()));
  Columns shift = columnsOf(slope), root(width);
  std::vector<Columns> lower(width, Columns(width, 0.0));
  for (int64_t i = 0; i < width; ++i)
    for (int64_t j = 0; j <= i; ++j) {
      if (const Tensor own = cellOf(precision, i, j); own.defined())
        lower[i][j] = own;
      if (const Tensor h = cellOf(pull.curvature, i, j); h.defined()) {
        lower[i][j] += pull.weight * gain[i] * gain[j] * h;
        shift[i] -= h * centre[j];
        if (i != j)
          shift[j] -= h * centre[i];
      }
    }
  for (int64_t i = 0; i < width; ++i)
    shift[i] *= pull.weight * gain[i];
  Tensor logJacobian = 0.0;
  for (int64_t i = width; i-- > 0;) {
    const Columns row = lower[i];
    root[i] = 1.0 / sqrt(row[i]);
    logJacobian -= 0.5 * sumOver(log(row[i]), {slope.size(0)});
    for (int64_t j = 0; j < i; ++j) {
      lower[i][j] = row[j] * square(root[i]);
      shift[j] -= lower[i][j] * shift[i];
      for (int64_t k = 0; k <= j; ++k)
        lower[j][k] -= lower[i][j] * row[k];
    }
    shift[i] *= root[i];
  }
  auto forward = [=](const Tensor &z) {
    Columns x = columnsOf(z);
    for (int64_t i = 0; i < width; ++i) {
      x[i] = root[i] * (shift[i] + x[i]);
      for (int64_t j = 0; j < i; ++j)
        x[i] -= lower[i][j] * x[j];
    }
    return loc + stack(x, 1);
  };
  auto inverse = [=](const Tensor &x) {
    Columns z = columnsOf(x - loc);
    for (int64_t i = width; i-- > 0;) {
      for (int64_t j = 0; j < i; ++j)
        z[i] += lower[i][j] * z[j];
      z[i] = z[i] / root[i] - shift[i];
    }
    return stack(z, 1);
  };
  return {forward, inverse, logJacobian};
}

Whitening whitenBand(const std::vector<Tensor> &bands, const Tensor &slope) {
  const BandFactors factors = factorBand(bands, slope);
  const Tensor centre = factors.solved / factors.pivots, root = sqrt(factors.pivots);
  return {[=](const Tensor &z) { return substitute(factors.lags, centre + z / root); },
          [=](const Tensor &x) {
            Tensor added = x;
            for (int64_t k = 1; k <= std::ssize(factors.lags); ++k)
              added += factors.lags[k - 1] * shifted(x, k);
            return root * (added - centre);
          },
          -0.5 * sum(log(factors.pivots))};
}

} // namespace ppl::ir
