// RUN: ppl-opt %s --ppl-plan-memory | FileCheck %s

// CHECK-LABEL: @data_is_aligned inputs 0 outputs 0 prepared 24 scratch 0
// CHECK:       loop.data "a" {{.+}} at 0 :
// CHECK:       loop.data "b" {{.+}} at 16 :
loop.kernel @data_is_aligned inputs 0 outputs 0 {
  %a = loop.data "a" from 0 extents [9] strides [1] : memref<9xf64>
  %b = loop.data "b" from 0 extents [2] strides [1] : memref<2xi64>
  %zero = arith.constant 0.0 : f64
  loop.return %zero
}

// CHECK-LABEL: @short_buffers_come_first {{.+}} prepared 112 scratch 112
// CHECK:       loop.data "long" {{.+}} at 8 :
// CHECK:       loop.data "short" {{.+}} at 0 :
// CHECK:       loop.local at 8 : memref<100xf64>
// CHECK:       loop.local at 0 : memref<3xf64>
loop.kernel @short_buffers_come_first inputs 0 outputs 0 {
  %a = loop.data "long" from 0 extents [100] strides [1] : memref<100xf64>
  %b = loop.data "short" from 0 extents [2] strides [1] : memref<2xf64>
  %long = loop.local : memref<100xf64>
  %short = loop.local : memref<3xf64>
  %zero = arith.constant 0.0 : f64
  loop.for %i < 3 {
    loop.store %zero, %short[0 + 1 * %i] : memref<3xf64>
  }
  loop.return %zero
}

// CHECK-LABEL: @constant_addresses_are_registers {{.+}} scratch 0
// CHECK:       loop.local for add : memref<2xf64>
loop.kernel @constant_addresses_are_registers inputs 0 outputs 0 {
  %pair = loop.local for add : memref<2xf64>
  %second = loop.load %pair[1] : memref<2xf64>
  loop.return %second
}

// CHECK-LABEL: @space_is_free_after_a_loop {{.+}} scratch 3000
// CHECK:       loop.local at 0 : memref<1000xf64>
// CHECK:       loop.local at 1000 : memref<2000xf64>
// CHECK:       loop.local at 1000 : memref<1000xf64>
loop.kernel @space_is_free_after_a_loop inputs 0 outputs 0 {
  %outer = loop.local : memref<1000xf64>
  loop.for %i < 2 {
    %first = loop.local : memref<2000xf64>
  }
  loop.for %i < 2 {
    %second = loop.local : memref<1000xf64>
  }
  %zero = arith.constant 0.0 : f64
  loop.return %zero
}

// CHECK-LABEL: @space_is_free_after_the_last_use {{.+}} scratch 2000
// CHECK:       loop.local for add at 0 :
// CHECK:       loop.local at 1000 :
// CHECK:       loop.local for add at 0 :
loop.kernel @space_is_free_after_the_last_use inputs 0 outputs 0 {
  %first = loop.local for add : memref<1000xf64>
  %second = loop.local : memref<1000xf64>
  loop.for %i < 1000 {
    %x = loop.load %first[0 + 1 * %i] : memref<1000xf64>
    loop.store %x, %second[0 + 1 * %i] : memref<1000xf64>
  }
  %third = loop.local for add : memref<1000xf64>
  %result = loop.load %second[0] : memref<1000xf64>
  loop.store %result, %third[0] : memref<1000xf64>
  loop.return %result
}
