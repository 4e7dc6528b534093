// RUN: ppl-opt %s --ppl-specialize="open=all data=%S/../declare-lengths/Inputs/data.json" \
// RUN:   | FileCheck %s --check-prefixes=CHECK,ALL
// RUN: ppl-opt %s --ppl-specialize="open=major data=%S/../declare-lengths/Inputs/data.json" \
// RUN:   | FileCheck %s --check-prefixes=CHECK,MAJOR

// CHECK-LABEL: @short_axis
// ALL:         ppl.data "m" : tensor<?x?xf64>
// MAJOR-SAME:  "the length of axis 1 of 'm' must stay 2, since it is short"
// MAJOR:       ppl.data "m" : tensor<?x2xf64>
ppl.model @short_axis {
  %m = ppl.data "m" : tensor<?x?xf64>
}

// CHECK-LABEL: @taken_as_a_number
// CHECK-SAME:  "the length of axis 0 of 'x' must stay 4, since the model took it as a number at
// CHECK:       ppl.data "x" : tensor<4xf64>
ppl.model @taken_as_a_number {
  %x = ppl.data "x" : tensor<?xf64>
  %n = ppl.size %x[0] : tensor<?xf64>
  ppl.assume %n : tensor<i64> is dense<4> : tensor<i64>
}

// CHECK-LABEL: @one_that_broadcasts
// CHECK-SAME:  "the length of axis 0 of 'one' must stay 1, since a size of 1 broadcasts at
// CHECK:       ppl.broadcast %one sizes(%{{.+}}) : tensor<1xf64> -> tensor<?xf64>
ppl.model @one_that_broadcasts {
  %one = ppl.data "one" : tensor<?xf64>
  %n = ppl.data "n" : tensor<i64>
  %all = ppl.broadcast %one sizes(%n) : tensor<?xf64> -> tensor<?xf64>
  ppl.factor "f" (%all : tensor<?xf64>)
}

// CHECK-LABEL: @carried
// CHECK-SAME:  "the length of axis 0 of 'steps' must stay 3, since it sizes what the scan at
// CHECK:       ppl.scan %{{.+}} < %n carrying(%{{.+}} = %steps : tensor<3xf64>)
ppl.model @carried {
  %steps = ppl.data "steps" : tensor<?xf64>
  %n = ppl.data "n" : tensor<i64>
  ppl.scan %t < %n carrying(%level = %steps : tensor<?xf64>) {
    %next = arith.addf %level, %level : tensor<?xf64>
    ppl.factor "f" (%next : tensor<?xf64>)
    ppl.yield next(%next : tensor<?xf64>)
  }
}
