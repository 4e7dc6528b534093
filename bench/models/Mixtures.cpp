// Models with a hidden class in each row.

#include "Common.h"

namespace ppl::bench {

namespace {

/// A mixture of two normals, which the order of their means tells apart.
void gaussMix(const Data &data) {
  Tensor mu = sample("mu", vectorOf(Normal(0, 2), 2).withSupport(ordered));
  Tensor sigma = sample("sigma", vectorOf(HalfNormal(2), 2));
  Tensor theta = sample("theta", Beta(5, 5));
  auto rows = with(plate("rows", data["N"]));
  Tensor z = sampleState("z", stack({theta, 1 - theta}));
  observe("y", Normal(mu[z], sigma[z]), data["y"]);
}

/// Latent Dirichlet allocation.
void lda(const Data &data) {
  Tensor theta = sampleInPlate("theta", Dirichlet(data["alpha"]), "documents", data["M"]);
  Tensor phi = sampleInPlate("phi", Dirichlet(data["beta"]), "topics", data["K"]);
  auto words = with(plate("words", data["N"]));
  Tensor z = sampleState("z", theta[data["doc"]]);
  observe("word", Categorical(phi[z]), data["word"]);
}

} // namespace

ModelTable mixtures() { return {{"gauss_mix", gaussMix}, {"lda", lda}}; }

} // namespace ppl::bench
