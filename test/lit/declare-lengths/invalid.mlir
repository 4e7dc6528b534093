// RUN: not ppl-opt %s --ppl-declare-lengths=data=%S/Inputs/data.json \
// RUN:   --ppl-declare-lengths=data=%S/Inputs/data.json 2>&1 | FileCheck %s --check-prefix=TWICE
// TWICE: error: the model has declared its lengths already

// RUN: not ppl-opt %s --ppl-sum-factors 2>&1 | FileCheck %s --check-prefix=NEVER
// NEVER: error: a size is open; run --ppl-specialize with the data first

ppl.model @open {
  %x = ppl.data "x" : tensor<?xf64>
  ppl.factor "f" (%x : tensor<?xf64>)
}
