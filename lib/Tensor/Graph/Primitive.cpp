#include "Tensor/Graph/Primitive.h"

#include "Tensor/Primitives/Rules.h"

#include <algorithm>

#include <fmt/format.h>

namespace ppl::detail {

static constexpr Primitive leaves[] = {{"constant"}, {"data"},     {"data size"},
                                       {"recipe"},   {"variable"}, {"placeholder"}};

constinit const Op Op::Constant = row(leaves, "constant"), Op::Data = row(leaves, "data"),
                   Op::DataSize = row(leaves, "data size"), Op::Recipe = row(leaves, "recipe"),
                   Op::Variable = row(leaves, "variable"),
                   Op::Placeholder = row(leaves, "placeholder");

// A new file of primitives adds its table here, to both lists.
extern const Family arithmeticFamily, functionFamily, routineFamily, angleFamily, tailFamily,
    divisionFamily, decompositionFamily, matrixExpFamily, orderingFamily, cumulativeFamily,
    convolutionFamily, fourierFamily, viewFamily, indexingFamily, reductionFamily, matrixFamily,
    closedFormFamily, chainFamily, rowFamily, tupleFamily, recurrenceFamily, whileFamily,
    withGradientFamily, externalFamily, powerSeriesFamily, faultFamily;

std::span<const Op> allPrimitives() {
  // It is never destroyed, since generated code may run while the process exits.
  static const std::vector<Op> &all = *[] {
    auto *ops = new std::vector<Op>;
    for (Family family : {Family(leaves),  arithmeticFamily,  functionFamily,   routineFamily,
                          angleFamily,     tailFamily,        divisionFamily,   decompositionFamily,
                          matrixExpFamily, orderingFamily,    cumulativeFamily, convolutionFamily,
                          fourierFamily,   viewFamily,        indexingFamily,   reductionFamily,
                          matrixFamily,    closedFormFamily,  chainFamily,      rowFamily,
                          tupleFamily,     recurrenceFamily,  whileFamily,      withGradientFamily,
                          externalFamily,  powerSeriesFamily, faultFamily})
      for (const Primitive &primitive : family)
        ops->emplace_back(primitive);
    return ops;
  }();
  return all;
}

int64_t Op::number() const {
  const std::span<const Op> all = allPrimitives();
  const auto found = std::ranges::find(all, *this);
  if (found == all.end())
    refuseMissingRule(*this, "place in allPrimitives()");
  return found - all.begin();
}

std::optional<Op> findPrimitive(std::string_view name) {
  const std::span<const Op> all = allPrimitives();
  const auto found = std::ranges::find(all, name, [](Op op) { return op->name; });
  return found == all.end() ? std::nullopt : std::optional(*found);
}

void refuseMissingRule(Op op, std::string_view what) {
  throw Error(ErrorKind::Unsupported, fmt::format("the primitive {} has no {}", op->name, what));
}

OperandRole operandRole(const Node &node, size_t operand) {
  return node.op->role ? node.op->role(node, operand) : OperandRole::Elements;
}

} // namespace ppl::detail
