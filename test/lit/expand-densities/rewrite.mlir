// RUN: ppl-opt %s --ppl-expand-densities | FileCheck %s --implicit-check-not=ppl.sample

// CHECK-LABEL: @formula
// CHECK:       %[[POSITIVE:.+]] = arith.cmpf olt, %{{.+}}, %s
// CHECK:       ppl.check parameter "Exponential: rate must be positive" at "y" %[[POSITIVE]]
// CHECK:       %[[LOG:.+]] = math.log %s
// CHECK:       %[[PRODUCT:.+]] = arith.mulf %s, %u
// CHECK:       %[[TERM:.+]] = arith.subf %[[LOG]], %[[PRODUCT]]
// CHECK:       ppl.factor "y" (%[[TERM]] : tensor<f64>)
ppl.model @formula {
  %s = ppl.data "s" : tensor<f64>
  %u = ppl.input "u" : tensor<f64>
  %d = ppl.dist Exponential(rate = %s : tensor<f64>)
  %y = ppl.sample "y" from %d replayed(%u : tensor<f64>) trusted : tensor<f64>
}

// CHECK-LABEL: @constant_parameters_need_no_check
// CHECK-NOT:   ppl.check
// CHECK:       ppl.factor "y"
ppl.model @constant_parameters_need_no_check {
  %normal = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %u = ppl.input "u" : tensor<f64>
  %y = ppl.sample "y" from %normal replayed(%u : tensor<f64>) trusted : tensor<f64>
}

// CHECK-LABEL: @observation_is_checked
// CHECK:       ppl.check value "Exponential: the value must be in the support{{.*}}" at "y" {{.+}} of %v :
ppl.model @observation_is_checked {
  %v = ppl.data "v" : tensor<3xf64>
  %d = ppl.dist Exponential(rate = 1.0)
  %y = ppl.sample "y" from %d observed(%v : tensor<3xf64>) : tensor<3xf64>
}

// CHECK-LABEL: @replayed_value_gives_minus_infinity
// CHECK-NOT:   ppl.check
// CHECK:       dense<0xFFF0000000000000>
// CHECK:       %[[TERM:.+]] = arith.select
// CHECK:       ppl.factor "y" (%[[TERM]] :
ppl.model @replayed_value_gives_minus_infinity {
  %s = ppl.data "s" : tensor<f64>
  %d = ppl.dist Exponential(rate = 1.0)
  %y = ppl.sample "y" from %d replayed(%s : tensor<f64>) : tensor<f64>
}

// CHECK-LABEL: @plates_scales_and_masks_stay
// CHECK:       ppl.check scale "a scale must be positive and finite" at "y" {{.+}} of %s :
// CHECK:       ppl.factor "y" {{.+}} in %p scale(%s : tensor<f64>) mask(%b : tensor<3xi1>)
ppl.model @plates_scales_and_masks_stay {
  %s = ppl.data "s" : tensor<f64>
  %v = ppl.data "v" : tensor<3xf64>
  %b = ppl.data "b" : tensor<3xi1>
  %normal = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %p = ppl.plate "p" size 3 dim -1
  %y = ppl.sample "y" from %normal in %p observed(%v : tensor<3xf64>)
      scale(%s : tensor<f64>) mask(%b : tensor<3xi1>) : tensor<3xf64>
}

// CHECK-LABEL: @deterministic_site_goes
// CHECK-NOT:   ppl.deterministic
// CHECK:       ppl.factor "f" (%u : tensor<f64>)
ppl.model @deterministic_site_goes {
  %u = ppl.input "u" : tensor<f64>
  %copy = ppl.deterministic "copy" (%u : tensor<f64>) : tensor<f64>
  ppl.factor "f" (%copy : tensor<f64>)
}
