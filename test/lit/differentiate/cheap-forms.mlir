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

// CHECK-LABEL: @a_pick_from_short_rows_needs_no_scatter
// CHECK-NOT:   ppl.scatter_add
ppl.model @a_pick_from_short_rows_needs_no_scatter {
  %x = ppl.input "x" : tensor<100x4xf64>
  %k = ppl.data "k" : tensor<100x1xi64>
  %picked = ppl.gather %x[%k] axis 1 : tensor<100x4xf64>[tensor<100x1xi64>] -> tensor<100x1xf64>
  %waves = math.sin %picked : tensor<100x1xf64>
  %total = ppl.sum %waves over [0, 1] : tensor<100x1xf64> -> tensor<f64>
  ppl.objective %total : tensor<f64>
}

// CHECK-LABEL: @short_chains_are_a_recurrence
// CHECK-NOT:   ppl.kernel
// CHECK:       ppl.recurrence
// CHECK-NOT:   ppl.kernel
// CHECK:       ppl.recurrence backwards
// CHECK-NOT:   ppl.kernel
ppl.model @short_chains_are_a_recurrence {
  %e = ppl.input "e" : tensor<8x2x9xf64>
  %t = ppl.input "t" : tensor<8x2x2x1xf64>
  %eg = arith.constant dense<1.0> : tensor<8x2x9xf64>
  %tg = arith.constant dense<1.0> : tensor<8x2x2x1xf64>
  %each = ppl.chain %e gated %eg, %t gated %tg : tensor<8x2x9xf64>, tensor<8x2x9xf64>,
      tensor<8x2x2x1xf64>, tensor<8x2x2x1xf64> -> tensor<8xf64>
  %total = ppl.sum %each over [0] : tensor<8xf64> -> tensor<f64>
  ppl.objective %total : tensor<f64>
}
