// RUN: ppl-opt %s --ppl-specialize=data=%S/Inputs/data.json | FileCheck %s

// CHECK-LABEL: @shape_of_an_entry
// CHECK:       ppl.data "m" : tensor<2x3xf64>
// CHECK-NOT:   ppl.assume
// CHECK:       ppl.plate "rows" size 2 dim -1
// CHECK:       ppl.sample "z" {{.+}} : tensor<2xf64>
ppl.model @shape_of_an_entry {
  %normal = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %m = ppl.data "m" : tensor<?x?xf64>
  %count = ppl.size %m[0] : tensor<?x?xf64>
  %rows = ppl.plate "rows" size %count dim -1
  %z = ppl.sample "z" from %normal in %rows : tensor<?xf64>
}

// CHECK-LABEL: @number_that_gives_a_size
// CHECK:       %[[TWICE:.+]] = arith.addi %n, %n
// CHECK:       ppl.assume %[[TWICE]] : tensor<i64> is dense<6>
// CHECK:       ppl.input "u" : tensor<6xf64>
ppl.model @number_that_gives_a_size {
  %n = ppl.data "n" : tensor<i64>
  %twice = arith.addi %n, %n : tensor<i64>
  %u = ppl.input "u" sizes(%twice) : tensor<?xf64>
}

// CHECK-LABEL: @other_numbers_stay_data
// CHECK-NOT:   ppl.assume
// CHECK:       ppl.factor "f" (%s : tensor<f64>)
ppl.model @other_numbers_stay_data {
  %s = ppl.data "s" : tensor<f64>
  ppl.factor "f" (%s : tensor<f64>)
}

// CHECK-LABEL: @open_rank
// CHECK:       mask(%b : tensor<3xi1>)
ppl.model @open_rank {
  %v = ppl.data "v" : tensor<3xf64>
  %b = ppl.data "b" : tensor<*xi1>
  ppl.factor "f" (%v : tensor<3xf64>) mask(%b : tensor<*xi1>)
}

// CHECK-LABEL: @assumption_that_holds
// CHECK:       ppl.assume %n : tensor<i64> is dense<3>
ppl.model @assumption_that_holds {
  %n = ppl.data "n" : tensor<i64>
  ppl.assume %n : tensor<i64> is dense<3> : tensor<i64>
}
