// The levels of a drug in patients who each have doses of their own. See docs/odes.md.

#include <ppl/ppl.h>

#include <iostream>

using namespace ppl;

static void dosing(const Data &data) {
  // Without the bound, absorption and elimination could trade places.
  Tensor absorption = sample("absorption", Truncated(LogNormal(0, 1), 0.4));
  Tensor typical = sample("typical", LogNormal(log(tensor({5.0, 30.0})), 0.5).toEvent());
  Tensor spread = sample("spread", HalfNormal(0.5).expand({2}).toEvent());
  Tensor noise = sample("noise", HalfNormal(0.5));
  Tensor clearance, volume;
  {
    auto patients = with(plate("patients", data["patient_count"]));
    clearance = sample("clearance", LogNormal(log(typical[0]), spread[0]));
    volume = sample("volume", LogNormal(log(typical[1]), spread[1]));
  }

  auto slope = [&](const Tensor &, const std::vector<Tensor> &x) {
    return std::vector{-absorption * x[0], absorption * x[0] - clearance / volume * x[1]};
  };
  Tensor patient = data["patient"], hours = data["hours"];
  OdeEvents doses{.amount = data["dose"], .subject = patient, .time = hours};
  Tensor inBlood = odeint(slope, {0, 0}, hours, {.events = doses, .subject = patient})[1];

  auto rows = with(plate("rows", patient.size(0)));
  Tensor level = inBlood / volume[patient];
  observe("level", Normal(level, 0.02 + noise * level), data["level"], {.missing = Missing::Skip});
}

int main() try {
  Data study = Data::load("examples/doses.csv");
  Draws draws = nuts(compile(dosing, study), {.seed = 1});
  std::cout << summary(draws, {.sites = {"absorption", "typical", "spread", "noise"}});

  Data regimen = parseTable("patient,hours,dose\n"
                            "P01,0,300\nP01,8,300\nP01,16,0\n"
                            "new,0,300\nnew,8,300\nnew,16,0\n");
  Tensor levels = predict(dosing, draws, regimen).pooled("level");
  for (int64_t row : {2, 5})
    std::cout << "level after 16 hours: " << mean(levels, 0)[row] << " +- "
              << stddev(levels, 0)[row] << '\n';
  std::cout << loo(dosing, draws, study);
} catch (const Error &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
