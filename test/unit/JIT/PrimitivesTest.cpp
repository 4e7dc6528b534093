// Holds each rule of every primitive to its eager kernel. The primitives come from allPrimitives(),
// and their inputs from Primitive::example, so a new one is tested with no change here.

#include "JIT/Support.h"

#include "Tensor/Graph/AxisFlow.h"
#include "Tensor/Graph/Batching.h"
#include "Tensor/Graph/Primitive.h"
#include "Tensor/Regions/Body.h"

#include <algorithm>
#include <random>

namespace ppl::detail {

// NOLINTNEXTLINE(readability-identifier-naming, misc-use-internal-linkage): GoogleTest finds it.
void PrintTo(Op op, std::ostream *stream) { *stream << op->name; }

namespace {

using test::near;
using Tensors = std::vector<Tensor>;

constexpr double rounding = 1e-11;
constexpr double ofDifferences = 1e-6;

/// An elementwise primitive on operands that broadcast. One that takes numbers gets reals, and
/// integers too.
Tensor applyToAnything(Op op, ExampleInput input) {
  const Shape shapes[] = {{2, 5}, {5}, {2, 1}};
  Tensors reals, integers;
  for (int i = 0; i < op->arity; ++i) {
    const Tensor x = input(shapes[i % 3]);
    reals.push_back(op->takes == Takes::Booleans ? x < 0.5 : x);
    integers.push_back(cast(floor(10 * x), DType::Int));
  }
  const Tensor y = apply(op, reals);
  return op->takes == Takes::Numbers ? stack({apply(op, integers), y}) : y;
}

/// The results of a tuple, or the one of any other node.
Tensors resultsOfNode(const Tensor &x) {
  return nodeOf(x).results.empty() ? Tensors{x} : resultsOf(x);
}

Tensors variables(Tensors xs) {
  std::ranges::transform(xs, xs.begin(), [](const Tensor &x) { return variable(x); });
  return xs;
}

Tensor dot(const Tensors &xs, const Tensors &ys) {
  Tensor total = 0.0;
  for (size_t i = 0; i < xs.size(); ++i)
    total = total + sum(xs[i] * ys[i]);
  return total;
}

Tensor joined(Tensors xs) {
  std::ranges::transform(xs, xs.begin(), [](const Tensor &x) { return flatten(x); });
  return cat(xs);
}

/// Whether a slope is the derivative of f along a direction, by central differences. The shorter
/// step is for a point that lies beside a kink or a jump.
testing::AssertionResult isSlopeOf(const Tensor &slope,
                                   const std::function<Tensor(const Tensors &)> &f,
                                   const Tensors &at, const Tensors &direction) {
  auto moved = [&](double by) {
    Tensors xs;
    for (size_t i = 0; i < at.size(); ++i)
      xs.push_back(variable(at[i] + by * direction[i]));
    return cast(f(xs), DType::Real);
  };
  auto check = [&](double step) {
    return near(slope, (moved(step) - moved(-step)) / (2 * step), ofDifferences);
  };
  return check(1e-5) ? testing::AssertionSuccess() : check(1e-7);
}

/// What an action gives, or nothing if it is refused. A refusal must name a primitive that `graph`
/// is computed with.
std::optional<Tensor> unlessRefused(const Tensor &graph, const std::function<Tensor()> &action) {
  try {
    return action();
  } catch (const Error &error) {
    auto isNamed = [&](const Tensor &x) {
      return error.cause().find(" " + std::string(nodeOf(x).op->name) + " ") != std::string::npos;
    };
    EXPECT_EQ(error.kind(), ErrorKind::Unsupported) << error.what();
    EXPECT_TRUE(std::ranges::any_of(topologicalOrder({&graph, 1}), isNamed)) << error.what();
    return std::nullopt;
  }
}

class EveryPrimitive : public testing::TestWithParam<Op> {
protected:
  Tensor build(ExampleInput input) const {
    return op->example ? op->example(input) : applyToAnything(op, input);
  }

  /// The example, as a function of its inputs.
  Tensor example(const Tensors &inputs) const {
    size_t next = 0;
    return build([&](const Shape &) { return inputs.at(next++); });
  }
  /// The sizes of data are open, but for those of 1, and the columns of a summary of rows.
  Tensor example(const Data &inputs) const {
    size_t next = 0;
    return build([&](const Shape &shape) {
      const Tensor x = inputs[keyOf(next++)];
      Shape open;
      for (int64_t axis = 0; axis < shape.rank(); ++axis)
        open.append(isStaticOne(shape[axis]) || (takesDataAlone() && axis > 0) ? shape[axis]
                                                                               : x.size(axis));
      return reshape(x, open);
    });
  }
  static std::string keyOf(size_t input) { return "x" + std::to_string(input); }

