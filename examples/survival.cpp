// Survival in a trial that ends before every patient has died. See docs/survival.md.

#include <ppl/ppl.h>

#include <iostream>

using namespace ppl;

/// A model of the lifetimes, in a family that has a scale and a concentration.
template <class Family>
static void survival(const Data &data) {
  Tensor shape = sample("shape", LogNormal(0, 1));
  Tensor perDecade = sample("per_decade", Normal(0, 1));
  Tensor level;
  {
    auto arms = with(plate("arms", data["arm_count"]));
    level = sample("level", Normal(3, 2));
  }
  auto patients = with(plate("patients", data["arm"].size(0)));
  Tensor scale = exp(level[data["arm"]] + perDecade * (data["age"] - 60) / 10);
  observe("months", Censored(Family(scale, shape), {.right = !data["died"]}), data["months"]);
}

int main() try {
  Data trial = Data::load("examples/trial.csv");
  Draws weibull = nuts(compile(survival<Weibull>, trial), {.seed = 1});
  std::cout << summary(weibull);

  Data next = parseTable("arm,age,died\ncontrol,70,0\ntreated,70,0\n");
  Tensor months = predict(survival<Weibull>, weibull, next).pooled("months");
  std::cout << "alive after two years: " << mean(months > 24, 0) << '\n';

  Draws logLogistic = nuts(compile(survival<LogLogistic>, trial), {.seed = 1});
  std::cout << compare({{"Weibull", loo(survival<Weibull>, weibull, trial)},
                        {"log-logistic", loo(survival<LogLogistic>, logLogistic, trial)}});
} catch (const Error &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
