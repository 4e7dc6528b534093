// RUN: ppl-opt %s --ppl-multiply-logs | FileCheck %s
// RUN: ppl-opt %s --ppl-multiply-logs --ppl-choose-lanes | FileCheck %s --check-prefix=LANES
// RUN: ppl-opt %s --ppl-multiply-logs --ppl-choose-lanes --ppl-plan-memory --ppl-lower-loops \
// RUN:   | FileCheck %s --check-prefix=LOWERED

// CHECK-LABEL: @scaled_among_other_terms
// CHECK:       %[[SUM:.+]] = loop.local for add
// CHECK:       %[[LOGS:.+]] = loop.local for log :
// CHECK-NEXT:  loop.for
// CHECK-NEXT:  loop.for
// CHECK-NEXT:  %[[X:.+]] = loop.load
// CHECK-NEXT:  loop.store %[[X]], %[[LOGS]][0] by log
// CHECK-NEXT:  loop.store %[[X]], %[[SUM]][0] by add
// CHECK:       %[[TOTAL:.+]] = loop.load %[[LOGS]][0]
// CHECK-NEXT:  %[[SCALE:.+]] = arith.constant -2.0
// CHECK-NEXT:  %[[SCALED:.+]] = arith.mulf %[[SCALE]], %[[TOTAL]]
// CHECK-NEXT:  loop.store %[[SCALED]], %[[SUM]][0] by add

// LANES-LABEL: @scaled_among_other_terms
// LANES:       %[[LOGS:.+]] = loop.local for log lanes
// LANES:       loop.fold %[[LOGS]][0]

// LOWERED-LABEL: @scaled_among_other_terms
// LOWERED-NOT:   math.log
// LOWERED:       llvm.intr.expect
// LOWERED-NEXT:  scf.if
// LOWERED:       math.log
loop.kernel @scaled_among_other_terms inputs 3000 outputs 0 {
  %input = loop.input at 0 : memref<3000xf64>
  %sum = loop.local for add : memref<1xf64>
  %two = arith.constant 2.0 : f64
  loop.for %k < 3 {
    loop.for %i < 1000 {
      %x = loop.load %input[0 + 1000 * %k + 1 * %i] : memref<3000xf64>
      %log = math.log %x : f64
      %twice = arith.mulf %two, %log : f64
      %term = arith.subf %x, %twice : f64
      loop.store %term, %sum[0] by add : memref<1xf64>
    }
  }
  %result = loop.load %sum[0] : memref<1xf64>
  loop.return %result
}

// CHECK-LABEL: @selected_softplus
// CHECK-NOT:   ppl.softplus
// CHECK:       %[[SEEN:.+]] = arith.cmpf ord
// CHECK:       %[[DECAY:.+]] = math.exp
// CHECK:       %[[FACTOR:.+]] = arith.select %[[SEEN]], %[[DECAY]]
// CHECK:       loop.store %[[FACTOR]], %{{.+}}[0] by log1p
loop.kernel @selected_softplus inputs 1000 outputs 0 {
  %input = loop.input at 0 : memref<1000xf64>
  %sum = loop.local for add : memref<1xf64>
  %zero = arith.constant 0.0 : f64
  loop.for %i < 1000 {
    %x = loop.load %input[0 + 1 * %i] : memref<1000xf64>
    %seen = arith.cmpf ord, %x, %x : f64
    %softplus = ppl.softplus %x : f64
    %term = arith.select %seen, %softplus, %zero : f64
    loop.store %term, %sum[0] by add : memref<1xf64>
  }
  %result = loop.load %sum[0] : memref<1xf64>
  loop.return %result
}

// One has a weight, one is also written out, and one has few terms.
// CHECK-LABEL:   @left_alone
// CHECK-NOT:     for log
// CHECK-COUNT-3: math.log
loop.kernel @left_alone inputs 1000 outputs 1000 {
  %input = loop.input at 0 : memref<1000xf64>
  %output = loop.output at 0 : memref<1000xf64>
  %sum = loop.local for add : memref<1xf64>
  loop.for %i < 1000 {
    %x = loop.load %input[0 + 1 * %i] : memref<1000xf64>
    %log = math.log %x : f64
    %weighted = arith.mulf %x, %log : f64
    loop.store %weighted, %sum[0] by add : memref<1xf64>
    %kept = math.log1p %x : f64
    loop.store %kept, %sum[0] by add : memref<1xf64>
    loop.store %kept, %output[0 + 1 * %i] : memref<1000xf64>
  }
  loop.for %i < 8 {
    %x = loop.load %input[0 + 1 * %i] : memref<1000xf64>
    %log = math.log %x : f64
    loop.store %log, %sum[0] by add : memref<1xf64>
  }
  %result = loop.load %sum[0] : memref<1xf64>
  loop.return %result
}

// CHECK-LABEL: @in_a_sequential_loop
// CHECK:       loop.for %{{.+}} sequential
// CHECK:       by log
// CHECK:       loop.for %{{.+}} sequential
// CHECK-NOT:   by log
// CHECK:       math.log
loop.kernel @in_a_sequential_loop inputs 1000 outputs 1000 {
  %input = loop.input at 0 : memref<1000xf64>
  %output = loop.output at 0 : memref<1000xf64>
  %sum = loop.local for add : memref<1xf64>
  loop.for %t < 1000 sequential {
    %x = loop.load %input[0 + 1 * %t] : memref<1000xf64>
    %log = math.log %x : f64
    loop.store %log, %sum[0] by add : memref<1xf64>
  }
  // This one reads its running sum.
  loop.for %t < 1000 sequential {
    %x = loop.load %input[0 + 1 * %t] : memref<1000xf64>
    %log = math.log %x : f64
    loop.store %log, %sum[0] by add : memref<1xf64>
    %running = loop.load %sum[0] : memref<1xf64>
    loop.store %running, %output[0 + 1 * %t] : memref<1000xf64>
  }
  %result = loop.load %sum[0] : memref<1xf64>
  loop.return %result
}
