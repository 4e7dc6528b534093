#pragma once

#include "Dialect/PPL/Transforms/Coordinates/Joint.h"

namespace ppl::ir {

/// The greatest number of latents in a block that is factored as one dense matrix, though their
/// priors are independent.
inline constexpr int64_t widestDense = 64;

/// What the model makes of a latent x before the data sees it: `offset + gain * mixed(x)`, in which
/// all may be other latents. It is x itself unless the model is written in a non-centred form, or
/// adds an intercept.
struct Link {
  Tensor offset = 0.0, gain = 1.0;
  /// If there is one, the mixing is a product of this square matrix with each row of x or, with
  /// `mixesColumns`, with each column.
  Tensor matrix = {};
  bool mixesColumns = false;
  /// If there is one, the mixing is y[t] = lag[t] y[t - 1] + offset[t] + gain[t] x[t] along an
  /// axis, from y = 0.
  struct Walk {
    int64_t axis = 0;
    Tensor lag, offset, gain;
  };
  std::optional<Walk> walk = {};
};

/// Latents that get new coordinates together, or are integrated out together.
struct Block {
  /// Which elements the conditional law ties together, and so the shape that they are packed in.
  enum class Form : uint8_t {
    /// None: the shape of the one latent.
    Elements,
    /// Those of one row of [groups, width].
    Groups,
    /// Those at most `width` apart along the first axis of [steps * numbers a step, series].
    Band,
  };

  /// One tensor for each of its latents, which broadcasts to its shape, as one tensor. And back.
  Tensor pack(const Joint &joint, const std::vector<Tensor> &parts) const;
  std::vector<Tensor> unpack(const Joint &joint, const Tensor &packed) const;
  /// The placeholders of its latents.
  std::vector<Tensor> values(const Joint &joint) const;
  Shape shape(const Joint &joint) const { return pack(joint, values(joint)).shape(); }
  LatentSet members() const;

  Form form = Form::Elements;
  std::vector<size_t> latents;
  /// For Groups, each latent is [groups, its share of the width], or the transpose of that. For a
  /// Band it is [outer, steps, groups, its share of a step].
  bool isTransposed = false;
  int64_t outer = 1, steps = 1, groups = 1, width = 1;
  /// For Groups: whether terms other than the priors tie the elements of a group too.
  bool isTied = false;
  /// For a Band: whether its priors are other than affine in it, with scales that it leaves alone.
  bool isCurved = false;
  bool isIntegrated = false;

  /// The prior of each latent, and then any terms that tie the elements of a band to each other.
  std::vector<size_t> priors;
  /// The terms other than its priors that depend on it.
  std::vector<size_t> evidence;
  /// One for each latent.
  std::vector<Link> links;
  /// A scale that all of the evidence shares, or 1.
  Tensor noise = 1.0;
};

} // namespace ppl::ir
