#include "Runtime/EmptyArrays.h"

#include "Tensor/Graph/Node.h"

#include <algorithm>
#include <map>

namespace ppl::runtime {

using namespace detail;

namespace {

using Sizes = std::vector<int64_t>;

constexpr size_t mostReadings = 10000;

std::map<std::string, Sizes> declaredShapes(const Binder &binder) {
  std::map<std::string, Sizes> shapes;
  for (const DataProgram *program : {&binder.lengths, &binder.atBind})
    for (const auto &[key, type] : program->entries)
      if (type.sizes)
        shapes.emplace(key, *type.sizes);
  return shapes;
}

/// The candidates for an open length: 0, and the sizes and the integer scalars of the data.
Sizes lengthsIn(const Data &data, const std::map<std::string, Sizes> &declared) {
  Sizes lengths{0};
  for (const auto &[key, sizes] : declared) {
    if (!data.contains(key))
      continue;
    const Tensor entry = valueOf(data.given(key));
    std::ranges::copy(entry.shape().peek(), std::back_inserter(lengths));
    if (entry.rank() == 0 && entry.dtype() == DType::Int)
      lengths.push_back(std::clamp<int64_t>(entry.item<int64_t>(), 0, INT32_MAX));
  }
  std::ranges::sort(lengths);
  lengths.erase(std::ranges::unique(lengths).begin(), lengths.end());
  return lengths;
}

/// The empty shapes that `given` may stand for. All but its last size, the zero, are as spelled.
std::vector<Sizes> shapesFor(const Sizes &given, const Sizes &declared, const Sizes &typical,
                             const Sizes &lengths) {
  std::vector<Sizes> shapes{{given.begin(), given.end() - 1}};
  for (size_t axis = given.size() - 1; axis < declared.size(); ++axis) {
    Sizes choices = declared[axis] == Size::unknown ? lengths : Sizes{declared[axis]};
    if (declared[axis] == Size::unknown && axis >= given.size() && axis < typical.size() &&
        typical[axis] != Size::unknown) {
      std::erase(choices, typical[axis]);
      choices.insert(choices.begin(), typical[axis]);
    }
    for (const Sizes &start : std::exchange(shapes, {}))
      for (size_t i = 0; i < choices.size() && shapes.size() < mostReadings; ++i)
        shapes.emplace_back(start).push_back(choices[i]);
  }
  std::erase_if(shapes, [](const Sizes &shape) { return std::ranges::count(shape, 0) == 0; });
  return shapes;
}

} // namespace

EmptyArrays::EmptyArrays(const Data &data, const Binder &binder, const Binder &sample)
    : data_(data) {
  const std::map<std::string, Sizes> declared = declaredShapes(binder);
  std::map<std::string, Sizes> typical = declaredShapes(sample);
  for (const auto &[key, sizes] : declared) {
    if (std::ranges::count(data.keys(), key) == 0)
      continue;
    const Sizes given = data.given(key).shape().peek();
    if (given.empty() || given.back() != 0 || given.size() >= sizes.size())
      continue;
    if (auto shapes = shapesFor(given, sizes, typical[key], lengthsIn(data, declared));
        !shapes.empty())
      entries_.push_back({key, std::move(shapes)});
  }
}

std::optional<Data> EmptyArrays::next() {
  size_t rest = tried_++;
  Data shaped = data_;
  for (const auto &[key, shapes] : entries_) {
    shaped.set(key, makeConstant(data_.given(key).dtype(), Shape(shapes[rest % shapes.size()]),
                                 [](Element *) {}));
    rest /= shapes.size();
  }
  return rest == 0 && tried_ <= mostReadings ? std::optional(shaped) : std::nullopt;
}

} // namespace ppl::runtime
