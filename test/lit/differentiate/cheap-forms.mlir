// RUN: ppl-opt %s --ppl-differentiate=plain=true --ppl-simplify=sweeps=true | FileCheck %s

// CHECK-LABEL: @a_power_and_its_slopes_share_one_logarithm
// CHECK-NOT:   math.powf
// CHECK:       math.log
// CHECK-NOT:   {{math.(powf|log)}}
// CHECK:       math.exp
// CHECK-NOT:   {{math.(powf|log|exp)}}
// CHECK:       ppl.output "y"
ppl.model @a_power_and_its_slopes_share_one_logarithm {
  %x = ppl.input "x" : tensor<f64>
  %y = ppl.input "y" : tensor<f64>
  %power = math.powf %x, %y : tensor<f64>
  ppl.objective %power : tensor<f64>
}

// CHECK-LABEL: @a_power_of_data_stays_exact
// CHECK:       math.powf %n, %n
ppl.model @a_power_of_data_stays_exact {
  %x = ppl.input "x" : tensor<f64>
  %n = ppl.data "n" : tensor<f64>
  %power = math.powf %n, %n : tensor<f64>
  %scaled = arith.mulf %power, %x : tensor<f64>
  ppl.objective %scaled : tensor<f64>
}

// CHECK-LABEL: @an_exponential_that_only_divides_is_inverted
// CHECK-NOT:   arith.divf
ppl.model @an_exponential_that_only_divides_is_inverted {
  %x = ppl.input "x" : tensor<f64>
  %y = ppl.input "y" : tensor<f64>
  %scale = math.exp %y : tensor<f64>
  %quotient = arith.divf %x, %scale : tensor<f64>
  ppl.objective %quotient : tensor<f64>
}
