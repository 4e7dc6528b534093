#pragma once

#include "Codegen/LaneBuilder.h"

namespace ppl::codegen {

/// A sum of logarithms in each lane, held as `total + log(product)`. A step that would take the
/// product out of a safe range adds to the total instead, and so do zeros, negatives, infinities
/// and NaN. For log1p the product is held less one, so that tiny terms keep their digits.
class LogProduct {
public:
  /// `place` has room for twice the copies, of which the first `lanes` are used.
  LogProduct(LaneBuilder &build, loop::Combine logarithm, const Position &place, int64_t copies,
             int64_t lanes)
      : build_(build), logarithm_(logarithm), product_(place), total_(place + copies),
        lanes_(lanes) {}

  void clear();
  /// Multiplies each lane's product by its factors, which may span several vectors. If no factor is
  /// negative, log1p's product only grows, and needs fewer checks.
  void multiply(mlir::Value factors, bool mayBeNegative);
  mlir::Value sum();

private:
  mlir::Value real(double number, int64_t lanes);
  mlir::Value load(const Position &position);
  mlir::Value plusLogarithm(mlir::Value x);
  void flush(mlir::Value product, mlir::Value factors);

  LaneBuilder &build_;
  loop::Combine logarithm_;
  Position product_;
  Position total_;
  int64_t lanes_;
};

} // namespace ppl::codegen