  /// Each seed's test has the same numbers, whichever other tests run.
  void forSeeds(uint64_t count, const std::function<void()> &check) {
    for (uint64_t seed : test::seeds(count)) {
      SCOPED_TRACE("seed " + std::to_string(seed));
      random.seed(seed);
      check();
    }
  }

  Tensor draw(const Shape &shape) {
    std::vector<double> elements(shape.numel());
    for (double &element : elements)
      element = 0.2 + 0.6 * std::ldexp(static_cast<double>(random()), -32);
    return tensor(elements, Shape(shape.peek()));
  }

  Tensors drawInputs() {
    Tensors inputs;
    build([&](const Shape &shape) { return variable(inputs.emplace_back(draw(shape))); });
    return inputs;
  }

  /// Of either sign.
  Tensor drawWeights(const Tensor &like) { return draw(like.shape()) - 0.5; }
  Tensors drawWeights(Tensors like) {
    std::ranges::transform(like, like.begin(), [&](const Tensor &x) { return drawWeights(x); });
    return like;
  }

  static Data named(const Tensors &inputs) {
    Data data;
    for (size_t i = 0; i < inputs.size(); ++i)
      data.set(keyOf(i), inputs[i]);
    return data;
  }

  /// The primitive's last node in a fresh example. All that derives from data keeps its operands.
  Tensor drawNode() {
    const Tensor root = example(named(drawInputs()));
    const Tensors graph = topologicalOrder({&root, 1});
    const auto found = std::ranges::find(graph.rbegin(), graph.rend(), op,
                                         [](const Tensor &x) { return nodeOf(x).op; });
    if (found == graph.rend())
      throw std::logic_error("the example does not hold its primitive");
    return *found;
  }

  bool hasDerivative() const { return op->reverse || op->reverseAll; }

  /// What has no lowering runs only at bind.
  bool takesDataAlone() const {
    return op->kind == OpKind::Kernel && !op->kernel.run && !op->expand;
  }

  /// A detached value changes and has no slope, and so do factors whose users differentiate by the
  /// matrix itself.
  bool stopsDerivatives() const {
    return op->has(Flat) && (op->has(IsFirstOperand) || op->kind == OpKind::Kernel);
  }

  /// The slope of a draw is that of its distribution's quantile, and not that of the sampler's
  /// code.
  bool followsDifferences() const { return !stopsDerivatives() && !op->name.ends_with("_draw"); }

