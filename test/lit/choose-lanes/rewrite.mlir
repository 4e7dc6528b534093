// How many lanes a loop gets is a matter of tuning, so only the choice of loop is checked.

// RUN: ppl-opt %s --ppl-choose-lanes=width=8 | FileCheck %s
// RUN: ppl-opt %s --ppl-choose-lanes=width=4 | FileCheck %s
// RUN: ppl-opt %s --ppl-choose-lanes=width=1 | FileCheck %s --check-prefix=SCALAR
// SCALAR-NOT: {{ lanes }}

// RUN: not ppl-opt %s --ppl-choose-lanes=width=3 2>&1 | FileCheck %s --check-prefix=WIDTH
// WIDTH: error: the vector width must be 1, 2, 4, 8 or 16

// A sum across the lanes has an accumulator for each, which are folded afterwards.
// CHECK-LABEL: @tall
// CHECK:       %[[PARTS:.+]] = loop.local for add lanes
// CHECK:       loop.for %{{.+}} < 1000 lanes
// CHECK:       loop.for %{{.+}} < 3 unrolled
// CHECK:       loop.store %{{.+}}, %[[PARTS]][0] by add
// CHECK:       loop.fold %[[PARTS]][0]
loop.kernel @tall inputs 3 outputs 0 {
  %beta = loop.input at 0 : memref<3xf64>
  %X = loop.data "X" from 0 extents [3000] strides [1] : memref<3000xf64>
  %total = loop.local for add : memref<1xf64>
  loop.for %row < 1000 {
    loop.for %column < 3 {
      %x = loop.load %X[0 + 3 * %row + 1 * %column] : memref<3000xf64>
      %b = loop.load %beta[0 + 1 * %column] : memref<3xf64>
      %term = arith.mulf %x, %b : f64
      loop.store %term, %total[0] by add : memref<1xf64>
    }
  }
  %result = loop.load %total[0] : memref<1xf64>
  loop.return %result
}

// CHECK-LABEL: @wide
// CHECK:       loop.for %{{.+}} < 2 {{(unrolled |abreast 2 )?}}{
// CHECK:       loop.for %{{.+}} < 1000 lanes
loop.kernel @wide inputs 1000 outputs 0 {
  %beta = loop.input at 0 : memref<1000xf64>
  %X = loop.data "X" from 0 extents [2000] strides [1] : memref<2000xf64>
  %total = loop.local for add : memref<1xf64>
  loop.for %row < 2 {
    loop.for %column < 1000 {
      %x = loop.load %X[0 + 1000 * %row + 1 * %column] : memref<2000xf64>
      %b = loop.load %beta[0 + 1 * %column] : memref<1000xf64>
      %term = arith.mulf %x, %b : f64
      loop.store %term, %total[0] by add : memref<1xf64>
    }
  }
  %result = loop.load %total[0] : memref<1xf64>
  loop.return %result
}

// CHECK-LABEL: @rows_share_their_columns
// CHECK:       loop.for %{{.+}} < 50 abreast
// CHECK:       loop.for %{{.+}} < 1000 lanes
loop.kernel @rows_share_their_columns inputs 50000 outputs 0 {
  %matrix = loop.input at 0 : memref<50000xf64>
  %sums = loop.local for add : memref<1000xf64>
  loop.for %row < 50 {
    loop.for %column < 1000 {
      %x = loop.load %matrix[0 + 1000 * %row + 1 * %column] : memref<50000xf64>
      loop.store %x, %sums[0 + 1 * %column] by add : memref<1000xf64>
    }
  }
  %result = loop.load %sums[0] : memref<1000xf64>
  loop.return %result
}

// CHECK-LABEL: @scatter
// CHECK:       loop.for %{{.+}} < 1000 lanes 4 spread {
loop.kernel @scatter inputs 1000 outputs 0 {
  %input = loop.input at 0 : memref<1000xf64>
  %index = loop.data "index" from 0 extents [1000] strides [1] : memref<1000xi64>
  %sums = loop.local for add : memref<1000xf64>
  loop.for %i < 1000 {
    %at = loop.load %index[0 + 1 * %i] : memref<1000xi64>
    %x = loop.load %input[0 + 1 * %at] : memref<1000xf64>
    %y = math.absf %x : f64
    %z = arith.mulf %x, %y : f64
    loop.store %z, %sums[0 + 1 * %at] by add : memref<1000xf64>
    %w = math.absf %z : f64
    loop.store %w, %sums[0] by add : memref<1000xf64>
  }
  %result = loop.load %sums[0] : memref<1000xf64>
  loop.return %result
}

