#include "JIT/RandomProgram.h"

#include "ppl/Effects/Effects.h"
#include "ppl/Tensor/Operations.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

// A step from an expression in its operands, v[0], v[1], ...
#define STEP(expression, ...)                                                                      \
  add(#expression, {__VA_ARGS__}, [=](const std::vector<Tensor> &v) { return Tensor(expression); })

namespace ppl::test {

namespace {

using Sizes = std::vector<int64_t>;

/// Thrown to drop a step that would be too large or ill-conditioned.
struct Unsuitable {};

void require(bool condition) {
  if (!condition)
    throw Unsuitable();
}

int64_t countOf(const Sizes &sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), int64_t{1}, std::multiplies());
}

using T = const Tensor &;
using List = const std::vector<Tensor> &;

/// Each element takes the number of steps that `counts` gives it.
Tensor countDown(T x, T y, T counts) {
  return whileLoop(
      4, {x, counts}, [](List c) { return c[1] > 0; },
      [&](List c) { return std::vector<Tensor>{sin(c[0] * y) + c[1], c[1] - 1}; })[0];
}

/// Two carries of different shapes that feed each other.
Tensor coupled(T x, T y, int64_t steps) {
  return scan(steps, {x * 1.0, 0.5}, [&](List c, T t) {
    return std::vector<Tensor>{0.7 * sin(c[0] + y * c[1]), cos(t) + 0.2 * tanh(mean(c[0]))};
  })[0];
}

Tensor ownProduct(T x, T y) {
  return withGradient(
      {x, y}, [](List a) { return sin(a[0]) * a[1]; },
      [](List a, T, T g) { return std::vector<Tensor>{g * cos(a[0]) * a[1], g * sin(a[0])}; });
}

/// `compute` of its operands, as the body of a loop that carries them for one step.
Tensor inALoop(const std::function<Tensor(List)> &compute, std::vector<Tensor> carry) {
  carry.insert(carry.end(), {false, true});
  return whileLoop(
             1, carry, [](List c) { return c.back(); },
             [&](std::vector<Tensor> c) {
               c.end()[-2] = compute(c);
               c.back() = false;
               return c;
             })
      .end()[-2];
}

std::string nameOf(size_t step) { return "t" + std::to_string(step); }

} // namespace

class ProgramGenerator {
public:
  ProgramGenerator(RandomProgram &program, uint64_t seed) : program_(program), random_(seed) {
    // A few sizes recur, so that unrelated axes often have the same one.
    for (int i = 0; i < 3; ++i)
      sizes_.push_back(chance(30) ? 0 : oneOf<int64_t>({1, 2, 3, 3, 4, 5, 7, 8, 9, 17, 33, 100}));
    if (chance(3))
      sizes_[0] = 10 + below(oneOf<int64_t>({60, 500, 4000}));
    pool_.push_back(real(anySizes(), true));
    for (int64_t wanted = 2 + below(18); std::ssize(pool_) <= wanted;) {
      try {
        size_t step = anyStep(pick());
        require(all(abs(values_[step] * 1.0) < 1e4).item<bool>());
        pool_.push_back(step);
      } catch (Unsuitable) {
        continue;
      }
    }
    for (size_t step : pool_)
      if (step == pool_.back() || chance(3))
        program_.terms_.push_back({step, !chance(4)});
  }

private:
  static constexpr int64_t largest = 40'000;

