// RUN: ppl-opt %s | ppl-opt | FileCheck %s

// CHECK-LABEL: ppl.model @version_left_out version 1 {
ppl.model @version_left_out {
}

// CHECK-LABEL: @numbers
ppl.model @numbers {
  // CHECK: Normal(loc = -3, scale = 0.1)
  %0 = ppl.dist Normal(loc = -3, scale = 0.1)
  // CHECK: Normal(loc = -0.0, scale = 1.0e-300)
  %1 = ppl.dist Normal(loc = -0.0, scale = 1.0e-300)
  // CHECK: Normal(loc = -9223372036854775807, scale = 0.30000000000000004)
  %2 = ppl.dist Normal(loc = -9223372036854775807, scale = 0.30000000000000004)
  // CHECK: interval(lower_bound = -inf, upper_bound = inf)
  %3 = ppl.support interval(lower_bound = -inf, upper_bound = 0x7FF0000000000000 : f64)
  // CHECK: Delta(v = 0x7FF8000000000000 : f64)
  %4 = ppl.dist Delta(v = 0x7FF8000000000000 : f64)
  // CHECK: mask = true)
  %5 = ppl.dist Masked(base = %0 : !ppl.dist, mask = true)
  // CHECK: batch_shape = [])
  %6 = ppl.dist Expanded(base = %0 : !ppl.dist, batch_shape = [])
}

// CHECK-LABEL: @clauses_in_any_order
ppl.model @clauses_in_any_order {
  %v = ppl.data "v" : tensor<3xf64>
  %b = ppl.data "b" : tensor<3xi1>
  %p = ppl.plate "p" size 3 dim -1
  %d = ppl.dist Normal(loc = 0.0, scale = 1.0)
  // CHECK: in %p observed(%v : tensor<3xf64>) scale(%v : tensor<3xf64>) mask(%b : tensor<3xi1>) :
  %y = ppl.sample "y" from %d mask(%b : tensor<3xi1>) observed(%v : tensor<3xf64>)
      scale(%v : tensor<3xf64>) in %p : tensor<3xf64>
  // CHECK: ppl.factor "f" (%v : tensor<3xf64>) in %p mask(%b : tensor<3xi1>)
  ppl.factor "f" (%v : tensor<3xf64>) mask(%b : tensor<3xi1>) in %p
}

// CHECK-LABEL: @slice_at_open_start
ppl.model @slice_at_open_start {
  %v = ppl.data "v" : tensor<?xf64>
  %a = ppl.data "a" : tensor<i64>
  %n = ppl.data "n" : tensor<i64>
  // CHECK: from %a length 2
  %0 = ppl.slice %v axis 0 from %a length 2 : tensor<?xf64> -> tensor<2xf64>
  // CHECK: from %a length %n
  %1 = ppl.slice %v axis 0 from %a length %n : tensor<?xf64> -> tensor<?xf64>
}

// CHECK-LABEL: @notes_for_other_tools
ppl.model @notes_for_other_tools {
  // CHECK: {my.unit = "kg"}
  %v = ppl.data "v" {my.unit = "kg"} : tensor<f64>
}
