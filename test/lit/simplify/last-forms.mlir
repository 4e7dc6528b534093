// What only a derivative needs goes once none will follow.
// RUN: ppl-opt %s --ppl-simplify | FileCheck %s --check-prefixes=CHECK,EARLY
// RUN: ppl-opt %s --ppl-simplify=sweeps=true | FileCheck %s --check-prefixes=CHECK,LAST

// where(a == 3, 3, detach(a)) => a
// CHECK-LABEL: @guards
// EARLY:       ppl.detach
// EARLY:       arith.select
// LAST:        ppl.output "r" %a :
ppl.model @guards {
  %a = ppl.input "a" : tensor<f64>
  %three = arith.constant dense<3.0> : tensor<f64>
  %fixed = ppl.detach %a : tensor<f64>
  %equal = arith.cmpf oeq, %fixed, %three : tensor<f64>
  %r = arith.select %equal, %three, %fixed : tensor<i1>, tensor<f64>
  ppl.output "r" %r : tensor<f64>
}

// where(b < a, -1, 1) (a - b) => -|a - b|
// CHECK-LABEL: @distance
// EARLY:       arith.select
// LAST-NOT:    arith.select
// LAST:        math.absf
ppl.model @distance {
  %a = ppl.input "a" : tensor<f64>
  %b = ppl.input "b" : tensor<f64>
  %minus = arith.constant dense<-1.0> : tensor<f64>
  %plus = arith.constant dense<1.0> : tensor<f64>
  %less = arith.cmpf olt, %b, %a : tensor<f64>
  %sign = arith.select %less, %minus, %plus : tensor<i1>, tensor<f64>
  %gap = arith.subf %a, %b : tensor<f64>
  %r = arith.mulf %sign, %gap : tensor<f64>
  ppl.output "r" %r : tensor<f64>
}

// sum(where(m, u w, 0)) => sum(where(m, w, 0)) u, or 0 if that sum is
// CHECK-LABEL: @factor_leaves_a_selection
// LAST:        %[[SOME:.+]] = arith.select %m, %w
// LAST-NEXT:   %[[SUM:.+]] = ppl.sum %[[SOME]]
// LAST-NEXT:   ppl.mul_or_zero %[[SUM]], %u
ppl.model @factor_leaves_a_selection {
  %m = ppl.data "m" : tensor<9xi1>
  %u = ppl.input "u" : tensor<f64>
  %w = ppl.input "w" : tensor<9xf64>
  %zero = arith.constant dense<0.0> : tensor<9xf64>
  %row = ppl.broadcast %u : tensor<f64> -> tensor<9xf64>
  %product = arith.mulf %row, %w : tensor<9xf64>
  %some = arith.select %m, %product, %zero : tensor<9xi1>, tensor<9xf64>
  %r = ppl.sum %some over [0] : tensor<9xf64> -> tensor<f64>
  ppl.output "r" %r : tensor<f64>
}

// (a < b)[1:] => a[1:] < b[1:]
// CHECK-LABEL: @slice_of_a_condition
// EARLY:       arith.cmpf {{.+}} : tensor<9xf64>
// LAST:        arith.cmpf {{.+}} : tensor<8xf64>
ppl.model @slice_of_a_condition {
  %a = ppl.input "a" : tensor<9xf64>
  %b = ppl.input "b" : tensor<9xf64>
  %less = arith.cmpf olt, %a, %b : tensor<9xf64>
  %r = ppl.slice %less axis 0 from 1 length 8 : tensor<9xi1> -> tensor<8xi1>
  ppl.output "r" %r : tensor<8xi1>
}

// CHECK-LABEL: @short_running_sum
// EARLY:       ppl.cumsum
// LAST-NOT:    ppl.cumsum
// LAST:        ppl.assemble
ppl.model @short_running_sum {
  %a = ppl.input "a" : tensor<3xf64>
  %r = ppl.cumsum %a axis 0 backwards : tensor<3xf64> -> tensor<3xf64>
  ppl.output "r" %r : tensor<3xf64>
}

// CHECK-LABEL: @running_sums_side_by_side
// EARLY:       ppl.cumsum
// LAST-NOT:    ppl.cumsum
// LAST:        ppl.recurrence backwards
// LAST:        ppl.yield next(%[[TOTAL:.+]] : tensor<5xf64>) outputs(%[[TOTAL]] :
ppl.model @running_sums_side_by_side {
  %a = ppl.input "a" : tensor<5x9xf64>
  %r = ppl.cumsum %a axis 1 backwards : tensor<5x9xf64> -> tensor<5x9xf64>
  ppl.output "r" %r : tensor<5x9xf64>
}

// CHECK-LABEL: @a_walk_is_a_running_sum
// EARLY:       ppl.recurrence
// LAST-NOT:    ppl.recurrence
// LAST:        ppl.cumsum
ppl.model @a_walk_is_a_running_sum {
  %u = ppl.input "u" : tensor<f64>
  %z = ppl.input "z" : tensor<50xf64>
  %r = ppl.recurrence (%c = %u : tensor<f64>, %x = %z : tensor<50xf64>) {
    %next = arith.addf %c, %x : tensor<f64>
    ppl.yield next(%next : tensor<f64>)
  } -> tensor<50xf64>
  ppl.output "r" %r : tensor<50xf64>
}