  int64_t below(int64_t bound) { return static_cast<int64_t>(random_() % bound); }
  bool chance(int64_t oneIn) { return below(oneIn) == 0; }
  template <class T>
  T oneOf(const std::vector<T> &choices) {
    return choices[below(std::ssize(choices))];
  }
  size_t pick() { return chance(2) ? pool_.back() : oneOf(pool_); }
  Sizes sizesOf(size_t step) { return values_[step].shape().peek(); }
  int64_t anyAxis(size_t step) {
    require(values_[step].rank() > 0);
    return below(values_[step].rank());
  }
  Sizes anySizes() {
    Sizes sizes(oneOf<int64_t>({0, 1, 1, 1, 2, 2, 2, 3, 3, 4}));
    for (int64_t &size : sizes)
      size = oneOf(sizes_);
    return countOf(sizes) <= largest ? sizes : anySizes();
  }
  /// Sizes that broadcast to the given ones.
  Sizes within(Sizes sizes) {
    if (chance(3))
      sizes.erase(sizes.begin(), sizes.begin() + below(std::ssize(sizes) + 1));
    for (int64_t &size : sizes)
      size = chance(4) ? 1 : size;
    return sizes;
  }

  size_t append(RandomProgram::Step step, const Tensor &value) {
    require(value.rank() <= 4 && value.numel().peek() <= largest);
    program_.steps_.push_back(std::move(step));
    program_.shapes_.push_back(value.shape());
    values_.push_back(value);
    return values_.size() - 1;
  }
  size_t add(const std::string &text, const std::vector<size_t> &operands,
             const std::function<Tensor(const std::vector<Tensor> &)> &compute) {
    std::vector<Tensor> values;
    for (size_t operand : operands)
      values.push_back(values_[operand]);
    return append({text + std::exchange(note_, ""), operands, compute}, compute(values));
  }
  /// Adds numbers that the next step captures to its text.
  void note(const Sizes &numbers) { note_ = " with " + Shape(numbers).str(); }

  size_t input(const std::string &kind, const Tensor &value) {
    size_t step = append({kind, {}, {}}, value);
    program_.inputs_.set(nameOf(step), value);
    return step;
  }
  Tensor uniform(const Sizes &sizes) {
    require(countOf(sizes) <= largest);
    std::vector<double> numbers(countOf(sizes));
    for (double &number : numbers)
      number = std::ldexp(static_cast<double>(random_() >> 11), -53);
    return tensor(numbers, Shape(sizes));
  }
  size_t real(const Sizes &sizes, bool isVariable) {
    size_t step = input(isVariable ? "variable" : "real data", 4 * uniform(sizes) - 2);
    if (isVariable)
      program_.variables_.push_back(nameOf(step));
    return step;
  }
  size_t real(const Sizes &sizes) { return real(sizes, chance(2)); }
  /// An earlier step of these sizes, or else a new input.
  size_t sized(const Sizes &sizes) {
    for (int attempt = 0; attempt < 3; ++attempt)
      if (size_t step = pick(); sizesOf(step) == sizes)
        return step;
    return real(sizes);
  }
  size_t partner(size_t x) { return sized(within(sizesOf(x))); }

  /// Integers below a bound: data, which may be sorted, or computed from a variable.
  size_t indices(const Sizes &sizes, int64_t bound) {
    require(bound > 0);
    if (chance(4))
      return STEP(cast(floor((v[0] + 2) * (0.2499 * bound)), DType::Int), real(sizes, true));
    std::vector<double> numbers = floor(uniform(sizes) * bound).toVector();
    if (chance(3))
      std::ranges::sort(numbers);
    return input("indices", cast(tensor(numbers, Shape(sizes)), DType::Int));
  }
  /// Requires that rounding cannot take an element of a real step across zero.
  size_t clearOfZero(size_t x) {
    require(values_[x].dtype() != DType::Real || all(abs(values_[x]) > 1e-7).item<bool>());
    return x;
  }
  size_t condition(size_t x) {
    if (chance(2))
      return input("mask", uniform(within(sizesOf(x))) < 0.6);
    size_t gap = clearOfZero(STEP(v[0] * 1 - v[1], x, partner(x)));
    return chance(2) ? STEP(v[0] > 0, gap) : STEP(v[0] <= 0, gap);
  }

