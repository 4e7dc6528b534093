#pragma once

// A model's joint density as a list of terms over named latents, with its scans flattened.

#include "Dialect/PPL/IR/Conversions.h"
#include "Dialect/PPL/IR/Statements.h"
#include "Distributions/StandardForm.h"

#include <bitset>
#include <unordered_map>

namespace mlir {
class Operation;
} // namespace mlir

namespace ppl::ir {

using core::StandardForm;

/// A sample site or a factor, in all steps of the scans round it.
struct JointTerm {
  /// The sum that it adds to the log density.
  Tensor total() const;

  /// Its terms, before the weight and the mask.
  Tensor logDensity;
  /// Each is undefined if the site has none.
  Tensor weight, mask;
  /// If there is one, `coordinate` is the unconstrained value, in the shape of all terms and their
  /// events.
  std::optional<StandardForm> form;
  Tensor coordinate;
  /// The latent whose prior this is, with its Jacobian.
  std::optional<size_t> latent;
};

struct JointLatent {
  std::string name;
  /// A placeholder for its unconstrained coordinates, with an axis for each scan round it.
  Tensor value;
  /// Its prior, unless the input could not be traced to a site.
  std::optional<size_t> prior;
  /// The number of scans round it, and that of the innermost among all scans.
  int64_t depth = 0, scan = 0;
};

/// A set of latents. The last bit stands for what no rewrite may compute with: the value of an
/// enumerated site, or a call of the user's own function.
using LatentSet = std::bitset<256>;

class Joint {
public:
  static constexpr size_t opaque = LatentSet().size() - 1;

  /// Reads a model whose latents are inputs. `declarer` gives the leaf for each entry of the data.
  /// It is an ErrorKind::Unsupported if the latents are too many for a LatentSet.
  Joint(mlir::Operation *model, ModelVisitor &declarer);

  /// The latents that a tensor derives from. None for one that is undefined.
  LatentSet uses(const Tensor &x) const;
  LatentSet uses(const JointTerm &term) const;

  /// An input of the model, which holds one latent or, after --ppl-roll, several side by side.
  struct Input {
    /// The input from values of all the model's latents, and one of its latents from the input.
    Tensor join(const std::vector<Tensor> &values) const;
    Tensor part(const Tensor &whole, size_t i, const Shape &partShape) const;

    std::string name;
    Shape shape;
    std::vector<size_t> latents;
    /// The input is a matrix of this many rows, of which each latent has some columns.
    int64_t rows = 1;
    std::vector<int64_t> firstColumns;
  };

  std::vector<Input> inputs;
  std::vector<JointLatent> latents;
  std::vector<JointTerm> terms;
  /// The latents that a `ppl.check` or a scale reads.
  LatentSet checked;

private:
  /// Holds each tensor too, so that its address is not reused.
  mutable std::unordered_map<const core::Node *, std::pair<Tensor, LatentSet>> uses_;
};

} // namespace ppl::ir
