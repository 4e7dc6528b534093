#include "JIT/Functions/NoisePlan.h"

#include "Tensor/Random/Philox.h"

namespace ppl::detail {

Tensor NoisePlan::Recorder::add(DType dtype, const Shape &shape) {
  plan_.size_ += peekCount(shape);
  return placeholders.emplace_back(makePlaceholder(dtype, Shape(shape.peek())));
}

Tensor NoisePlan::Recorder::uniform(const Shape &shape) {
  plan_.requests_.push_back({Kind::Uniform, peekCount(shape)});
  return add(DType::Real, shape);
}

Tensor NoisePlan::Recorder::normal(const Shape &shape) {
  plan_.requests_.push_back({Kind::Normal, peekCount(shape)});
  return add(DType::Real, shape);
}

Tensor NoisePlan::Recorder::distinctIndices(int64_t size, int64_t count, const Shape &batch) {
  plan_.requests_.push_back({Kind::Indices, peekCount(batch) * count, size, count});
  return add(DType::Int, batch + Shape{count});
}

NoisePlan::Replayer::Replayer(const NoisePlan &plan, uint64_t seed) : numbers_(plan.size()) {
  plan.fill(seed, numbers_.data());
}

Tensor NoisePlan::Replayer::take(DType dtype, const Shape &shape) {
  const Element *first = numbers_.data() + taken_;
  taken_ += peekCount(shape);
  if (taken_ > numbers_.size())
    throw Error(ErrorKind::BadUsage, "the function draws more than it did when it was compiled");
  return makeConstant(dtype, shape,
                      [&](Element *out) { std::copy_n(first, peekCount(shape), out); });
}

void NoisePlan::fill(uint64_t seed, Element *out) const {
  Philox engine(seed);
  for (const Request &request : requests_) {
    const Element *end = out + request.count;
    switch (request.kind) {
    case Kind::Uniform:
      for (; out < end; ++out)
        out->real = engine.uniform();
      break;
    case Kind::Normal:
      for (; out < end; ++out)
        out->real = engine.normal();
      break;
    case Kind::Indices:
      for (; out < end; out += request.row)
        drawDistinct(engine, request.bound, {&out->integer, static_cast<size_t>(request.row)});
      break;
    }
  }
}

} // namespace ppl::detail
