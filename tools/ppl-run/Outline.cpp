#include "Outline.h"

#include "Distributions/Wrappers.h"
#include "JIT/Inspect.h"
#include "Tensor/Node.h"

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

  Tensor site(const ir::Site &site) override {
    for (const ir::PlateFrame &plate : site.plates)
      if (plateNames_.insert(plate.name).second)
        outline.plates.push_back(plate);
    outline.sites.push_back(site);
    return site.result;
  }

  Outline outline;

private:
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

std::string printable(std::string_view text) {
  std::string result;
  for (unsigned char byte : text) {
    if (byte == '\n')
      result += "\\n";
    else if (byte < 0x20 || byte == 0x7f)
      result += fmt::format("\\x{:02x}", byte);
    else
      result += static_cast<char>(byte);
  }
  return result;
}

} // namespace ppl::run