  size_t anyStep(size_t x) {
    using Kind = size_t (ProgramGenerator::*)(size_t);
    using G = ProgramGenerator;
    return (
        this->*oneOf<Kind>({&G::unary, &G::unary, &G::binary, &G::binary, &G::binary, &G::masked,
                            &G::shaping, &G::shaping, &G::indexing, &G::indexing, &G::reduction,
                            &G::reduction, &G::product, &G::factorise, &G::region}))(x);
  }

  size_t unary(size_t x) {
    // clang-format off
    switch (below(26)) {
    case 0: return STEP(-(v[0] * 1), x);
    case 1: return STEP(abs(v[0] * 1), clearOfZero(x));
    case 2: return STEP(sign(v[0] * 1), clearOfZero(x));
    case 3: clearOfZero(STEP(sin(M_PI * v[0]), x)); return STEP(floor(v[0]) + ceil(v[0]), x);
    case 4: return STEP(square(v[0] * 1), x);
    case 5: return STEP(sqrt(square(v[0] * 1) + 0.5), x);
    case 6: return STEP(exp(v[0]), x);
    case 7: return STEP(expm1(v[0]), x);
    case 8: return STEP(log(square(v[0] * 1) + 0.5), x);
    case 9: return STEP(log1p(exp(v[0])), x);
    case 10: return STEP(sigmoid(v[0]), x);
    case 11: return STEP(softplus(v[0]), x);
    case 12: return STEP(logSigmoid(v[0]), x);
    case 13: return STEP(logit(0.5 + 0.4 * tanh(v[0])), x);
    case 14: return STEP(tanh(v[0]), x);
    case 15: return STEP(sin(v[0]), x);
    case 16: return STEP(tan(cos(v[0])), x);
    case 17: return STEP(erf(v[0]) + 2 * erfc(v[0]), x);
    case 18: return STEP(ndtr(v[0]), x);
    case 19: return STEP(logNdtr(v[0]), x);
    case 20: return STEP(lgamma(softplus(v[0]) + 0.1), x);
    case 21: return STEP(digamma(softplus(v[0]) + 0.1), x);
    case 22: return STEP(polygamma(1, softplus(v[0]) + 0.5), x);
    case 23: return STEP(clamp(v[0], -0.6183, 0.7317), x);
    case 24: return STEP(detach(v[0]) * v[0], x);
    default: return STEP(log(sigmoid(v[0]) + 0.01) / 3, x);
    }
    // clang-format on
  }

  size_t binary(size_t a) {
    size_t b = partner(a);
    if (chance(2))
      std::swap(a, b);
    // clang-format off
    switch (below(13)) {
    case 0: case 1: return STEP(v[0] + v[1], a, b);
    case 2: return STEP(v[0] * 1 - v[1], a, b);
    case 3: case 4: return STEP(v[0] * v[1], a, b);
    case 5: return STEP(v[0] / (square(v[1] * 1) + 0.5), a, b);
    case 6: return STEP(pow(softplus(v[0]) + 0.1, v[1]), a, b);
    case 7: return STEP(logaddexp(v[0], v[1]), a, b);
    case 8: return STEP(xlogy(v[0], softplus(v[1]) + 0.1) + xlog1py(v[1], exp(v[0])), a, b);
    case 9: clearOfZero(STEP(v[0] * 1 - v[1], a, b)); return STEP(maximum(v[0], v[1]), a, b);
    case 10: clearOfZero(STEP(v[0] * 1 - v[1], a, b)); return STEP(minimum(v[0], v[1]), a, b);
    case 11: return STEP(v[0] + v[1], a, indices(within(sizesOf(a)), 5));
    default:
      require(values_[a].rank() > 0 && countOf(sizesOf(a)) * sizesOf(a).back() <= largest);
      return STEP(unsqueeze(v[0], -1) * 0.5 - unsqueeze(v[0], -2), a);
    }
    // clang-format on
  }

