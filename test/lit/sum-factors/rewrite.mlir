// RUN: ppl-opt %s --ppl-sum-factors --ppl-simplify | FileCheck %s --implicit-check-not=ppl.factor

// CHECK-LABEL: @two_factors
// CHECK:       %[[SUM:.+]] = ppl.sum %w over [0]
// CHECK:       %[[TOTAL:.+]] = arith.addf %u, %[[SUM]]
// CHECK:       ppl.objective %[[TOTAL]]
ppl.model @two_factors {
  %u = ppl.input "u" : tensor<f64>
  %w = ppl.input "w" : tensor<3xf64>
  ppl.factor "f" (%u : tensor<f64>)
  ppl.factor "g" (%w : tensor<3xf64>)
}

// CHECK-LABEL: @term_that_does_not_vary_along_its_plate
// CHECK-NOT:   ppl.sum
// CHECK:       %[[SIZE:.+]] = arith.constant dense<1.000000e+03>
// CHECK:       %[[TOTAL:.+]] = arith.mulf %[[SIZE]], %u
// CHECK:       ppl.objective %[[TOTAL]]
ppl.model @term_that_does_not_vary_along_its_plate {
  %u = ppl.input "u" : tensor<f64>
  %p = ppl.plate "p" size 1000 dim -1
  ppl.factor "f" (%u : tensor<f64>) in %p
}

// CHECK-LABEL: @scalar_scale_is_outside_the_sum
// CHECK:       %[[SUM:.+]] = ppl.sum %w
// CHECK:       arith.mulf %s, %[[SUM]] : tensor<f64>
ppl.model @scalar_scale_is_outside_the_sum {
  %s = ppl.data "s" : tensor<f64>
  %w = ppl.input "w" : tensor<3xf64>
  ppl.factor "f" (%w : tensor<3xf64>) scale(%s : tensor<f64>)
}

// CHECK-LABEL: @mask_selects_after_the_scale
// CHECK:       %[[SCALED:.+]] = arith.mulf %w, %v
// CHECK:       %[[KEPT:.+]] = arith.select %b, %[[SCALED]],
// CHECK:       ppl.sum %[[KEPT]]
ppl.model @mask_selects_after_the_scale {
  %v = ppl.data "v" : tensor<3xf64>
  %b = ppl.data "b" : tensor<3xi1>
  %w = ppl.input "w" : tensor<3xf64>
  ppl.factor "f" (%w : tensor<3xf64>) scale(%v : tensor<3xf64>) mask(%b : tensor<3xi1>)
}

// CHECK-LABEL: @objective_is_added
// CHECK:       %[[TOTAL:.+]] = arith.addf %s, %u
// CHECK:       ppl.objective %[[TOTAL]]
ppl.model @objective_is_added {
  %s = ppl.data "s" : tensor<f64>
  %u = ppl.input "u" : tensor<f64>
  ppl.objective %s : tensor<f64>
  ppl.factor "f" (%u : tensor<f64>)
}

// CHECK-LABEL: @empty_plate
// CHECK:       %[[ZERO:.+]] = arith.constant dense<0.000000e+00>
// CHECK:       ppl.objective %[[ZERO]]
ppl.model @empty_plate {
  %u = ppl.input "u" : tensor<f64>
  %p = ppl.plate "p" size 0 dim -1
  ppl.factor "f" (%u : tensor<f64>) in %p
}
