// RUN: ppl-opt %s --ppl-pack-data | FileCheck %s

// 100 rows make 13 blocks of 8, and each block holds its 5 columns one after another.
// CHECK-LABEL: @lanes_on_rows
// CHECK-NEXT:  %[[PACKED:.+]] = loop.data "X" from 0 extents [13, 5, 8] strides [40, 1, 5] : memref<520xf64>
// CHECK-NOT:   loop.data
// CHECK:       loop.for %[[ROW:.+]] < 100
// CHECK:       loop.for %[[COLUMN:.+]] < 5
// CHECK:       loop.load %[[PACKED]][0 + 5 * %[[ROW]] + 8 * %[[COLUMN]]] packed
loop.kernel @lanes_on_rows inputs 0 outputs 0 {
  %X = loop.data "X" from 0 extents [500] strides [1] : memref<500xf64>
  loop.for %row < 100 lanes 8 {
    loop.for %column < 5 {
      %x = loop.load %X[0 + 5 * %row + 1 * %column] : memref<500xf64>
    }
  }
  %zero = arith.constant 0.0 : f64
  loop.return %zero
}

// CHECK-LABEL: @lanes_on_columns
// CHECK-NEXT:  loop.data "X" from 0 extents [500] strides [1]
// CHECK-NOT:   packed
loop.kernel @lanes_on_columns inputs 0 outputs 0 {
  %X = loop.data "X" from 0 extents [500] strides [1] : memref<500xf64>
  loop.for %row < 5 {
    loop.for %column < 100 lanes 8 {
      %x = loop.load %X[0 + 100 * %row + 1 * %column] : memref<500xf64>
    }
  }
  %zero = arith.constant 0.0 : f64
  loop.return %zero
}
