#include "ppl/Model/Layout.h"

#include "Tensor/Failure.h"
#include "Tensor/Graph/Node.h"

#include <fmt/core.h>

namespace ppl {

void Layout::append(const std::string &name, const Shape &shape) {
  if (!positions_.try_emplace(name, entries_.size()).second)
    throw Error(ErrorKind::DuplicateSite, "the layout has this site already").atSite(name);
  auto size = static_cast<size_t>(shape.numel().peek());
  entries_.push_back({name, Shape(shape.peek()), dimension_, size});
  dimension_ += size;
}

const Layout::Entry &Layout::operator[](const Key &name) const {
  if (auto found = positions_.find(name.name); found != positions_.end())
    return entries_[found->second];
  std::vector<std::string> names;
  for (const Entry &entry : entries_)
    names.push_back(entry.name);
  throw Error(ErrorKind::UnknownSite,
              fmt::format("no site '{}' has coordinates{}", name.name,
                          detail::suggestNearest(name.name, names)),
              name.location);
}

std::vector<double> Layout::pack(const Data &coordinates) const {
  std::vector<double> flat;
  flat.reserve(dimension_);
  for (const Entry &entry : entries_) {
    if (!coordinates.contains(entry.name))
      throw Error(ErrorKind::MissingKey, "the point has no value for it").atSite(entry.name);
    Tensor value = coordinates.given(entry.name);
    // Nested lists cannot spell every empty shape.
    bool bothEmpty = entry.size == 0 && value.numel().peek() == 0;
    if (!bothEmpty && !detail::compatible(value.shape(), entry.shape))
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("the point has the shape {} for it, but needs {}",
                              value.shape().str(), entry.shape.str()))
          .atSite(entry.name);
    std::vector<double> numbers = value.toVector();
    flat.insert(flat.end(), numbers.begin(), numbers.end());
  }
  return flat;
}

Data Layout::unpack(std::span<const double> flat) const {
  if (flat.size() != dimension_)
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("a point has {} coordinates, not {}", dimension_, flat.size()));
  Data coordinates;
  for (const Entry &entry : entries_)
    coordinates.set(entry.name, tensor(flat.subspan(entry.offset, entry.size), entry.shape));
  return coordinates;
}

} // namespace ppl