  size_t masked(size_t x) {
    size_t keep = condition(x);
    switch (below(5)) {
    case 0:
      return STEP(where(v[0], v[1], v[2]), keep, x, partner(x));
    case 1:
      return STEP((v[0] && !v[1]) || v[0] == v[1], keep, condition(x));
    case 2:
      return STEP(where(v[0] > 0.01, log(v[0]), 0.5), clearOfZero(STEP(v[0] - 0.01, x)));
    case 3: {
      size_t holed = input("data with NaN", where(values_[keep], uniform(sizesOf(x)), NAN));
      return STEP(where(v[0], softplus(v[1] * v[2]), 0), keep, holed, x);
    }
    default: {
      require(values_[x].rank() == 1);
      int64_t rows = oneOf(sizes_);
      size_t seen = input("mask", uniform({rows}) < 0.6);
      Tensor matrix = uniform({rows, sizesOf(x)[0]});
      size_t holed = input("data with NaN", where(unsqueeze(values_[seen], 1), matrix, NAN));
      return STEP(where(v[0], tanh(matmul(v[1], v[2])), 0), seen, holed, x);
    }
    }
  }

  size_t shaping(size_t x) {
    Sizes sizes = sizesOf(x);
    if (sizes.empty() || chance(8)) {
      int64_t axis = below(std::ssize(sizes) + 1);
      sizes.insert(sizes.begin() + axis, oneOf(sizes_));
      require(countOf(sizes) <= largest);
      note({axis});
      return STEP(expand(unsqueeze(v[0], axis), Shape(sizes)), x);
    }
    int64_t axis = anyAxis(x);
    int64_t size = sizes[axis];
    int64_t start = below(size + 1);
    switch (below(9)) {
    case 0:
      require(axis > 0);
      sizes[axis - 1] *= size;
      sizes.erase(sizes.begin() + axis);
      return STEP(reshape(v[0], Shape(sizes)), x);
    case 1: {
      int64_t factor = std::gcd(size, 2 + below(20));
      sizes[axis] /= factor;
      sizes.insert(sizes.begin() + axis + below(2), factor);
      return STEP(reshape(v[0], Shape(sizes)), x);
    }
    case 2:
      std::swap(sizes[axis], sizes[anyAxis(x)]);
      return STEP(reshape(v[0], Shape(sizes)), x);
    case 3: {
      int64_t other = anyAxis(x);
      note({axis, other});
      return STEP(transpose(v[0], axis, other), x);
    }
    case 4: {
      int64_t stop = start + below(size - start + 1);
      int64_t stride = chance(3) ? 2 + below(2) : 1;
      note({axis, start, stop, stride});
      return STEP(slice(v[0], axis, start, stop, stride), x);
    }
    case 5:
      require(size > 1 && start < size);
      note({axis, start});
      if (chance(2))
        return STEP(slice(v[0], axis, 1) * 1 - slice(v[0], axis, 0, -1), x);
      return chance(3) ? STEP(flip(v[0], axis), x) : STEP(select(v[0], axis, start), x);
    case 6:
    case 7: {
      sizes[axis] = oneOf(sizes_);
      size_t other = sized(sizes);
      note({axis});
      return chance(2) ? STEP(cat({v[0], v[1]}, axis), x, other)
                       : STEP(cat({v[1], v[0], v[1]}, axis), x, other);
    }
    default: {
      size_t other = sized(sizes);
      axis += below(2);
      note({axis});
      return STEP(stack({v[0], v[1]}, axis), x, other);
    }
    }
  }

  size_t indexing(size_t x) {
    int64_t axis = anyAxis(x);
    Sizes sizes = sizesOf(x);
    Sizes where = sizes;
    for (int64_t &size : where)
      size = chance(2) ? 1 : size;
    int64_t count = oneOf(sizes_);
    require(countOf(sizes) * count <= largest * std::max<int64_t>(sizes[axis], 1));
    switch (below(5)) {
    case 0:
      return STEP(v[0][v[1]], x, indices(chance(4) ? Sizes{} : Sizes{count}, sizes[0]));
    case 1:
      require(sizes.size() >= 2);
      return STEP(index(v[0], {v[1], v[2]}), x, indices({count}, sizes[0]),
                  indices(within({count}), sizes[1]));
    case 2: {
      where[axis] = count;
      size_t at = indices(where, sizes[axis]);
      note({axis});
      return STEP(gather(v[0], axis, v[1]), x, at);
    }
    default: {
      where[axis] = sizes[axis];
      sizes[axis] = count;
      size_t at = indices(where, count);
      size_t base = sized(sizes);
      note({axis});
      return STEP(scatterAdd(v[0] * 1.0, axis, v[1], v[2]), base, at, x);
    }
    }
  }

