// RUN: ppl-opt %s --ppl-condition="sites=y=sales" | FileCheck %s

// CHECK-LABEL: @latent
// CHECK:       %[[SALES:.+]] = ppl.data "sales" : tensor<f64>
// CHECK:       ppl.sample "x" from %{{[^ ]+}} : tensor<f64>
// CHECK:       ppl.sample "y" from %{{.+}} observed(%[[SALES]] : tensor<f64>) exact :
ppl.model @latent {
  %normal = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %x = ppl.sample "x" from %normal : tensor<f64>
  %d = ppl.dist Normal(loc = %x : tensor<f64>, scale = 1.0)
  %y = ppl.sample "y" from %d : tensor<f64>
}

// The outer condition wins. The old value broadcast against the distribution, so the new one may.
// CHECK-LABEL: @observed
// CHECK:       observed(%sales : tensor<3xf64>) : tensor<3xf64>
ppl.model @observed {
  %v = ppl.data "v" : tensor<3xf64>
  %normal = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %y = ppl.sample "y" from %normal observed(%v : tensor<3xf64>) : tensor<3xf64>
}

// Data is not trusted to lie in the support.
// CHECK-LABEL: @replayed
// CHECK:       from %{{[^ ]+}} observed(%sales : tensor<f64>) : tensor<f64>
ppl.model @replayed {
  %s = ppl.data "s" : tensor<f64>
  %normal = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %y = ppl.sample "y" from %normal replayed(%s : tensor<f64>) trusted : tensor<f64>
}

// The entry is read as reals, since a masked element may be NaN.
// CHECK-LABEL: @discrete
// CHECK:       observed(%sales : tensor<f64>) exact : tensor<i64>
ppl.model @discrete {
  %v = ppl.data "v" : tensor<3xf64>
  %d = ppl.dist Categorical(probs = %v : tensor<3xf64>)
  %y = ppl.sample "y" from %d : tensor<i64>
}

// CHECK-LABEL: @deterministic
// CHECK:       ppl.deterministic "y" (%sales : tensor<3xf64>) like(%v : tensor<3xf64>)
ppl.model @deterministic {
  %v = ppl.data "v" : tensor<3xf64>
  %y = ppl.deterministic "y" (%v : tensor<3xf64>) : tensor<3xf64>
}

// CHECK-LABEL: @declared_already
// CHECK:       ppl.data "sales"
// CHECK-NOT:   ppl.data "sales"
// CHECK:       observed(%sales
ppl.model @declared_already {
  %sales = ppl.data "sales" : tensor<f64>
  %normal = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %y = ppl.sample "y" from %normal : tensor<f64>
}
