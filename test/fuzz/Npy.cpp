// NumPy's arrays.

#include "Fuzz.h"

#include "ppl/Data/Table.h"

void ppl::test::fuzz(std::string_view bytes) { loadArray(fileOf(bytes)).toVector(); }
