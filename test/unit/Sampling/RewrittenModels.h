#pragma once

// Small models, of which each calls for one rewrite of its coordinates or for several.

#include "JIT/Support.h"

namespace ppl::test {

struct RewrittenModel {
  std::string name;
  /// Its site "y" is to be observed.
  void (*model)(const Data &);
  /// A part of each note that the rewrites give, in order.
  std::vector<std::string> notes;

  /// A draw of all sites from the prior.
  Data simulate(uint64_t seed) const;
  /// Takes "y" from the data.
  void observed(const Data &data) const;
  CompiledModel compiled(const Data &sites) const;
};

inline std::ostream &operator<<(std::ostream &stream, const RewrittenModel &model) {
  return stream << model.name;
}

/// One for each kind of rewrite.
const std::vector<RewrittenModel> &basicModels();
/// Those again, and the ways in which they meet other features.
const std::vector<RewrittenModel> &allModels();

} // namespace ppl::test