  size_t reduction(size_t x) {
    int64_t axis = anyAxis(x);
    Sizes axes{axis};
    for (int64_t other = 0; other < values_[x].rank(); ++other)
      if (other != axis && chance(3))
        axes.push_back(other);
    ReduceOptions options{.keepDims = chance(2)};
    // Rounding decides between elements that are equal but computed differently.
    auto withoutTies = [&] {
      size_t shaken = STEP(v[0] + v[1], x, real(sizesOf(x), false));
      note(axes);
      return shaken;
    };
    note(axes);
    // clang-format off
    switch (below(12)) {
    case 0: case 1: return STEP(sum(v[0], axes, options), x);
    case 2: return STEP(v[0] - mean(v[0], axes, {.keepDims = true}), x);
    case 3: return STEP(prod(1 + 0.1 * tanh(v[0]), axes, options), x);
    case 4: return STEP(max(v[0], axes, options), withoutTies());
    case 5: return STEP(min(v[0], axes, options), withoutTies());
    case 6: return STEP(logsumexp(v[0], axes, options), x);
    case 7: return STEP(softmax(v[0], axis), x);
    case 8: return STEP(logSoftmax(v[0], axis), x);
    case 9: return STEP(cumsum(v[0], axis), x);
    case 10: require(sizesOf(x)[axis] > 0); return STEP(argmax(v[0], axis), withoutTies());
    default: return STEP(any(v[0] > 0, axes) * 2 + all(v[0] > 0, axes), clearOfZero(x));
    }
    // clang-format on
  }

  size_t product(size_t x) {
    Sizes sizes = sizesOf(x);
    require(!sizes.empty() && countOf(sizes) <= largest / 4);
    int64_t outer = oneOf(sizes_);
    int64_t rows = sizes[sizes.size() - (sizes.size() > 1 ? 2 : 1)];
    require(countOf(sizes) * std::max(outer, rows) <= 20 * largest);
    Sizes batch = within({sizes.begin(), sizes.end() - std::min<int64_t>(std::ssize(sizes), 2)});
    auto matrices = [&](int64_t height, int64_t width) {
      batch.insert(batch.end(), {height, width});
      return sized(batch);
    };
    // clang-format off
    switch (below(6)) {
    case 0: return STEP(matmul(v[0], v[1]), x, sized({sizes.back()}));
    case 1: return STEP(matmul(v[1], v[0]), x, sized({rows}));
    case 2: return STEP(matmul(v[0], v[1]), x, matrices(sizes.back(), outer));
    case 3: return STEP(matmul(v[1], v[0]), x, matrices(outer, rows));
    case 4: require(sizes.size() > 1); return STEP(matmul(v[0], transpose(v[0])), x);
    default:
      require(countOf(sizes) * sizes.back() <= largest);
      return STEP(diagonal(tril(diag(v[0]) + unsqueeze(v[0], -1))), x);
    }
    // clang-format on
  }

  size_t factorise(size_t x) {
    Sizes sizes = sizesOf(x);
    require(sizes.size() >= 2);
    int64_t size = sizes[sizes.size() - 2];
    require(size <= 33);
    size_t bounded = STEP(tanh(v[0]), x);
    size_t factor = STEP(cholesky(matmul(v[0], transpose(v[0])) + 2 * eye(size)), bounded);
    if (chance(3))
      return factor;
    SolveOptions options{.transpose = chance(2), .upper = chance(2)};
    if (options.upper)
      factor = STEP(transpose(v[0]), factor);
    size_t right = chance(3) ? x : sized(chance(2) ? Sizes{size} : Sizes{size, oneOf(sizes_)});
    note({options.transpose, options.upper});
    return STEP(solveTriangular(v[0], v[1], options), factor, right);
  }

