// Only the running sum needs a loop. The square is taken before it, and the carry that merely
// holds the last element is a shift.
// RUN: ppl-opt %s --ppl-flatten-scans | FileCheck %s --implicit-check-not=ppl.scan
// CHECK: arith.mulf %{{.+}} : tensor<9xf64>
// CHECK: ppl.recurrence (%[[SUM:.+]] = %{{.+}} : tensor<f64>, %[[X:.+]] = %{{.+}} : tensor<9xf64>) {
// CHECK-NEXT: %[[NEXT:.+]] = arith.addf %[[SUM]], %[[X]] : tensor<f64>
// CHECK-NEXT: ppl.yield next(%[[NEXT]] : tensor<f64>)
// CHECK: ppl.assemble {{.+}} tensor<1xf64>, tensor<8xf64> -> tensor<9xf64>
// CHECK: ppl.factor "f" (%{{.+}} : tensor<9xf64>)

// RUN: ppl-opt %s --ppl-flatten-scans | ppl-opt | FileCheck %s
// RUN: not ppl-opt %s --ppl-sum-factors 2>&1 | FileCheck %s --check-prefix=EARLY
// EARLY: this pass needs a model without scans; run --ppl-flatten-scans first
// RUN: not ppl-opt %S/../Inputs/chain.mlir --ppl-flatten-scans 2>&1 | FileCheck %s --check-prefix=LATE
// LATE: site 'z': only factors can leave a scan; run --ppl-expand-densities first

ppl.model @cycles {
  %x = ppl.input "x" : tensor<9xf64>
  %zero = arith.constant dense<0.0> : tensor<f64>
  ppl.scan %t < 9 carrying(%sum = %zero : tensor<f64>, %last = %zero : tensor<f64>) {
    %at = ppl.reshape %t : tensor<i64> -> tensor<1xi64>
    %picked = ppl.gather %x[%at] axis 0 : tensor<9xf64>[tensor<1xi64>] -> tensor<1xf64>
    %now = ppl.reshape %picked : tensor<1xf64> -> tensor<f64>
    %square = arith.mulf %now, %now : tensor<f64>
    %more = arith.addf %sum, %square : tensor<f64>
    %term = arith.subf %sum, %last : tensor<f64>
    ppl.factor "f" (%term : tensor<f64>)
    ppl.yield next(%more, %now : tensor<f64>, tensor<f64>)
  }
}
