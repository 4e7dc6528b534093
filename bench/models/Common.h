#pragma once

// What the files of models share. Each model is as a modeller would write it: making it fast is the
// compiler's job.

#include "../Models.h"

#include <ppl/ppl.h>

namespace ppl::bench {

/// One event of `size` independent draws.
inline Distribution vectorOf(const Distribution &element, const Size &size) {
  return element.expand({size}).toEvent(1);
}

/// One event of `rows` by `columns` independent draws.
inline Distribution matrixOf(const Distribution &element, const Size &rows, const Size &columns) {
  return element.expand({rows, columns}).toEvent(2);
}

/// `size` independent draws, in a plate of their own.
inline Tensor sampleInPlate(const std::string &name, const Distribution &element,
                            const std::string &plateName, const Size &size) {
  auto scope = with(plate(plateName, size));
  return sample(name, element);
}

/// Observes the entry "y", which has "N" rows.
inline void observeRows(const Distribution &likelihood, const Data &data) {
  auto rows = with(plate("rows", data["N"]));
  observe("y", likelihood, data["y"]);
}

/// A categorical site that is summed out.
inline Tensor sampleState(const std::string &name, const Tensor &probabilities) {
  return sample(name, Categorical(probabilities), {.infer = {.enumerate = Enumerate::Parallel}});
}

} // namespace ppl::bench
