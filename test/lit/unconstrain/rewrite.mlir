// RUN: ppl-opt %s --ppl-unconstrain | FileCheck %s

// The Jacobian takes neither the scale nor the mask.
// CHECK-LABEL: @positive
// CHECK:       %[[U:.+]] = ppl.input "rate" : tensor<3xf64>
// CHECK:       ppl.factor "log Jacobian of rate" (%[[U]] : tensor<3xf64>){{ *$}}
// CHECK:       %[[RATE:.+]] = math.exp %[[U]]
// CHECK:       ppl.sample "rate" {{.+}} replayed(%[[RATE]] : tensor<3xf64>) trusted scale({{.+}}) mask(
ppl.model @positive {
  %s = ppl.data "s" : tensor<f64>
  %v = ppl.data "v" : tensor<3xf64>
  %b = ppl.data "b" : tensor<3xi1>
  %d = ppl.dist Exponential(rate = %v : tensor<3xf64>)
  %rate = ppl.sample "rate" from %d scale(%s : tensor<f64>) mask(%b : tensor<3xi1>) : tensor<3xf64>
}

// CHECK-LABEL: @simplex
// CHECK:       ppl.input "p" : tensor<2xf64>
// CHECK:       ppl.sample "p" {{.+}} trusted : tensor<3xf64>
ppl.model @simplex {
  %v = ppl.data "v" : tensor<3xf64>
  %d = ppl.dist Dirichlet(concentration = %v : tensor<3xf64>)
  %p = ppl.sample "p" from %d : tensor<3xf64>
}

// CHECK-LABEL: @open_size
// CHECK:       ppl.input "z" sizes(%n) : tensor<?xf64>
ppl.model @open_size {
  %n = ppl.data "n" : tensor<i64>
  %normal = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %p = ppl.plate "p" size %n dim -1
  %z = ppl.sample "z" from %normal in %p : tensor<?xf64>
}

// CHECK-LABEL: @delta
// CHECK-NOT:   ppl.input
// CHECK:       ppl.sample "z" {{.+}} replayed(%s : tensor<f64>)
ppl.model @delta {
  %s = ppl.data "s" : tensor<f64>
  %d = ppl.dist Delta(v = %s : tensor<f64>)
  %z = ppl.sample "z" from %d : tensor<f64>
}

// CHECK-LABEL: @observed
// CHECK-NOT:   ppl.input
// CHECK:       observed(%s : tensor<f64>) : tensor<f64>
ppl.model @observed {
  %s = ppl.data "s" : tensor<f64>
  %normal = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %y = ppl.sample "y" from %normal observed(%s : tensor<f64>) : tensor<f64>
}