// CHECK-LABEL: @sequential_loop_keeps_its_order
// CHECK:       loop.for %{{.+}} < 1000 sequential {
// CHECK-NEXT:  loop.for %{{.+}} < 64 lanes
loop.kernel @sequential_loop_keeps_its_order inputs 0 outputs 64 {
  %carry = loop.output at 0 : memref<64xf64>
  %zero = arith.constant 0.0 : f64
  loop.for %t < 1000 sequential {
    loop.for %i < 64 {
      %x = loop.load %carry[0 + 1 * %i] : memref<64xf64>
      %y = math.exp %x : f64
      loop.store %y, %carry[0 + 1 * %i] : memref<64xf64>
    }
  }
  loop.return %zero
}

// Each step waits for the last, so the lanes take several registers.
// CHECK-LABEL: @lanes_round_a_sequential_loop
// CHECK:       loop.for %{{.+}} < 48 lanes {{12|16|24|32|48}}
// CHECK-NEXT:  loop.local lanes
// CHECK:       loop.for %{{.+}} < 1000 sequential {
loop.kernel @lanes_round_a_sequential_loop inputs 48 outputs 48 {
  %input = loop.input at 0 : memref<48xf64>
  %output = loop.output at 0 : memref<48xf64>
  %zero = arith.constant 0.0 : f64
  loop.for %i < 48 {
    %carry = loop.local : memref<1xf64>
    %rate = loop.load %input[0 + 1 * %i] : memref<48xf64>
    loop.store %zero, %carry[0] : memref<1xf64>
    loop.for %t < 1000 sequential {
      %x = loop.load %carry[0] : memref<1xf64>
      %square = arith.mulf %x, %x : f64
      %next = arith.addf %square, %rate : f64
      loop.store %next, %carry[0] : memref<1xf64>
    }
    %last = loop.load %carry[0] : memref<1xf64>
    loop.store %last, %output[0 + 1 * %i] : memref<48xf64>
  }
  loop.return %zero
}

// CHECK-LABEL: @a_local_turns_to_suit_the_lanes
// CHECK:       %[[TABLE:.+]] = loop.local : memref<3000xf64>
// CHECK:       loop.for %[[ROW:.+]] < 1000 lanes
// CHECK:       loop.for %[[COLUMN:.+]] < 3
// CHECK:       loop.store %{{.+}}, %[[TABLE]][0 + 1 * %[[ROW]] + 1000 * %[[COLUMN]]]
loop.kernel @a_local_turns_to_suit_the_lanes inputs 1000 outputs 1000 {
  %input = loop.input at 0 : memref<1000xf64>
  %output = loop.output at 0 : memref<1000xf64>
  %table = loop.local : memref<3000xf64>
  loop.for %row < 1000 {
    %x = loop.load %input[0 + 1 * %row] : memref<1000xf64>
    %y = math.exp %x : f64
    loop.for %column < 3 {
      loop.store %y, %table[0 + 3 * %row + 1 * %column] : memref<3000xf64>
    }
  }
  loop.for %row < 1000 {
    %sum = loop.local for add : memref<1xf64>
    loop.for %column < 3 {
      %x = loop.load %table[0 + 3 * %row + 1 * %column] : memref<3000xf64>
      loop.store %x, %sum[0] by add : memref<1xf64>
    }
    %total = loop.load %sum[0] : memref<1xf64>
    loop.store %total, %output[0 + 1 * %row] : memref<1000xf64>
  }
  %zero = arith.constant 0.0 : f64
  loop.return %zero
}

// CHECK-LABEL: @short_rows_are_joined
// CHECK:       loop.for %{{.+}} < 3000 lanes
// CHECK-NOT:   loop.for
loop.kernel @short_rows_are_joined inputs 3000 outputs 3000 {
  %input = loop.input at 0 : memref<3000xf64>
  %output = loop.output at 0 : memref<3000xf64>
  loop.for %row < 1000 {
    loop.for %column < 3 {
      %x = loop.load %input[0 + 3 * %row + 1 * %column] : memref<3000xf64>
      loop.store %x, %output[0 + 3 * %row + 1 * %column] : memref<3000xf64>
    }
  }
  %zero = arith.constant 0.0 : f64
  loop.return %zero
}
