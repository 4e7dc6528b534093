#include "Models.h"

namespace ppl::bench {

const ModelTable &models() {
  static const ModelTable table = [] {
    ModelTable all;
    for (ModelTable kind :
         {biology(), curves(), dynamics(), everyday(), fields(), funnels(), hierarchies(),
          mixtures(), posteriors(), regressions(), series(), studies(), untuned()})
      all.merge(kind);
    return all;
  }();
  return table;
}

} // namespace ppl::bench
