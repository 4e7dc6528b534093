#include "Outline.h"

#include "Distributions/Families/Wrappers.h"
#include "JIT/Programs/Inspect.h"
#include "Tensor/Graph/Node.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

namespace ppl::run {

namespace {

class Outliner : public ir::ModelVisitor {
public:
  Tensor data(const std::string &key, const ir::DataType &type) override {
    if (keys_.insert(key).second)
      outline.data.push_back({key, type});
    return ModelVisitor::data(key, type);
  }

  void enterScan(const ir::Scan &scan) override {
    scans_.push_back(
        {fmt::format("scan {}", ++scanCount_), scan.location, scan.loop.length, {}, 1});
  }

  std::vector<Tensor> exitScan(const ir::Scan &scan) override {
    scans_.pop_back();
    for (const detail::Carry &carry : scan.loop.carries)
      outline.sources[detail::rawNode(carry.previous)] = {carry.previous, {carry.init, carry.next}};
    for (size_t i = 0; i < scan.results.size(); ++i)
      outline.sources[detail::rawNode(scan.results[i])] = {scan.results[i], {scan.outputs[i]}};
    return scan.results;
  }

  Tensor site(const ir::Site &declared) override {
    ir::Site site = declared;
    site.plates.insert(site.plates.begin(), scans_.begin(), scans_.end());
    for (const ir::PlateFrame &scan : scans_)
      outline.steps[site.name].append(scan.size);
    for (const ir::PlateFrame &plate : site.plates)
      if (plateNames_.insert(plate.name).second)
        outline.plates.push_back(plate);
    outline.sites.push_back(site);
    return site.result;
  }

  Outline outline;

private:
  std::vector<ir::PlateFrame> scans_;
  int scanCount_ = 0;
  std::unordered_set<std::string> keys_;
  std::unordered_set<std::string> plateNames_;
};

} // namespace

Outline Outline::of(const Program &program, const Data *data) {
  Outliner outliner;
  std::string name = detail::inspect(program, outliner, data);
  outliner.outline.name = std::move(name);
  return std::move(outliner.outline);
}

bool Outline::reads(const std::string &key) const {
  return std::ranges::find(data, key, &Entry::key) != data.end();
}

Shape Outline::withSteps(const ir::Site &site, const Shape &shape) const {
  auto found = steps.find(site.name);
  return found == steps.end() ? shape : found->second + shape;
}

std::string familyName(const Distribution &distribution) {
  const Description description = detail::withoutWrappers(distribution).describe();
  for (const Argument &argument : description.arguments)
    if (const auto *base = std::get_if<Distribution>(&argument.value))
      return description.name == "WithSupport"
                 ? familyName(*base)
                 : fmt::format("{}({})", description.name, familyName(*base));
  return description.name;
}

std::string sizeName(const Size &size) {
  if (size.peek() != Size::unknown)
    return std::to_string(size.peek());
  const Tensor origin = size;
  if (const detail::Node &node = *detail::rawNode(origin); node.op == detail::Op::DataSize)
    return fmt::format("size({}, {})", node.key, node.attributes.front());
  return keyOf(origin).value_or("?");
}

std::optional<std::string> keyOf(const Tensor &tensor) {
  const detail::Node *node = detail::rawNode(tensor);
  while (node->op == detail::Op::Cast && !node->operands.empty())
    node = detail::rawNode(node->operands.front());
  return node->op == detail::Op::Data ? std::optional(node->key) : std::nullopt;
}

} // namespace ppl::run
