#pragma once

#include "ppl/Data/Names.h"
#include "ppl/Inference/Draws.h"

namespace ppl {

struct SummaryOptions {
  /// Those of the quantiles, each from 0 to 1.
  std::vector<double> probabilities = {0.05, 0.5, 0.95};
  /// Those that get rows, or by default all. The warnings cover the others too. A name that the
  /// draws lack is an ErrorKind::MissingKey.
  Names sites = {};
};

/// What draws say of each element of each site, and whether to trust them.
struct Summary {
  /// The last four numbers are those of diagnose(). They are NaN for an element
  /// that is constant, or not finite in some draw.
  struct Row {
    /// "mu", "beta[2,0]" with indices from 0, or "alpha[Oslo]" where an axis has labels.
    std::string name;
    std::string site;
    /// The position within one draw of the site, in row-major order.
    int64_t element = 0;
    double mean = 0;
    double sd = 0;
    /// One for each of Summary::probabilities.
    std::vector<double> quantiles;
    /// The Monte Carlo standard error of the mean.
    double mcse = 0;
    double essBulk = 0;
    double essTail = 0;
    double rHat = 0;
  };

  struct Warning {
    /// Later releases may add to the end of the list.
    enum class Kind : uint8_t {
      Stopped,
      /// Too few draws or chains to tell whether they have mixed.
      Unchecked,
      Divergences,
      RHat,
      LowEss,
      LowEBfmi,
      TreeDepth,
      NotFinite,
      /// Some sites drift without bound, as they do if the posterior has no finite mass.
      Improper,
      /// odeint(), solveRoot() or integrate() has failed at points that the sampler tried.
      FailedSolves,
    };

    Kind kind;
    /// What is wrong, what follows from it, and what to try.
    std::string message;
  };

  /// The row with this name. An absent one is an ErrorKind::MissingKey.
  const Row &operator[](const Key &name) const;
  bool has(Warning::Kind kind) const;

  /// A table, the notes and the warnings. Of more rows than `maxRows`, it shows those of each site
  /// that mix worst.
  std::string str(size_t maxRows = 40) const;

  /// The number of draws in each chain.
  std::vector<int64_t> chainSizes;
  std::vector<double> probabilities;
  std::vector<Row> rows;
  std::vector<Warning> warnings;
  /// What NUTS did beyond its plain form, such as each rewrite of the model, in a sentence each.
  std::vector<std::string> notes = {};
};

/// Means, standard deviations and quantiles use every draw. The diagnostics need chains of one
/// length, so after a stop they use the most draws that can be cut to that form. Two chains with
/// the same draws, which would count twice, are an ErrorKind::BadData.
Summary summary(const Draws &draws, const SummaryOptions &options = {});

/// Prints Summary::str().
std::ostream &operator<<(std::ostream &stream, const Summary &summary);

} // namespace ppl
