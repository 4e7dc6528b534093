// A later file overrides an earlier one.
// RUN: ppl-opt %s --ppl-specialize=data=%S/Inputs/data.json,%S/Inputs/later.json | FileCheck %s
// CHECK: ppl.input "u" : tensor<5xf64>

// RUN: not ppl-opt %s --ppl-specialize=data=%t.absent.json 2>&1 | FileCheck %s --check-prefix=ABSENT
// ABSENT: error: {{.*}}absent.json

ppl.model @files {
  %n = ppl.data "n" : tensor<i64>
  %u = ppl.input "u" sizes(%n) : tensor<?xf64>
}
