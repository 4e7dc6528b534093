#include "Mpi/Packet.h"

#include "Tensor/Graph/Node.h"

#include <cstring>

namespace ppl::detail {

void Packet::bytes(void *place, size_t count) {
  if (count == 0)
    return;
  const size_t first = next_;
  next_ += (count + sizeof(uint64_t) - 1) / sizeof(uint64_t);
  if (isReading_) {
    std::memcpy(place, &words_[first], count);
    return;
  }
  words_.resize(next_);
  std::memcpy(&words_[first], place, count);
}

void transfer(Packet &packet, Tensor &tensor) {
  bool isDefined = tensor.defined();
  packet(isDefined);
  if (!isDefined)
    return;
  DType dtype = packet.isReading() ? DType::Real : tensor.dtype();
  std::vector<int64_t> sizes = packet.isReading() ? std::vector<int64_t>() : tensor.shape().peek();
  packet(dtype, sizes);
  const Shape shape(sizes);
  const size_t count = peekCount(shape) * sizeof(Element);
  if (packet.isReading())
    tensor = makeConstant(dtype, shape, [&](Element *out) { packet.bytes(out, count); });
  else
    packet.bytes(const_cast<Element *>(rawNode(tensor)->elements), count);
}

void transfer(Packet &packet, Data &data) {
  std::vector<std::string> keys = data.keys();
  packet(keys);
  for (const std::string &key : keys) {
    Tensor value = packet.isReading() ? Tensor() : data.given(key);
    packet(value);
    if (packet.isReading())
      data.set(key, value);
  }
}

} // namespace ppl::detail
