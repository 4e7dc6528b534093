// Tables, as they come and with the options that the length of the input picks.

#include "Fuzz.h"

#include "ppl/Data/Table.h"

void ppl::test::fuzz(std::string_view bytes) {
  TableOptions options;
  if (bytes.size() % 4 == 1)
    options = {.decimalMark = ',', .headerRow = 2, .separator = ';'};
  else if (bytes.size() % 4 == 2)
    options = {.labelColumns = {"g"}, .matrices = {{"X", {"x", "n"}}}};
  const Data data = parseTable(bytes, options);
  data.toJson();
  parseTable(bytes, {.labelsFrom = data})["x"];
}