  size_t region(size_t x) {
    switch (below(6)) {
    case 0:
      return STEP(countDown(v[0], v[1], v[2]), x, partner(x), indices(within(sizesOf(x)), 4));
    case 1: {
      require(countOf(sizesOf(x)) > 0);
      const auto steps = oneOf<int64_t>({1, 3, 40});
      note({steps});
      return STEP(coupled(v[0], v[1], steps), x, partner(x));
    }
    case 2:
      return STEP(ownProduct(v[0], v[1]), x, partner(x));
    case 3:
      return STEP(
          cond(
              v[2] > 0, [&] { return countDown(v[0], v[1], 2); }, [&] { return v[0] * 1.0; }),
          x, partner(x), clearOfZero(real({})));
    default: {
      const RandomProgram::Step inner = program_.steps_[x];
      require(inner.compute != nullptr);
      return add("in a loop: " + inner.text, inner.operands,
                 [compute = inner.compute](List v) { return inALoop(compute, v); });
    }
    }
  }

  RandomProgram &program_;
  std::mt19937_64 random_;
  Sizes sizes_;
  std::vector<Tensor> values_;
  /// The steps that later ones may build on.
  std::vector<size_t> pool_;
  std::string note_;
};

RandomProgram::RandomProgram(uint64_t seed) { ProgramGenerator generator(*this, seed); }

std::vector<bool> RandomProgram::liveSteps() const {
  std::vector<bool> live(steps_.size());
  for (const Term &term : terms_)
    live[term.step] = true;
  for (size_t i = steps_.size(); i-- > 0;)
    for (size_t operand : steps_[i].operands)
      live[operand] = live[operand] || live[i];
  return live;
}

Tensor RandomProgram::operator()(const Data &inputs) const {
  std::vector<bool> live = liveSteps();
  std::vector<Tensor> values(steps_.size());
  for (size_t i = 0; i < steps_.size(); ++i) {
    if (!live[i])
      continue;
    std::vector<Tensor> operands;
    for (size_t operand : steps_[i].operands)
      operands.push_back(values[operand]);
    values[i] = steps_[i].compute ? steps_[i].compute(operands) : inputs[nameOf(i)];
  }
  Tensor total = 0.0;
  for (const Term &term : terms_) {
    const Shape &shape = shapes_[term.step];
    Tensor weights = reshape(cos(arange(shape.numel()) + term.step), shape);
    total += sum(term.weighted ? values[term.step] * weights : values[term.step]);
  }
  return total;
}

std::vector<RandomProgram> RandomProgram::simpler() const {
  std::vector<RandomProgram> programs;
  for (int64_t i = 0; i < std::ssize(terms_); ++i) {
    std::vector<Term> &fewer = programs.emplace_back(*this).terms_;
    fewer.erase(fewer.begin() + i);
    for (size_t operand : steps_[terms_[i].step].operands)
      if (steps_[operand].compute)
        programs.emplace_back(*this).terms_[i].step = operand;
  }
  return programs;
}

std::string RandomProgram::str() const {
  std::vector<bool> live = liveSteps();
  std::string text;
  for (size_t i = 0; i < steps_.size(); ++i) {
    if (!live[i])
      continue;
    text += nameOf(i) + shapes_[i].str() + " = " + steps_[i].text;
    for (size_t operand : steps_[i].operands)
      text += " | " + nameOf(operand);
    text += "\n";
  }
  for (const Term &term : terms_)
    text +=
        (term.weighted ? "add a weighted sum of " : "add the sum of ") + nameOf(term.step) + "\n";
  return text;
}

} // namespace ppl::test
