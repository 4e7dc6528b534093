#include "Model/OpenPlan.h"

#include "Model/DataProgram.h"

namespace ppl::detail {

/// More than any memory holds, and exact in a double.
static constexpr double largestNumber = 0x1p48;

std::vector<int64_t *> numbersOf(MemoryPlan &plan) {
  std::vector<int64_t *> all{&plan.preparedSize, &plan.scratchSize};
  auto addEach = [&](std::vector<int64_t> &numbers) {
    for (int64_t &number : numbers)
      all.push_back(&number);
  };
  for (PreparedArray &array : plan.arrays) {
    all.insert(all.end(), {&array.offset, &array.start});
    addEach(array.extents);
    addEach(array.strides);
  }
  addEach(plan.numbers);
  return all;
}

MemoryPlan resolve(MemoryPlan plan, std::span<const OpenNumber> open, const Data &lengths) {
  std::vector<Tensor> values;
  for (const OpenNumber &number : open)
    values.push_back(number.value);
  values = evaluateOn(lengths, values);
  const std::vector<int64_t *> places = numbersOf(plan);
  for (size_t i = 0; i < open.size(); ++i) {
    const double value = values[i].item();
    if (value < 0 || value > largestNumber)
      throw Error(ErrorKind::ShapeMismatch,
                  "the lengths of this data give the model a tensor that is too large");
    *places[open[i].position] = static_cast<int64_t>(value);
  }
  return plan;
}

} // namespace ppl::detail
