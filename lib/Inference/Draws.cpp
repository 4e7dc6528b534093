#include "ppl/Inference/Draws.h"

#include "ppl/Tensor/Shaping.h"

#include <fmt/format.h>

#include <algorithm>

namespace ppl {
namespace {

Shape shapeOfOneDraw(const Tensor &column) { return column.shape().last(column.rank() - 1); }

void checkLengths(const Data &columns, int64_t length) {
  for (const std::string &name : columns.keys())
    if (Tensor column = columns.given(name); column.rank() == 0 || column.size(0) != length)
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("'{}' has shape {}, but its first axis must be the chain's {} draws",
                              name, column.shape().str(), length));
}

void checkAlike(const Data &columns, const Data &first) {
  if (columns.keys() != first.keys())
    throw Error(ErrorKind::BadUsage,
                fmt::format("one chain holds [{}], but another holds [{}]",
                            fmt::join(first.keys(), ", "), fmt::join(columns.keys(), ", ")));
  for (const std::string &name : columns.keys()) {
    const Tensor a = first.given(name);
    const Tensor b = columns.given(name);
    if (a.dtype() != b.dtype() || shapeOfOneDraw(a) != shapeOfOneDraw(b))
      throw Error(ErrorKind::ShapeMismatch,
                  "the chains differ in the dtype or the shape of '" + name + "'");
  }
}

Tensor columnOf(const Draws::Chain &chain, const Key &name) {
  if (chain.statistics.contains(name.name) && !chain.values.contains(name.name))
    return chain.statistics.given(name);
  if (!chain.values.contains(name.name))
    throw Error(ErrorKind::MissingKey,
                chain.values.empty()
                    ? fmt::format("there are no draws of '{}', nor of any other site", name.name)
                    : fmt::format("there are no draws of '{}'; the sites are {}", name.name,
                                  fmt::join(chain.values.keys(), ", ")),
                name.location);
  return chain.values.given(name);
}

} // namespace

int64_t Draws::Chain::size() const {
  const Data &columns = values.empty() ? statistics : values;
  if (columns.empty())
    return 0;
  const Tensor first = columns.given(columns.keys().front());
  return first.rank() == 0 ? 0 : first.size(0).peek();
}

Draws::Draws(std::vector<Chain> chains, bool stopped)
    : chains_(std::move(chains)), stopped_(stopped) {
  for (const Chain &chain : chains_) {
    checkLengths(chain.values, chain.size());
    checkLengths(chain.statistics, chain.size());
  }
  for (const Chain &chain : chains_)
    if (chain.size() > 0) {
      checkAlike(chain.values, representative().values);
      checkAlike(chain.statistics, representative().statistics);
    }
}

Draws::Draws(Data values) : Draws(std::vector<Chain>{{.values = std::move(values)}}) {}

const Draws::Chain &Draws::representative() const {
  static const Chain none;
  auto found = std::ranges::find_if(chains_, [](const Chain &chain) { return chain.size() > 0; });
  if (found == chains_.end())
    found = std::ranges::find_if(chains_, [](const Chain &chain) { return !chain.values.empty(); });
  return found == chains_.end() ? none : *found;
}

int64_t Draws::size() const {
  int64_t total = 0;
  for (const Chain &chain : chains_)
    total += chain.size();
  return total;
}

const std::vector<std::string> &Draws::sites() const { return representative().values.keys(); }

const std::vector<std::string> &Draws::statistics() const {
  return representative().statistics.keys();
}

bool Draws::contains(const std::string &name) const {
  return representative().values.contains(name) || representative().statistics.contains(name);
}

Tensor Draws::operator[](const Key &name) const {
  const Tensor first = columnOf(representative(), name);
  int64_t shortest = first.size(0);
  for (const Chain &chain : chains_)
    if (chain.size() > 0)
      shortest = std::min(shortest, chain.size());
  std::vector<Tensor> parts;
  for (const Chain &chain : chains_)
    if (chain.size() > 0)
      parts.push_back(slice(columnOf(chain, name), 0, 0, shortest));
  return parts.empty() ? reshape(first, Shape{0} + first.shape()) : stack(parts);
}

Tensor Draws::pooled(const Key &name) const {
  std::vector<Tensor> parts;
  for (const Chain &chain : chains_)
    if (chain.size() > 0)
      parts.push_back(columnOf(chain, name));
  return parts.size() < 2 ? columnOf(representative(), name) : cat(parts);
}

Data Draws::pooled() const {
  Data all;
  for (const std::string &site : sites())
    all.set(site, pooled(site));
  return all;
}

Data Draws::draw(int64_t position) const {
  if (position < 0 || position >= size())
    throw Error(ErrorKind::BadIndex,
                fmt::format("there is no draw {} among {} draws", position, size()));
  auto chain = chains_.begin();
  for (; position >= chain->size(); ++chain)
    position -= chain->size();
  Data one;
  for (const std::string &site : sites())
    one.set(site, select(chain->values.given(site), 0, position));
  return one;
}

const std::vector<std::string> &Draws::labels(const Key &site, int64_t axis) const {
  static const std::vector<std::string> none;
  const auto found = labels_.find({site.name, axis});
  return found == labels_.end() ? none : found->second;
}

Draws &Draws::setLabels(const AxisLabels &labels) {
  for (const auto &[place, names] : labels)
    if (contains(place.first))
      setLabels(place.first, place.second, names);
  return *this;
}

Draws &Draws::setLabels(const Key &site, int64_t axis, std::vector<std::string> labels) {
  const Shape shape = shapeOfOneDraw(columnOf(representative(), site));
  if (axis < 0 || axis >= shape.rank() || shape[axis].peek() != std::ssize(labels))
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("{} labels do not fit axis {} of '{}', whose shape is {}",
                            labels.size(), axis, site.name, shape.str()),
                site.location);
  labels_[{site.name, axis}] = std::move(labels);
  return *this;
}

} // namespace ppl
