#include "Dialect/PPL/Transforms/Coordinates/Block.h"

#include "ppl/Tensor/Operations.h"

namespace ppl::ir {

Tensor Block::pack(const Joint &joint, const std::vector<Tensor> &parts) const {
  std::vector<Tensor> full;
  for (size_t i = 0; i < parts.size(); ++i) {
    const Tensor part = expand(parts[i], joint.latents[latents[i]].value.shape());
    if (form == Form::Elements)
      return part;
    if (isTransposed)
      return transpose(reshape(part, {width, groups}));
    full.push_back(reshape(part, {outer * steps * groups, -1}));
  }
  const Tensor rows = full.size() == 1 ? full.front() : cat(full, 1);
  if (form == Form::Groups)
    return rows;
  if (outer * groups == 1)
    return flatten(rows);
  return reshape(permute(reshape(rows, {outer, steps, groups, -1}), {1, 3, 0, 2}),
                 {-1, outer * groups});
}

std::vector<Tensor> Block::unpack(const Joint &joint, const Tensor &packed) const {
  if (form == Form::Elements)
    return {packed};
  if (isTransposed)
    return {reshape(transpose(packed), values(joint).front().shape())};
  const int64_t count = outer * steps * groups;
  const Tensor rows =
      reshape(form == Form::Groups || outer * groups == 1
                  ? packed
                  : permute(reshape(packed, {steps, -1, outer, groups}), {2, 0, 3, 1}),
              {count, -1});
  std::vector<Tensor> parts;
  int64_t first = 0;
  for (const Tensor &value : values(joint)) {
    const int64_t end = first + value.numel().peek() / count;
    parts.push_back(
        reshape(latents.size() == 1 ? rows : slice(rows, 1, first, end), value.shape()));
    first = end;
  }
  return parts;
}

std::vector<Tensor> Block::values(const Joint &joint) const {
  std::vector<Tensor> all;
  for (size_t latent : latents)
    all.push_back(joint.latents[latent].value);
  return all;
}

LatentSet Block::members() const {
  LatentSet set;
  for (size_t latent : latents)
    set.set(latent);
  return set;
}

} // namespace ppl::ir
