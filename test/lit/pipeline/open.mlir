// With open lengths, the one loop takes its extent, and the row of a matrix its stride, from a formula.
// RUN: ppl-opt %s --ppl-compile="open=all width=1 until=loops data=%S/../declare-lengths/Inputs/data.json" \
// RUN:   --mlir-print-local-scope | ppl-opt --mlir-print-local-scope | FileCheck %s
// CHECK:      loop.kernel
// CHECK-SAME: open.prepared = affine_map<()[s0, s1] ->
// CHECK:      loop.for %{{.+}} < 256 attributes {open.extent = affine_map<()[s0] -> (s0)>}
// CHECK:      loop.for %{{.+}} < 2 attributes {open.extent = affine_map<()[s0, s1] -> (s1)>}
// CHECK:      loop.load {{.+}} {open.strides = affine_map<()[s0, s1] -> (s1, 1)>}

// RUN: ppl-opt %s --ppl-compile="open=all data=%S/../declare-lengths/Inputs/data.json" \
// RUN:   | FileCheck %s --check-prefix=TABLE
// TABLE: llvm.func @rows({{.+}} open.numbers =

ppl.model @rows {
  %m = ppl.data "m" : tensor<?x?xf64>
  %rows = ppl.size %m[0] : tensor<?x?xf64>
  %columns = ppl.size %m[1] : tensor<?x?xf64>
  %u = ppl.input "u" sizes(%columns) : tensor<?xf64>
  %each = ppl.broadcast %u sizes(%rows, %columns) : tensor<?xf64> -> tensor<?x?xf64>
  %terms = arith.mulf %m, %each : tensor<?x?xf64>
  %waves = math.sin %terms : tensor<?x?xf64>
  ppl.factor "f" (%waves : tensor<?x?xf64>)
}
