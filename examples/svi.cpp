// A regression that is fitted in minibatches. See docs/variational.md.

#include <ppl/ppl.h>

#include <iostream>

using namespace ppl;

static void regression(const Data &data) {
  Tensor slope = sample("slope", Normal(0, 10));
  Tensor noise = sample("noise", HalfNormal(1));
  auto rows = with(plate("rows", data["y"].size(0), {.subsampleSize = 100}));
  observe("y", Normal(slope * subsample(data["x"], 0), noise), subsample(data["y"], 0));
}

int main() try {
  setRngSeed(0);
  Tensor x = Normal(0, 1).sample({2000});
  Data data{{"x", x}, {"y", Normal(1.55 * x, 0.55).sample()}};

  AutoNormal guide(regression, data);
  ParamStore store;
  SviResult result = svi(regression, guide, data, store);
  std::cout << "loss: from " << result.losses.front() << " to " << result.losses.back() << '\n'
            << "5% and 95%: " << guide.quantiles(store, {0.05, 0.95}).toJson() << '\n'
            << "mean slope: " << mean(drawFromGuide(regression, guide, data, store)["slope"])
            << '\n';
} catch (const Error &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
