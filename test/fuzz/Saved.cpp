// What pplc writes and reads back: parameters, which are JSON, and draws.

#include "Fuzz.h"

#include "ppl/Effects/ParamStore.h"
#include "ppl/Report/StanCsv.h"
#include "ppl/Report/Summary.h"

void ppl::test::fuzz(std::string_view bytes) {
  if (bytes.starts_with('{')) {
    const ParamStore store = ParamStore::load(fileOf(bytes));
    for (const std::string &name : store.names())
      store[name].toVector();
  } else {
    summary(loadDraws(fileOf(bytes), {.partial = true})).str();
  }
}