  const Op op = GetParam();
  std::mt19937 random;
};

TEST_P(EveryPrimitive, HasTheDerivativesOfItsKernel) {
  forSeeds(3, [&] {
    const Tensors at = drawInputs(), xs = variables(at), direction = drawWeights(at);
    const Tensor y = example(xs), weights = drawWeights(y);
    const auto reverse =
        unlessRefused(y, [&] { return dot(grad(sum(weights * y), xs), direction); });
    const auto forward = unlessRefused(y, [&] { return jvp(y, xs, direction); });
    ASSERT_EQ(reverse.has_value(), forward.has_value());
    if (!forward) {
      EXPECT_FALSE(hasDerivative());
      return;
    }
    EXPECT_TRUE(near(*reverse, sum(weights * *forward), rounding));
    if (stopsDerivatives())
      EXPECT_TRUE(near(*forward, zeros(y.shape()), 0));
    if (!followsDifferences())
      return;
    // One input at a time, so that a large slope cannot hide the error of a small one.
    for (size_t i = 0; i < xs.size(); ++i) {
      Tensors one(xs.size(), 0.0);
      one[i] = direction[i];
      auto value = [&](const Tensors &x) { return example(x); };
      auto loss = [&](const Tensors &x) { return sum(weights * example(x)); };
      EXPECT_TRUE(isSlopeOf(jvp(y, {xs[i]}, {one[i]}), value, at, one)) << "input " << i;
      EXPECT_TRUE(isSlopeOf(dot(grad(loss(xs), {xs[i]}), {one[i]}), loss, at, one))
          << "input " << i;
    }
  });
}

TEST_P(EveryPrimitive, HasSecondDerivativesOrRefusesThemByName) {
  forSeeds(2, [&] {
    const Tensors at = drawInputs(), xs = variables(at);
    const Tensors u = drawWeights(at), v = drawWeights(at);
    const Tensor y = example(xs), weights = drawWeights(y);
    // The square makes the adjoint vary too.
    auto loss = [&](const Tensors &x) { return sum(square(weights + example(x))); };
    const std::function<Tensor(const Tensors &)> slopesAlongU[] = {
        [&](const Tensors &x) { return dot(grad(loss(x), x), u); },
        [&](const Tensors &x) { return jvp(loss(x), x, u); }};
    for (const auto &slopeAt : slopesAlongU) {
      const std::optional<Tensor> slope = unlessRefused(y, [&] { return slopeAt(xs); });
      if (!slope)
        continue;
      const auto reverse = unlessRefused(*slope, [&] { return dot(grad(*slope, xs), v); });
      const auto forward = unlessRefused(*slope, [&] { return jvp(*slope, xs, v); });
      ASSERT_EQ(reverse.has_value(), forward.has_value());
      if (!forward)
        continue;
      EXPECT_TRUE(near(*reverse, *forward, rounding));
      if (followsDifferences())
        EXPECT_TRUE(isSlopeOf(*forward, slopeAt, at, v));
    }
  });
}

TEST_P(EveryPrimitive, BatchesAnyOperandsAsALoopWould) {
  forSeeds(1, [&] {
    const Shape batch{2, 3};
    Tensors members;
    for (int64_t i = 0; i < batch.numel(); ++i)
      members.push_back(drawNode());
    const Node &node = nodeOf(members[0]);
    std::vector<size_t> free;
    for (size_t i = 0; i < node.operands.size(); ++i)
      if (operandRole(node, i) != OperandRole::Size && nodeOf(node.operands[i]).results.empty())
        free.push_back(i);

    for (uint64_t subset = 1; subset < uint64_t{1} << free.size(); ++subset) {
      SCOPED_TRACE("subset " + std::to_string(subset));
      Tensors operands = node.operands, reals;
      for (size_t bit = 0; bit < free.size(); ++bit) {
        Tensor &x = operands[free[bit]];
        x = valueOf(x);
        if (subset >> bit & 1) {
          Tensors each;
          for (const Tensor &member : members)
            each.push_back(valueOf(nodeOf(member).operands[free[bit]]));
          x = reshape(stack(each), batch + x.shape());
          // An operand may lack an axis of the batch.
          if (const int64_t axis = static_cast<int64_t>(random() % 4); axis < batch.rank())
            x = slice(x, axis, 0, 1);
        }
        if (x.dtype() == DType::Real)
          x = reals.emplace_back(variable(x));
      }
      const auto batched =
          unlessRefused(members[0], [&] { return applyBatched(node, operands, batch); });
      if (!batched) {
        EXPECT_EQ(op->batch, nullptr);
        return;
      }

      Tensors actual, expected;
      for (int64_t i = 0; i < batch.numel(); ++i) {
        auto member = [&](const Tensor &x, const Tensor &like) {
          const Shape shape(like.shape().peek());
          return x.rank() == like.rank() ? x
                                         : reshape(expand(x, batch + shape), Shape{-1} + shape)[i];
        };
        Tensors own;
        std::ranges::transform(operands, node.operands, std::back_inserter(own), member);
        const Tensors results = resultsOfNode(reapply(node, own));
        std::ranges::transform(resultsOfNode(*batched), results, std::back_inserter(actual),
                               member);
        expected.insert(expected.end(), results.begin(), results.end());
      }
      ASSERT_TRUE(near(joined(actual), joined(expected), rounding));
      if (!hasDerivative() || reals.empty())
        continue;
      const Tensors weights = drawWeights(expected);
      EXPECT_TRUE(near(joined(grad(dot(actual, weights), reals)),
                       joined(grad(dot(expected, weights), reals)), rounding));
    }
  });
}

TEST_P(EveryPrimitive, KeepsApartTheElementsThatItsMapOfAxesSays) {
  forSeeds(2, [&] {
    const Tensor first = drawNode(), second = drawNode();
    const Node &node = nodeOf(first);
    const Tensors before = resultsOfNode(first);
    for (size_t i = 0; i < node.operands.size(); ++i)
      for (int64_t axis = 0; axis < node.operands[i].rank(); ++axis) {
        const int64_t size = node.operands[i].size(axis).peek();
        if (size < 2)
          continue;
        SCOPED_TRACE(testing::Message() << "axis " << axis << " of operand " << i);
        std::vector<TrackedAxes> tracked(node.operands.size());
        tracked[i] = {{.tag = 0, .axis = axis}};
        bool mixes = false;
        TrackedAxes kept;
        auto follow = [&] {
          kept = followAxes(node, tracked, [&](const TrackedAxis &) { mixes = true; });
          return first;
        };
        if (!unlessRefused(first, follow) || mixes)
          continue;

        for (int64_t changed = 0; changed < size; ++changed) {
          auto isChanged = [&](const Tensor &x, int64_t along) {
            return padAfter(arange(size) == changed, 1, x.rank() - along - 1);
          };
          Tensors operands = node.operands;
          operands[i] =
              where(isChanged(operands[i], axis), nodeOf(second).operands[i], operands[i]);
          const Tensors after = resultsOfNode(reapply(node, operands));
          for (size_t result = 0; result < after.size(); ++result) {
            Tensor rest = after[result];
            for (const TrackedAxis &own : kept)
              if (own.result == result) {
                ASSERT_EQ(rest.size(own.axis).peek(), size);
                rest = where(isChanged(rest, own.axis), before[result], rest);
              }
            EXPECT_TRUE(near(rest, before[result], rounding));
          }
        }
      }
  });
}

TEST_P(EveryPrimitive, CompilesToWhatItsKernelGives) {
  forSeeds(1, [&] {
    const Tensors at = drawInputs(), xs = variables(at), direction = drawWeights(at);
    const Tensor y = example(xs), weights = drawWeights(y);
    const Data inputs = named(at);
    if (takesDataAlone()) {
      auto model = [&](const Data &data) { factor("y", weights * example(data)); };
      EXPECT_TRUE(near(compile(model, inputs).logDensity({}), sum(weights * y), rounding));
      return;
    }
    const auto tangent = unlessRefused(y, [&] { return jvp(y, xs, direction); });
    const std::vector<std::string> wrt = tangent ? inputs.keys() : std::vector<std::string>();
    auto function = [&](const Data &in) {
      Tensors x;
      for (const std::string &key : inputs.keys())
        x.push_back(in[key]);
      const Tensor value = example(in);
      return Data{{"loss", sum(weights * value)},
                  {"y", value},
                  {"tangent", tangent ? jvp(value, x, direction) : 0.0}};
    };
    const Tensors gradients = tangent ? grad(sum(weights * y), xs) : Tensors();
    for (bool fuse : {false, true})
      for (int width : {1, 4}) {
        SCOPED_TRACE(testing::Message() << "fuse " << fuse << ", width " << width);
        const FunctionResult result = compileFunction(
            function, inputs, {.fuse = fuse, .vectorWidth = width, .wrt = wrt})(inputs);
        EXPECT_EQ(result.values["y"].dtype(), y.dtype());
        EXPECT_TRUE(near(result.values["y"], y, rounding));
        EXPECT_TRUE(near(result.values["tangent"], tangent.value_or(0.0), rounding));
        for (size_t i = 0; i < gradients.size(); ++i)
          EXPECT_TRUE(near(result.gradients[keyOf(i)], gradients[i], rounding)) << "input " << i;
      }
  });
}

TEST_P(EveryPrimitive, SurvivesTheIR) {
  forSeeds(1, [&] {
    const Tensors at = drawInputs(), xs = variables(at);
    const Tensor y = example(xs), weights = drawWeights(y);
    // No text can hold a C++ function.
    const Tensor node = drawNode();
    const bool hasText = !nodeOf(node).body || !nodeOf(node).body->foreign;
    auto reread = [&](const Program &program) {
      if (!hasText)
        return program;
      const Program parsed = Program::parse(program.str());
      EXPECT_EQ(parsed.str(), program.str());
      return parsed;
    };

    auto onData = [&](const Data &data) { deterministic("y", example(data)); };
    const Program open = reread(lower(onData, named(at)));
    EXPECT_TRUE(near(trace(open).getTrace(named(at))["y"].value, y, rounding));
    if (takesDataAlone())
      return;

    auto onLatents = [&] {
      Tensors latents;
      for (const Tensor &x : at)
        latents.push_back(sample(keyOf(latents.size()), test::flat(x.shape())));
      deterministic("y", example(latents));
    };
    const Tensor read =
        trace(replay(reread(lower(onLatents)), named(xs))).getTrace(Data())["y"].value;
    EXPECT_TRUE(near(read, y, rounding));
    if (const auto slopes = unlessRefused(y, [&] { return joined(grad(sum(weights * y), xs)); }))
      EXPECT_TRUE(near(joined(grad(sum(weights * read), xs)), *slopes, rounding));
  });
}

std::vector<Op> allButLeaves() {
  std::vector<Op> ops;
  std::ranges::copy_if(allPrimitives(), std::back_inserter(ops),
                       [](Op op) { return op->kind != OpKind::Leaf; });
  return ops;
}

INSTANTIATE_TEST_SUITE_P(, EveryPrimitive, testing::ValuesIn(allButLeaves()),
                         testing::PrintToStringParamName());

} // namespace
} // namespace ppl::detail
