#include "Inference/Runs/DrawBuffer.h"

#include <fmt/core.h>

#include <algorithm>

namespace ppl::detail {

DrawBuffer::DrawBuffer(DType dtype, Shape shape, int64_t reserved)
    : dtype_(dtype), shape_(std::move(shape)), width_(peekCount(shape_)) {
  resize(reserved);
}

int64_t DrawBuffer::reservable(int64_t planned, int64_t elements) {
  constexpr int64_t mostElements = int64_t{1} << 26;
  return std::clamp<int64_t>(planned, 0, mostElements / std::max<int64_t>(elements, 1));
}

// realloc moves a large block by its pages, so it is never in memory twice.
void DrawBuffer::resize(int64_t draws) {
  void *room =
      std::realloc(elements_.get(), std::max<int64_t>(draws * width_, 1) * sizeof(Element));
  if (!room)
    throw Error(ErrorKind::TooLarge,
                fmt::format("there is not enough memory for {} draws of shape {}; thin them, keep "
                            "fewer sites, or stream them to files",
                            draws, shape_.str()));
  std::ignore = elements_.release();
  elements_.reset(static_cast<Element *>(room));
  capacity_ = draws;
}

Element *DrawBuffer::rows(int64_t first, int64_t count) {
  if (first + count > capacity_)
    resize(std::max(first + count, capacity_ + capacity_ / 2));
  return elements_.get() + first * width_;
}

void DrawBuffer::set(int64_t first, const Tensor &draws) {
  const Node &node = nodeOf(draws);
  const int64_t count = node.shape.empty() ? -1 : node.shape[0].peek();
  if (node.dtype != dtype_ || node.shape.peek() != (Shape{count} + shape_).peek())
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("the draws of a site must keep their dtype and the shape {}, but some "
                            "come as {}",
                            shape_.str(), node.shape.str()));
  std::copy_n(node.elements, node.count, rows(first, count));
}

Tensor DrawBuffer::take(int64_t count) {
  resize(count);
  auto node = std::make_shared<Node>();
  node->dtype = dtype_;
  node->shape = Shape{count} + shape_;
  node->count = count * width_;
  node->storage = std::move(elements_);
  node->elements = node->storage.get();
  return NodeAccess::wrap(std::move(node));
}

} // namespace ppl::detail
