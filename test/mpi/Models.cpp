#include "Models.h"

#include <cmath>
#include <random>
#include <sstream>

namespace ppl::test {

namespace {

const Infer summedOut{.enumerate = Enumerate::Parallel};

void regression(const Data &data) {
  const Tensor level = sample("level", Normal(0, 5));
  const Tensor slopes = sample("slopes", Normal(0, 2).expand({data["X"].size(1)}).toEvent());
  const Tensor noise = sample("noise", HalfNormal(2));
  auto scope = with(plate("rows", data["X"].size(0)), scale(data["weight"]));
  const Tensor fitted = deterministic("fitted", level + matmul(data["X"], slopes));
  observe("gappy", Normal(fitted, noise), data["gappy"], {.missing = Missing::Skip});
}

void hierarchy(const Data &data) {
  const Tensor centre = sample("centre", Normal(0, 5));
  const Tensor spread = sample("spread", HalfNormal(2));
  const Tensor slope = sample("slope", Normal(0, 2));
  Tensor level;
  {
    auto groups = with(plate("groups", data["group_count"]));
    level = sample("level", Normal(centre, spread));
  }
  deterministic("variance", square(spread));
  auto rows = with(plate("rows", data["x"].size(0)));
  observe("y", Normal(level[data["group"]] + slope * data["x"], 0.5), data["y"]);
}

void mixture(const Data &data) {
  const Tensor share = sample("share", Beta(2, 2));
  const Tensor means = sample("means", Normal(tensor({-1.0, 2.0}), 0.5).toEvent());
  auto rows = with(plate("rows", data["y"].size(0)));
  const Tensor kind = sample("kind", Bernoulli(share), {.infer = summedOut});
  observe("y", Normal(means[kind], 1), data["y"]);
}

/// Each subject has times and doses of its own, and an effect that all ranks know.
void dosing(const Data &data) {
  const Tensor absorption = sample("absorption", LogNormal(0, 0.3));
  Tensor clearance;
  {
    auto subjects = with(plate("subjects", data["subject_count"]));
    clearance = sample("clearance", LogNormal(-1, 0.3));
  }
  auto slope = [&](const Tensor &, const std::vector<Tensor> &x) {
    return std::vector{-absorption * x[0], absorption * x[0] - clearance * x[1] / (1 + x[1])};
  };
  const Tensor subject = data["subject"], hours = data["hours"];
  const OdeEvents doses{.amount = data["weight"], .subject = subject, .time = hours};
  const Tensor level = odeint(slope, {0, 0}, hours, {.events = doses, .subject = subject})[1];
  auto rows = with(plate("rows", hours.size(0)));
  observe("y", Normal(level, 1), data["y"]);
}

/// Each row is a system, with a latent of its own.
void decay(const Data &data) {
  const Tensor typical = sample("typical", Normal(-1, 0.3));
  auto rows = with(plate("rows", data["y"].size(0)));
  const Tensor rate = sample("rate", LogNormal(typical, 0.3));
  auto slope = [&](const Tensor &, const Tensor &x) { return -rate * x * x; };
  observe("y", Normal(odeint(slope, data["weight"], data["times"])[-1], 1), data["y"]);
}

/// The priors of the rows' latents read the data, and a state that is summed out.
void effects(const Data &data) {
  const Tensor slope = sample("slope", Normal(0, 1));
  const Plate rows = plate("rows", data["y"].size(0));
  auto scope = with(rows);
  const Tensor isWide = sample("isWide", Bernoulli(0.2), {.infer = summedOut});
  const Tensor size = sample("size", Gamma(2 + isWide, exp(slope * data["x"][rows.indices()])));
  observe("y", Normal(size, 1), data["y"]);
}

/// All rows share one state that is summed out.
void regime(const Data &data) {
  const Tensor slope = sample("slope", Normal(0, 1));
  const Tensor state = sample("state", Categorical(tensor({0.2, 0.3, 0.5})), {.infer = summedOut});
  auto rows = with(plate("rows", data["y"].size(0)));
  observe("y", Normal(tensor({0.0, 0.1, 0.2})[state] + slope * data["x"], 3), data["y"]);
}

/// A trend that all rows share, in a scan that also carries something for each row.
void panel(const Data &data) {
  const Tensor memory = sample("memory", Uniform(0, 1));
  const Tensor series = data["X"];
  auto step = [&](const std::vector<Tensor> &carry, const Tensor &t) {
    const Tensor trend = sample("trend", Normal(carry[0], 0.5));
    auto rows = with(plate("rows", series.size(0)));
    const Tensor seen =
        observe("seen", Normal(exp(trend) + memory * carry[1], 1), transpose(series)[t]);
    return std::vector{trend, seen};
  };
  scan(series.size(1), std::vector<Tensor>{0.0, zeros({series.size(0)})}, step);
}

std::string makeTable() {
  std::mt19937 engine(1);
  std::normal_distribution<double> normal;
  std::ostringstream text;
  text << "x,other,weight,group,subject,hours,y,gappy\n";
  for (int row = 0; row < 120; ++row) {
    const int group = (row / 20 * 5 + row % 3) % 12;
    const double x = normal(engine), y = 0.2 * group + 0.7 * x + 0.5 * normal(engine);
    text << x << ',' << normal(engine) << ',' << 1 + row % 2 << ",g" << group << ",s"
         << (row / 4 * 7) % 30 << ',' << row % 4 * 1.5 << ',' << y << ',';
    (row % 17 == 5 ? text << "NA" : text << y) << '\n';
  }
  return text.str();
}

} // namespace

Data Case::whole() const { return parseTable(table, options).merge(common); }

Data Case::share(int rank, int ranks) const {
  std::istringstream text(table);
  std::vector<std::string> lines;
  for (std::string line; std::getline(text, line);)
    lines.push_back(line + "\n");
  auto firstOf = [&](int part) {
    const double empty = ranks > 2, share = std::max(part - empty, 0.0) / (ranks - empty);
    const int64_t granules = (std::ssize(lines) - 1) / granule;
    return 1 + granule * std::lround(static_cast<double>(granules) * share * share);
  };
  std::string own = lines.front();
  for (int64_t line = firstOf(rank); line < firstOf(rank + 1); ++line)
    own += lines[line];
  return parseTable(own, options).merge(common);
}

const std::vector<Case> &allCases() {
  static const std::string table = makeTable();
  static const TableOptions matrix{.matrices = {{"X", {"x", "other"}}}};
  static const std::vector<Case> cases{
      {"regression", regression, table, matrix},
      {"hierarchy", hierarchy, table},
      {"mixture", mixture, table},
      {"dosing", dosing, table, {}, {}, 4},
      {"decay", decay, table, {}, {{"times", tensor({0.5, 2.0})}}},
      {"effects", effects, table},
      {"regime", regime, table},
      {"panel", panel, table, matrix},
  };
  return cases;
}

const Case &caseNamed(std::string_view name) {
  return *std::ranges::find(allCases(), name, &Case::name);
}

int worldRank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

int worldSize() {
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  return size;
}

std::string errorOf(const std::function<void()> &step) {
  try {
    step();
  } catch (const Error &error) {
    return error.what();
  }
  return "";
}

} // namespace ppl::test

/// Every rank runs every test, and so each must make the same collective calls.
int main(int argc, char **argv) {
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  MPI_Finalize();
  return status;
}
