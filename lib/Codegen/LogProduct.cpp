#include "Codegen/LogProduct.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

namespace ppl::codegen {

namespace arith = mlir::arith;
using loop::Combine;
using mlir::Value;

/// The safe range of a product. It keeps far from denormals, which are slow, so few steps hit them.
static constexpr double leastProduct = 0x1p-900, greatestProduct = 0x1p900;
/// The least value of product - 1 for log1p. Nearer to -1, it would lose the product's digits.
static constexpr double leastExcess = -0.5;

Value LogProduct::real(double number, int64_t lanes) {
  return build_.splat(build_.getF64FloatAttr(number), lanes);
}

Value LogProduct::load(const Position &position) {
  return build_.load(position, build_.getF64Type(), lanes_);
}

void LogProduct::clear() {
  build_.store(product_, build_.identity(logarithm_, build_.getF64Type(), lanes_));
  build_.store(total_, real(0, lanes_));
}

Value LogProduct::plusLogarithm(Value x) {
  Value term = logarithm_ == Combine::Log ? Value(mlir::math::LogOp::create(build_, x))
                                          : mlir::math::Log1pOp::create(build_, x);
  return build_.combine(Combine::Add, load(total_), term);
}

Value LogProduct::sum() { return plusLogarithm(load(product_)); }

/// Adds the logs of the product and the factors to the total, in a loop so log is inlined once.
void LogProduct::flush(Value product, Value factors) {
  int64_t count = lanes_ + LaneBuilder::lanesOf(factors);
  Position all = build_.slot(count);
  build_.store(all, product);
  build_.store(all + lanes_, factors);
  build_.repeat(count / lanes_, lanes_, [&](Value i) {
    build_.store(total_, plusLogarithm(load(build_.advance(all, i, 1))));
  });
  build_.store(product_, build_.identity(logarithm_, build_.getF64Type(), lanes_));
}

void LogProduct::multiply(Value factors, bool mayBeNegative) {
  int64_t count = LaneBuilder::lanesOf(factors);
  bool isExcess = logarithm_ == Combine::Log1p;
  Value wholes = isExcess ? arith::AddFOp::create(build_, real(1, count), factors) : factors;
  Value before = load(product_);
  Value product = before;
  Value isUnsafe;
  auto check = [&](arith::CmpFPredicate beyond, double bound) {
    Value fails = arith::CmpFOp::create(build_, beyond, product, real(bound, lanes_));
    isUnsafe = isUnsafe ? arith::OrIOp::create(build_, isUnsafe, fails) : fails;
  };
  for (int64_t first = 0; first < count; first += lanes_) {
    Value whole = build_.extract(wholes, first, lanes_);
    product = isExcess ? mlir::math::FmaOp::create(build_, product, whole,
                                                   build_.extract(factors, first, lanes_))
                       : build_.combine(Combine::Mul, product, whole);
    if (mayBeNegative || !isExcess)
      check(arith::CmpFPredicate::ULT, isExcess ? leastExcess : leastProduct);
  }
  // One check of the upper bound is enough, since an overflow on the way stays infinite or NaN.
  check(arith::CmpFPredicate::UGT, greatestProduct);
  build_.store(product_, product);
  build_.whenRarely(isUnsafe, [&] { flush(before, factors); });
}

} // namespace ppl::codegen
