#include "Dialect/PPL/Transforms/Rolling/Rollers.h"

#include "ppl/Distributions/Description.h"

#include <unordered_map>

namespace ppl::ir {

using namespace ppl::detail;
using llvm::hash_combine;

namespace {

Signature signatureOf(const Shape &shape) {
  std::vector<int64_t> sizes = shape.peek();
  return llvm::hash_combine_range(sizes.begin(), sizes.end());
}

/// All of a distribution but its tensors.
Signature signatureOf(const Description &description) {
  Signature signature = llvm::hash_value(description.name);
  for (const Argument &argument : description.arguments)
    std::visit(
        [&]<class T>(const T &value) {
          Signature own = 0;
          if constexpr (std::same_as<T, int64_t>)
            own = value;
          else if constexpr (std::same_as<T, Shape>)
            own = signatureOf(value);
          else if constexpr (!std::same_as<T, Tensor>)
            own = signatureOf(value.describe());
          signature = hash_combine(signature, argument.name, argument.value.index(), own);
        },
        argument.value);
  return signature;
}

/// Nothing for a statement that cannot be in a loop.
std::optional<Signature> signatureOf(const Statement &statement) {
  if (const auto *input = statement.as<Input>())
    return input->placeholder.dtype() == DType::Real
               ? std::optional(ir::signatureOf(nodeOf(input->placeholder)))
               : std::nullopt;
  if (const auto *check = statement.as<Check>())
    return hash_combine(check->kind, check->statement, check->eventRank, check->site.empty());
  const auto *site = statement.as<Site>();
  if (!site || site->kind == Site::Kind::Param || (site->isFree() && !site->enumerate))
    return std::nullopt;
  Signature signature = hash_combine(
      site->kind, site->unexpanded, site->widens, site->subtracted, site->observed, site->exact,
      site->trusted, site->enumerate, site->given.defined(), site->scales.size(),
      site->masks.size(), site->kind == Site::Kind::Sample ? signatureOf(site->fn.describe()) : 0);
  // The name of a plate that each step makes for itself matters only to enumeration.
  for (const PlateFrame &plate : site->plates)
    if (plate.dim)
      signature = hash_combine(signature, *plate.dim, plate.size.peek());
  return signature;
}

} // namespace

bool areAlike(const Statement &a, const Statement &b) {
  const std::optional<Signature> signature = signatureOf(a);
  return signature && a.index() == b.index() && signature == signatureOf(b);
}

std::vector<Signature> signaturesOf(const Statements &statements,
                                    const std::function<bool(const Statement &)> &mayRoll) {
  // A tensor counts in full in the first statement that reads it. Constants and their broadcasts
  // are shared by chance, so they count alike wherever they are.
  std::unordered_map<const Node *, Signature> signatures;
  auto isOld = [&](const Node &node) { return signatures.contains(&node); };
  auto ofType = [](const Tensor &x) -> Signature {
    return hash_combine(x.dtype(), signatureOf(x.shape()));
  };
  std::vector<Signature> all;
  for (const Statement &statement : statements) {
    std::vector<Tensor> roots = tensorsOf(statement);
    std::vector<Tensor> fresh = topologicalOrder(roots, isOld);
    for (const Tensor &tensor : fresh) {
      const Node &node = *rawNode(tensor);
      Signature own = ofType(tensor);
      if (node.op == Op::Broadcast &&
          signatures[rawNode(node.operands[0])] == ofType(node.operands[0])) {
        signatures[&node] = own;
        continue;
      }
      for (const Tensor &operand : node.operands)
        own = hash_combine(own, ir::signatureOf(node), signatures[rawNode(operand)]);
      signatures[&node] = own;
    }
    std::optional<Signature> signature = mayRoll(statement) ? signatureOf(statement) : std::nullopt;
    Signature whole = hash_combine(statement.index(), signature.value_or(all.size()), !signature);
    for (const Tensor &root : roots)
      whole = hash_combine(whole, signatures[rawNode(root)]);
    all.push_back(whole);
    for (const Tensor &tensor : fresh)
      signatures[rawNode(tensor)] = ofType(tensor);
    if (const auto *site = statement.as<Site>(); site && site->result.defined())
      signatures[rawNode(site->result)] = ofType(site->result);
  }
  return all;
}

} // namespace ppl::ir
