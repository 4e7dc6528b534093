#include "Data/ArrayBuilder.h"

#include "Tensor/Limits.h"

#include <fmt/format.h>

namespace ppl::detail {

namespace {

Element toReal(Element integer) { return {.real = static_cast<double>(integer.integer)}; }

} // namespace

ArrayBuilder::Fault ArrayBuilder::open() {
  if (!counts_.empty())
    ++counts_.back();
  if (counts_.size() == sizes_.size()) {
    if (!elements_.empty())
      return fmt::format(
          "the array is ragged: element {} is an array, but earlier ones are numbers", position());
    if (std::ssize(sizes_) == limits::rank.most)
      return fmt::format("the arrays are nested more than {} deep", limits::rank.most);
    sizes_.push_back(-1);
  }
  counts_.push_back(0);
  return {};
}

ArrayBuilder::Fault ArrayBuilder::close() {
  int64_t count = counts_.back();
  counts_.pop_back();
  int64_t &size = sizes_[counts_.size()];
  if (size >= 0 && size != count)
    return fmt::format("the array is ragged: row {} has length {}, but earlier rows have length {}",
                       position(), count, size);
  size = count;
  return {};
}

ArrayBuilder::Fault ArrayBuilder::add(DType dtype, Element element) {
  if (!counts_.empty())
    ++counts_.back();
  if (counts_.size() != sizes_.size())
    return fmt::format("the array is ragged: element {} is a number, but earlier ones are arrays",
                       position());
  if (dtype == DType::Real && dtype_ != DType::Real)
    std::transform(elements_.begin(), elements_.end(), elements_.begin(), toReal);
  dtype_ = std::max(dtype_, dtype);
  elements_.push_back(dtype_ == DType::Real && dtype != DType::Real ? toReal(element) : element);
  return {};
}

Tensor ArrayBuilder::build() const {
  return makeConstant(dtype(), Shape(sizes_),
                      [&](Element *out) { std::copy(elements_.begin(), elements_.end(), out); });
}

std::string ArrayBuilder::position() const {
  std::vector<int64_t> index = counts_;
  for (int64_t &count : index)
    --count;
  return fmt::format("[{}]", fmt::join(index, ", "));
}

} // namespace ppl::detail
