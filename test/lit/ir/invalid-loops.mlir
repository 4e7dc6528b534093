// RUN: ppl-opt %s -split-input-file -verify-diagnostics

loop.kernel @loop_without_index inputs 0 outputs 0 {
  // expected-error @below {{needs one index, of type i64}}
  "loop.for"() <{extent = 3}> ({ ^body: }) : () -> ()
  %zero = arith.constant 0.0 : f64
  loop.return %zero
}

// -----

loop.kernel @lanes_in_lanes inputs 0 outputs 0 {
  loop.for %i < 8 lanes 4 {
    // expected-error @below {{cannot have lanes inside a loop that has them}}
    loop.for %j < 8 lanes 4 {
    }
  }
  %zero = arith.constant 0.0 : f64
  loop.return %zero
}

// -----

loop.kernel @stride_without_index inputs 1 outputs 0 {
  %input = loop.input at 0 : memref<1xf64>
  // expected-error @below {{needs one stride for each index}}
  %x = "loop.load"(%input) <{offset = 0, strides = array<i64: 1>}> : (memref<1xf64>) -> f64
  loop.return %x
}

// -----

loop.kernel @fold_of_an_input inputs 1 outputs 0 {
  %input = loop.input at 0 : memref<1xf64>
  // expected-error @below {{needs a local whose stores combine}}
  %x = loop.fold %input[0] : memref<1xf64>
  loop.return %x
}

// -----

loop.kernel @backwards inputs 3 outputs 0 {
  %input = loop.input at 0 : memref<3xf64>
  loop.for %i < 3 {
    // expected-error @below {{reaches before the start of its buffer}}
    %x = loop.load %input[1 + -1 * %i] : memref<3xf64>
  }
  %zero = arith.constant 0.0 : f64
  loop.return %zero
}

// -----

loop.kernel @past_the_end inputs 3 outputs 0 {
  %input = loop.input at 0 : memref<3xf64>
  loop.for %i < 3 {
    // expected-error @below {{reaches past the end of its buffer}}
    %x = loop.load %input[1 + 1 * %i] : memref<3xf64>
  }
  %zero = arith.constant 0.0 : f64
  loop.return %zero
}

// -----

loop.kernel @tensor inputs 0 outputs 0 {
  // expected-error @below {{cannot be in a kernel, whose arithmetic is on scalars}}
  %ones = arith.constant dense<1.0> : tensor<3xf64>
  %zero = arith.constant 0.0 : f64
  loop.return %zero
}

// -----

// expected-error @below {{must end in a loop.return}}
loop.kernel @no_return inputs 0 outputs 0 {
  %zero = arith.constant 0.0 : f64
  llvm.unreachable
}

// -----

loop.kernel @sequential_with_lanes inputs 0 outputs 1 {
  // expected-error @below {{cannot have lanes or be unrolled if it is sequential}}
  loop.for %t < 8 lanes 4 sequential {
  }
  %zero = arith.constant 0.0 : f64
  loop.return %zero
}

// -----

loop.kernel @backwards_in_no_order inputs 0 outputs 1 {
  // expected-error @below {{must be sequential to run backwards}}
  loop.for %t < 8 backwards {
  }
  %zero = arith.constant 0.0 : f64
  loop.return %zero
}

// -----

loop.kernel @call_in_no_order inputs 0 outputs 1 {
  %output = loop.output at 0 : memref<1xf64>
  loop.for %i < 8 {
    // expected-error @below {{cannot be in a loop that is not sequential}}
    loop.call "cholesky"(%output, %output) [1, 1] : memref<1xf64>, memref<1xf64>
  }
  %zero = arith.constant 0.0 : f64
  loop.return %zero
}

// -----

loop.kernel @several_logarithms inputs 0 outputs 1 {
  // expected-error @below {{must be one real in registers to sum logarithms}}
  %logs = loop.local for log : memref<2xf64>
  %zero = arith.constant 0.0 : f64
  loop.return %zero
}

// -----

loop.kernel @logarithm_into_a_plain_buffer inputs 0 outputs 1 {
  %output = loop.output at 0 : memref<1xf64>
  %one = arith.constant 1.0 : f64
  // expected-error @below {{must be by a logarithm exactly if its local is for that one}}
  loop.store %one, %output[0] by log : memref<1xf64>
  %zero = arith.constant 0.0 : f64
  loop.return %zero
}

// -----

loop.kernel @threads_with_lanes inputs 0 outputs 1 {
  // expected-error @below {{can only have threads, or run abreast, if it is otherwise plain}}
  loop.for %i < 8 lanes 4 threads 2 {
  }
  %zero = arith.constant 0.0 : f64
  loop.return %zero
}

// -----

loop.kernel @inner_threads inputs 0 outputs 1 {
  loop.for %i < 8 {
    // expected-error @below {{must be outermost to have threads}}
    loop.for %c < 8 threads 2 {
    }
  }
  %zero = arith.constant 0.0 : f64
  loop.return %zero
}

// -----

loop.kernel @threads_take_a_number inputs 0 outputs 1 {
  %output = loop.output at 0 : memref<1xf64>
  %x = loop.load %output[0] : memref<1xf64>
  loop.for %c < 8 threads 2 {
    // expected-error @below {{cannot use a number from outside a loop with threads}}
    %y = math.exp %x : f64
  }
  %zero = arith.constant 0.0 : f64
  loop.return %zero
}

// -----

loop.kernel @chunked_without_threads inputs 0 outputs 1 {
  // expected-error @below {{must be rolled, and directly in a loop with threads, to be chunked}}
  loop.for %i < 800 chunked {
  }
  %zero = arith.constant 0.0 : f64
  loop.return %zero
}

// -----

loop.kernel @abreast_twice inputs 0 outputs 1 {
  // expected-error @below {{cannot run abreast round another such loop, or a local in memory}}
  loop.for %i < 8 abreast 2 {
    loop.for %k < 8 abreast 2 {
    }
  }
  %zero = arith.constant 0.0 : f64
  loop.return %zero
}

// -----

loop.kernel @tail_without_lanes inputs 0 outputs 1 {
  // expected-error @below {{must have lanes to have a tail or be masked}}
  loop.for %i < 8 tail 4 {
  }
  %zero = arith.constant 0.0 : f64
  loop.return %zero
}

// -----

loop.kernel @masked_with_a_tail inputs 0 outputs 1 {
  // expected-error @below {{cannot have a tail, be spread or be unrolled if it is masked}}
  loop.for %i < 9 lanes 8 tail 4 masked {
  }
  %zero = arith.constant 0.0 : f64
  loop.return %zero
}

// -----

loop.kernel @tail_across_blocks inputs 0 outputs 1 {
  // expected-error @below {{needs a tail of several lanes that divides its own, or holds all that is left}}
  loop.for %i < 100 lanes 12 tail 8 {
  }
  %zero = arith.constant 0.0 : f64
  loop.return %zero
}

// -----

loop.kernel @chunks_across_blocks inputs 0 outputs 1 {
  // expected-error @below {{needs a power of two lanes to be chunked}}
  loop.for %i < 1000 lanes 12 chunked {
  }
  %zero = arith.constant 0.0 : f64
  loop.return %zero
}
